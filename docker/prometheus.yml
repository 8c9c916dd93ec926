# For a Prometheus on the stack's network, with the volume app-secrets mounted at /secrets/app.
rule_files: [alerts.yml]

scrape_configs:
  # Each replica counts its own requests, so each is scraped, and not the proxy.
  - job_name: hyperbundle
    authorization: {credentials_file: /secrets/app/hyperbundle_admin_key}
    dns_sd_configs: [{names: [api], type: A, port: 8000}]
