route:
  receiver: notify
  # Not by question type, so that a drop in many types is one page that lists them.
  group_by: [alertname, app]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 24h
  routes:
    - matchers: ['severity="critical"']
      receiver: page
      repeat_interval: 4h

inhibit_rules:
  # A stalled pipeline looks like an app without traffic.
  - source_matchers: ['alertname="RagmeterEvaluatorStalled"']
    target_matchers: ['alertname="RagmeterNoTraffic"']

# These send nothing. Replace them with those of receivers.example.yml, and your own addresses.
receivers:
  - name: page
  - name: notify
