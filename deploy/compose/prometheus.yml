global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: ragmeter
    authorization:
      credentials_file: /run/secrets/metrics_token
    static_configs:
      - targets:
          - console:7400
          - logger:7410
          - assembler:7412
          - monitor:7430
          - sampler:7440
    # Finds every replica.
    dns_sd_configs:
      - { names: [worker], type: A, port: 7421 }
