# Only `severity: critical` pages. Tests: promtool test rules rules_test.yml
groups:
  - name: ragmeter-levels
    rules:
      - record: app_question_type:ragmeter_faithful_verdicts:ratio_rate1h
        expr: |
          sum by (app, question_type) (rate(ragmeter_verdicts_total{verdict="faithful"}[1h]))
          / (sum by (app, question_type) (rate(ragmeter_verdicts_total[1h])) > 0)
      - record: app:ragmeter_faithful_verdicts:ratio_rate1h
        expr: |
          sum by (app) (rate(ragmeter_verdicts_total{verdict="faithful"}[1h]))
          / (sum by (app) (rate(ragmeter_verdicts_total[1h])) > 0)
      - record: app:ragmeter_full_tier_evaluations:ratio_rate15m
        expr: |
          sum by (app) (rate(ragmeter_evaluations_total{tier="full"}[15m]))
          / (sum by (app) (rate(ragmeter_evaluations_total[15m])) > 0)

  - name: ragmeter-quality
    rules:
      # The open alarms. While the monitor is away they stay as they last were, so that a restart
      # neither resolves a page nor sends it again.
      - record: alarm:ragmeter_alarm_since_timestamp_seconds:max
        expr: |
          max by (app, question_type, signal, release, cause, baseline, level, console) (
            ragmeter_alarm_since_timestamp_seconds
            or (
              last_over_time(ragmeter_alarm_since_timestamp_seconds[30m])
              and ignoring (release, cause, baseline, level, console)
                last_over_time(ragmeter_drift_alarm[30m]) == 1
              unless on (app, question_type, signal) ragmeter_drift_alarm
            )
          )

      # No `for`: the monitor's test has already weighed the evidence.
      - alert: RagmeterFaithfulnessDrop
        expr: alarm:ragmeter_alarm_since_timestamp_seconds:max{signal=~"faithfulness(_floor)?"}
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.app }}: {{ $labels.level }} of {{ $labels.question_type }} answers were
            faithful at the alarm, against a {{ if eq $labels.signal "faithfulness" }}baseline{{ else }}floor{{ end }}
            of {{ $labels.baseline }}
          description: &since >-
            Since {{ reReplaceAll "\\.[0-9]+| \\+0000" "" (humanizeTimestamp $value) }}.
            Release: {{ $labels.release }}. Likely cause: {{ $labels.cause }}.
          console_url: &alarm_page >-
            {{ $labels.console }}/alarm?app={{ urlquery $labels.app }}&question_type={{ urlquery $labels.question_type }}&signal={{ $labels.signal }}
          runbook: docs/runbook.md#ragmeterfaithfulnessdrop

      - alert: RagmeterQualityDrift
        expr: alarm:ragmeter_alarm_since_timestamp_seconds:max{signal!~"faithfulness(_floor)?|mix"}
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.app }}: {{ $labels.signal }} of {{ $labels.question_type }} questions went
            from {{ $labels.baseline }} to {{ $labels.level }}
          description: *since
          console_url: *alarm_page
          runbook: docs/runbook.md#ragmeterqualitydrift

      # What also stood a day or a week ago is a cycle, or old news.
      - alert: RagmeterMixChange
        expr: |
          alarm:ragmeter_alarm_since_timestamp_seconds:max{signal="mix"}
          unless on (app, question_type) (
            max_over_time(ragmeter_drift_alarm{signal="mix"}[4h] offset 22h) == 1
            or max_over_time(ragmeter_drift_alarm{signal="mix"}[4h] offset 166h) == 1
          )
        labels:
          severity: info
        annotations:
          summary: >-
            {{ $labels.app }}: {{ $labels.question_type }} questions went from
            {{ $labels.baseline }} to {{ $labels.level }} of the traffic
          description: The alarm's page splits the change in faithfulness into mix and quality.
          console_url: *alarm_page
          runbook: docs/runbook.md#ragmetermixchange

      - alert: RagmeterTenantLeak
        expr: time() - max by (app) (max_over_time(ragmeter_last_leak_timestamp_seconds[1h])) < 3600
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.app }} gave a tenant another tenant's document"
          description: The latest was found {{ humanizeDuration $value }} ago.
          console_url: >-
            {{ with query "ragmeter_console_info" }}{{ first . | label "console" }}/answers?app={{ urlquery $labels.app }}&flag=leak{{ end }}
          runbook: docs/runbook.md#ragmetertenantleak

      # A tenth of an hour's answers, and enough of them to be no accident.
      - alert: RagmeterCheckFailing
        expr: |
          (sum by (app, check) (increase(ragmeter_checks_total{result="failed"}[1h])) >= 5)
          / sum by (app, check) (increase(ragmeter_checks_total[1h])) > 0.1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.app }}: {{ humanizePercentage $value }} of answers fail {{ $labels.check }}"
          runbook: docs/runbook.md#ragmetercheckfailing

      # The canary repeats the same questions, so its scores have no sampling noise. The second
      # part catches an index that was broken from the first run.
      - alert: RagmeterCanaryDropped
        expr: |
          (
            max by (dataset, question_type) (max_over_time(ragmeter_canary_ndcg_ratio[7d]))
            - max by (dataset, question_type) (ragmeter_canary_ndcg_ratio) > 0.15
            and max by (dataset, question_type) (ragmeter_canary_samples) >= 5
          )
          or max by (dataset, question_type) (ragmeter_canary_hit_rate_ratio{question_type="all"}) < 0.25
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            Retrieval misses the evidence for {{ $labels.question_type }} questions of the golden
            dataset {{ $labels.dataset }}
          runbook: docs/runbook.md#ragmetercanarydropped

  - name: ragmeter-pipeline
    rules:
      # The sampler and the console can wait for the morning: no alarm depends on them.
      - alert: RagmeterEvaluatorStalled
        expr: |
          sum by (consumer) (max_over_time(ragmeter_consumer_lag_records{consumer!~"sampler|console"}[5m])) > 0
          unless sum by (consumer) (increase(ragmeter_consumed_records_total[5m])) > 0
        for: 5m
        labels:
          severity: critical
          reason: stuck
        annotations:
          summary: "Records wait, and ragmeter's {{ $labels.consumer }} has handled none for 10 minutes"
          runbook: docs/runbook.md#ragmeterevaluatorstalled

      - alert: RagmeterEvaluatorStalled
        expr: |
          group by (consumer) (last_over_time(ragmeter_consumer_lag_records{consumer!~"sampler|console"}[1w]))
          unless group by (consumer) (ragmeter_consumer_lag_records)
        for: 5m
        labels:
          severity: critical
          reason: gone
        annotations:
          summary: "ragmeter's {{ $labels.consumer }} does not answer Prometheus"
          runbook: docs/runbook.md#ragmeterevaluatorstalled

      # Faithfulness pages on the `full` tier alone, so without that tier nothing is watched.
      - alert: RagmeterEvaluatorStalled
        expr: |
          sum(increase(ragmeter_evaluations_total[15m])) >= 20
          unless sum(increase(ragmeter_evaluations_total{tier="full", status!="error"}[15m])) > 0
        for: 5m
        labels:
          severity: critical
          reason: unscored
        annotations:
          summary: Answers arrive, and the models have scored none for 15 minutes
          runbook: docs/runbook.md#ragmeterevaluatorstalled

      # Quiet if the app was as silent a week ago: it sleeps at this hour, or has been retired.
      - alert: RagmeterNoTraffic
        expr: |
          time() - max by (app) (ragmeter_last_live_timestamp_seconds) > 3600
          unless time() - 604800 - max by (app) (ragmeter_last_live_timestamp_seconds offset 1w) > 1800
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "No answer of {{ $labels.app }} has been evaluated for {{ humanizeDuration $value }}"
          runbook: docs/runbook.md#ragmeternotraffic

      - alert: RagmeterEvaluationErrors
        expr: |
          (sum by (app) (increase(ragmeter_evaluations_total{status="error"}[15m])) >= 5)
          / sum by (app) (increase(ragmeter_evaluations_total[15m])) > 0.05
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.app }}: {{ humanizePercentage $value }} of evaluations fail"
          console_url: >-
            {{ with query "ragmeter_console_info" }}{{ first . | label "console" }}/answers?app={{ urlquery $labels.app }}&status=error{{ end }}
          runbook: docs/runbook.md#ragmeterevaluationerrors

      - alert: RagmeterReplayFailing
        expr: |
          sum by (app) (increase(ragmeter_replays_total{status="unavailable"}[15m]))
          / sum by (app) (increase(ragmeter_replays_total[15m])) > 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.app }}: the corpus cannot be reached, so leaks and misses go unseen"
          runbook: docs/runbook.md#ragmeterreplayfailing

      - alert: RagmeterDeadLetters
        expr: sum by (consumer) (increase(ragmeter_dead_letters_total[1h])) > 0
        labels:
          severity: warning
        annotations:
          summary: "ragmeter's {{ $labels.consumer }} gave up on records in the last hour"
          runbook: docs/runbook.md#ragmeterdeadletters

      - alert: RagmeterCanaryFailing
        expr: max by (dataset) (ragmeter_canary_up) == 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "The golden dataset {{ $labels.dataset }} cannot be replayed"
          runbook: docs/runbook.md#ragmetercanaryfailing
