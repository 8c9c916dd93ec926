# Prometheus alert rules. docs/runbook.md says what to do about each.
groups:
  - name: hyperbundle
    rules:
      - alert: HyperbundleDown
        expr: absent(up{job="hyperbundle"} == 1)
        for: 1m
        labels: {severity: page}
        annotations: {summary: "No replica answers, or none can reach the database."}
      - alert: HyperbundleErrors
        expr: >-
          sum(rate(hyperbundle_request_seconds_count{status=~"5.."}[5m]))
          / sum(rate(hyperbundle_request_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations: {summary: "More than 1% of requests fail."}
      - alert: HyperbundleSlow
        expr: >-
          histogram_quantile(0.99, sum by (le)
          (rate(hyperbundle_request_seconds_bucket{route="/users/{user_id}/bundles"}[5m]))) > 0.1
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "One recommendation in a hundred takes over 100 ms."}
      - alert: HyperbundleModelNotLoaded
        expr: hyperbundle_model_current == 0
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "A replica cannot load the model in service."}
      - alert: HyperbundleModelStale
        expr: max(hyperbundle_model_age_seconds) > 3 * 86400 and max(hyperbundle_untrained_events) > 0
        for: 1h
        labels: {severity: ticket}
        annotations: {summary: "There are new events, and the model is over three days old."}
      - alert: HyperbundleJobFailed
        expr: delta(max(hyperbundle_jobs{outcome="failed"})[6h:1m]) > 0
        labels: {severity: ticket}
        annotations: {summary: "A training job failed."}
      - alert: HyperbundleNoWorker
        expr: max(hyperbundle_job_unattended_seconds) > 600
        labels: {severity: ticket}
        annotations: {summary: "A job has had no worker for ten minutes."}
      - alert: HyperbundleRedisDown
        expr: min(hyperbundle_redis_up) == 0
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "Replicas share no cache and no rate limit."}
