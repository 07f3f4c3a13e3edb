# For `ragmeter up` on the same machine. The rules and the dashboard work with any job name.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  - job_name: ragmeter
    static_configs:
      - targets:
          - 127.0.0.1:7400 # console
          - 127.0.0.1:7410 # logger
          - 127.0.0.1:7412 # assembler
          - 127.0.0.1:7421 # worker
          - 127.0.0.1:7430 # monitor
          - 127.0.0.1:7440 # sampler
