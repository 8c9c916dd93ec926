# The scaled-out stack. `docker compose up` needs no edits; see docs/operations.md.
name: hyperbundle

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}  # it rotates

x-app: &app
  <<: *confined
  init: true
  stop_grace_period: 30s
  env_file: [{path: .env, required: false}]
  environment:
    HYPERBUNDLE_SECRETS_DIR: /secrets/app
    HYPERBUNDLE_MODEL_STORE: ${HYPERBUNDLE_MODEL_STORE:-/models}
    HYPERBUNDLE_LOG_FORMAT: ${HYPERBUNDLE_LOG_FORMAT:-json}
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

x-health: &health
  interval: 10s
  timeout: 10s
  start_period: 2m

services:
  secrets:
    <<: *confined
    restart: "no"
    build: &api-image {context: ., dockerfile: docker/Dockerfile}
    command: python /opt/write_secrets.py /secrets --postgres postgres:5432 --redis redis:6379
    network_mode: none
    volumes:
      - app-secrets:/secrets/app
      - postgres-secrets:/secrets/postgres
      - redis-secrets:/secrets/redis

  postgres:
    <<: *confined
    image: postgres:15
    user: postgres
    group_add: ["10001"]  # to read its secret
    shm_size: 256m
    environment:
      POSTGRES_USER: hyperbundle
      POSTGRES_DB: hyperbundle
      POSTGRES_PASSWORD_FILE: /secrets/postgres/password
    command: postgres -p 5432 -c max_connections=300
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, hyperbundle]
    volumes:
      - postgres-secrets:/secrets/postgres:ro
      - database:/var/lib/postgresql/data
    depends_on: &after-secrets
      secrets: {condition: service_completed_successfully}

  redis:
    <<: *confined
    image: redis:7
    user: redis
    group_add: ["10001"]
    # Nothing is saved to disk: all that Redis holds can be rebuilt.
    command: >-
      redis-server /secrets/redis/redis.conf --port 6379 --save ""
      --maxmemory 256mb --maxmemory-policy allkeys-lru
    healthcheck:
      <<: *health
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q NOAUTH"]  # up, and locked
    volumes:
      - redis-secrets:/secrets/redis:ro
    depends_on: *after-secrets

  api:
    <<: *app
    build: *api-image
    command: hyperbundle serve --host 0.0.0.0 --port 8000 --no-worker --drain 3
    deploy: {replicas: 2}
    healthcheck:
      <<: *health
      test:
        - CMD
        - python
        - -c
        - import urllib.request as web; web.urlopen("http://127.0.0.1:8000/readyz")
    volumes:
      - app-secrets:/secrets/app:ro
      - models:/models:ro

  worker:
    <<: *app
    build:
      <<: *api-image
      args:
        EXTRAS: postgres,redis,s3,faiss,parquet,train,text
        TORCH_INDEX: ${TORCH_INDEX:-}
    command: hyperbundle worker
    healthcheck:
      <<: *health
      interval: 1m
      timeout: 30s
      test: [CMD, hyperbundle, check]
    volumes:
      - app-secrets:/secrets/app:ro
      - models:/models
      - backups:/backups

  proxy:
    <<: *confined
    image: haproxy:3.2-alpine
    user: haproxy
    command: haproxy -f /usr/local/etc/haproxy/haproxy.cfg
    environment:
      LISTEN: 0.0.0.0:8080
      API: api:8000
      DNS: 127.0.0.11:53  # Docker's, which knows every replica's address
    ports: ["${HYPERBUNDLE_PUBLISH:-127.0.0.1:8000}:8080"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/healthz"]
    volumes:
      - ./docker/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    depends_on: [api]

volumes:
  app-secrets:
  postgres-secrets:
  redis-secrets:
  database:
  models:
  backups:
