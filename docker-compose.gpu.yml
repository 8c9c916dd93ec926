# Trains on an NVIDIA GPU: docker compose -f docker-compose.yml -f docker-compose.gpu.yml up --build
services:
  worker:
    image: hyperbundle-worker-gpu
    build:
      args:
        EXTRAS: postgres,redis,s3,faiss-gpu,parquet,train,text
        TORCH_INDEX: ""
    environment:
      HYPERBUNDLE_DEVICE: cuda
    shm_size: 1g
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]
