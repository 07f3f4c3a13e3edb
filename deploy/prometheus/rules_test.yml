rule_files:
  - rules.yml

tests:
  - name: levels divide sums, and say nothing without traffic
    interval: 1m
    input_series:
      - {series: 'ragmeter_verdicts_total{app="a", question_type="x", verdict="faithful"}', values: 0+3x60}
      - {series: 'ragmeter_verdicts_total{app="a", question_type="x", verdict="unfaithful"}', values: 0+0x60}
      - {series: 'ragmeter_verdicts_total{app="a", question_type="y", verdict="unfaithful"}', values: 0+1x60}
      - {series: 'ragmeter_verdicts_total{app="idle", question_type="x", verdict="faithful"}', values: 5+0x60}
      - {series: 'ragmeter_evaluations_total{app="a", tier="full"}', values: 0+1x60}
      - {series: 'ragmeter_evaluations_total{app="a", tier="screen"}', values: 0+3x60}
    promql_expr_test:
      - expr: round(app:ragmeter_faithful_verdicts:ratio_rate1h * 100)
        eval_time: 1h
        exp_samples: [{labels: '{app="a"}', value: 75}]
      - expr: round(app_question_type:ragmeter_faithful_verdicts:ratio_rate1h{question_type="x"} * 100)
        eval_time: 1h
        exp_samples: [{labels: '{app="a", question_type="x"}', value: 100}]
      - expr: round(app:ragmeter_full_tier_evaluations:ratio_rate15m * 100)
        eval_time: 1h
        exp_samples: [{labels: '{app="a"}', value: 25}]

  - name: a drop pages, outlasts a restart of the monitor, and resolves for good
    interval: 1m
    input_series:
      - series: ragmeter_alarm_since_timestamp_seconds{app="help desk", question_type="comparison", signal="faithfulness", release="v2", cause="hallucination", baseline="90%", level="50%", console="http://console"}
        values: _ _ 90.5 90.5 stale _ _ 90.5 stale
      - series: ragmeter_drift_alarm{app="help desk", question_type="comparison", signal="faithfulness"}
        values: 0 0 1 1 stale _ _ 1 0 0 stale
    alert_rule_test:
      - {alertname: RagmeterFaithfulnessDrop, eval_time: 1m}
      - alertname: RagmeterFaithfulnessDrop
        eval_time: 2m
        exp_alerts: &drop
          - exp_labels: {severity: critical, app: help desk, question_type: comparison, signal: faithfulness, release: v2, cause: hallucination, baseline: 90%, level: 50%, console: "http://console"}
            exp_annotations:
              summary: "help desk: 50% of comparison answers were faithful at the alarm, against a baseline of 90%"
              description: "Since 1970-01-01 00:01:30 UTC. Release: v2. Likely cause: hallucination."
              console_url: http://console/alarm?app=help+desk&question_type=comparison&signal=faithfulness
              runbook: docs/runbook.md#ragmeterfaithfulnessdrop
      - {alertname: RagmeterQualityDrift, eval_time: 2m}
      - {alertname: RagmeterMixChange, eval_time: 2m}
      - {alertname: RagmeterFaithfulnessDrop, eval_time: 6m, exp_alerts: *drop}
      - {alertname: RagmeterFaithfulnessDrop, eval_time: 8m}
      - {alertname: RagmeterFaithfulnessDrop, eval_time: 12m}

  - name: the floor pages, and the screen only warns
    interval: 1m
    input_series:
      - series: ragmeter_alarm_since_timestamp_seconds{app="a", question_type="x", signal="screen_warning", release="v2", cause="unknown", baseline="90%", level="50%", console="c"}
        values: 0x5
      - series: ragmeter_alarm_since_timestamp_seconds{app="a", question_type="y", signal="faithfulness_floor", release="v2", cause="unknown", baseline="60%", level="30%", console="c"}
        values: 0x5
    alert_rule_test:
      - alertname: RagmeterFaithfulnessDrop
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, app: a, question_type: "y", signal: faithfulness_floor, release: v2, cause: unknown, baseline: 60%, level: 30%, console: c}
            exp_annotations:
              summary: "a: 30% of y answers were faithful at the alarm, against a floor of 60%"
              description: "Since 1970-01-01 00:00:00 UTC. Release: v2. Likely cause: unknown."
              console_url: c/alarm?app=a&question_type=y&signal=faithfulness_floor
              runbook: docs/runbook.md#ragmeterfaithfulnessdrop
      - alertname: RagmeterQualityDrift
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, app: a, question_type: x, signal: screen_warning, release: v2, cause: unknown, baseline: 90%, level: 50%, console: c}
            exp_annotations:
              summary: "a: screen_warning of x questions went from 90% to 50%"
              description: "Since 1970-01-01 00:00:00 UTC. Release: v2. Likely cause: unknown."
              console_url: c/alarm?app=a&question_type=x&signal=screen_warning
              runbook: docs/runbook.md#ragmeterqualitydrift

  - name: a mix change is told once, and not again the next day
    interval: 5m
    input_series:
      - series: ragmeter_alarm_since_timestamp_seconds{app="a", question_type="x", signal="mix", release="v2", cause="unknown", baseline="10%", level="40%", console="c"}
        values: 0x12 stale _x274 0x12
      - series: ragmeter_drift_alarm{app="a", question_type="x", signal="mix"}
        values: 1x12 0x274 1x12
    alert_rule_test:
      - alertname: RagmeterMixChange
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: info, app: a, question_type: x, signal: mix, release: v2, cause: unknown, baseline: 10%, level: 40%, console: c}
            exp_annotations:
              summary: "a: x questions went from 10% to 40% of the traffic"
              description: The alarm's page splits the change in faithfulness into mix and quality.
              console_url: c/alarm?app=a&question_type=x&signal=mix
              runbook: docs/runbook.md#ragmetermixchange
      - {alertname: RagmeterFaithfulnessDrop, eval_time: 30m}
      - {alertname: RagmeterQualityDrift, eval_time: 30m}
      - {alertname: RagmeterMixChange, eval_time: 24h30m}

  - name: the very first leak pages, for an hour
    interval: 1m
    input_series:
      - {series: 'ragmeter_last_leak_timestamp_seconds{app="a"}', values: _x5 300x70}
      - {series: 'ragmeter_console_info{console="c"}', values: 1x90}
    alert_rule_test:
      - {alertname: RagmeterTenantLeak, eval_time: 4m}
      - alertname: RagmeterTenantLeak
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, app: a}
            exp_annotations:
              summary: a gave a tenant another tenant's document
              description: The latest was found 1m 0s ago.
              console_url: c/answers?app=a&flag=leak
              runbook: docs/runbook.md#ragmetertenantleak
      - {alertname: RagmeterTenantLeak, eval_time: 66m}

  - name: a backlog pages only when it stands still
    interval: 1m
    input_series:
      - {series: 'ragmeter_consumer_lag_records{consumer="worker"}', values: 500x40}
      - {series: 'ragmeter_consumed_records_total{consumer="worker"}', values: 0+10x20 200x20}
      - {series: 'ragmeter_consumer_lag_records{consumer="monitor"}', values: 0x40}
      - {series: 'ragmeter_consumed_records_total{consumer="monitor"}', values: 0x40}
      - {series: 'ragmeter_consumer_lag_records{consumer="sampler"}', values: 500x40}
    alert_rule_test:
      - {alertname: RagmeterEvaluatorStalled, eval_time: 20m}
      - alertname: RagmeterEvaluatorStalled
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: critical, reason: stuck, consumer: worker}
            exp_annotations:
              summary: Records wait, and ragmeter's worker has handled none for 10 minutes
              runbook: docs/runbook.md#ragmeterevaluatorstalled

  - name: a service that is gone pages, and one that was replaced does not
    interval: 1m
    input_series:
      - {series: 'ragmeter_consumer_lag_records{consumer="monitor", pod="1"}', values: 0x5 stale}
      - {series: 'ragmeter_consumer_lag_records{consumer="monitor", pod="2"}', values: _x8 0x12 stale}
    alert_rule_test:
      - {alertname: RagmeterEvaluatorStalled, eval_time: 19m}
      - alertname: RagmeterEvaluatorStalled
        eval_time: 28m
        exp_alerts:
          - exp_labels: {severity: critical, reason: gone, consumer: monitor}
            exp_annotations:
              summary: ragmeter's monitor does not answer Prometheus
              runbook: docs/runbook.md#ragmeterevaluatorstalled

  - name: a load spike is no stall while a sample is still scored
    interval: 1m
    input_series:
      - {series: 'ragmeter_evaluations_total{app="a", tier="screen", status="scored"}', values: 0+1000x60}
      - {series: 'ragmeter_evaluations_total{app="a", tier="full", status="scored"}', values: 0+1x30 30x30}
    alert_rule_test:
      - {alertname: RagmeterEvaluatorStalled, eval_time: 30m}
      - alertname: RagmeterEvaluatorStalled
        eval_time: 51m
        exp_alerts:
          - exp_labels: {severity: critical, reason: unscored}
            exp_annotations:
              summary: Answers arrive, and the models have scored none for 15 minutes
              runbook: docs/runbook.md#ragmeterevaluatorstalled

  - name: an hour without traffic
    interval: 1m
    input_series:
      - {series: 'ragmeter_last_live_timestamp_seconds{app="silent"}', values: 0x70}
      - {series: 'ragmeter_last_live_timestamp_seconds{app="busy"}', values: 0+60x70}
    alert_rule_test:
      - {alertname: RagmeterNoTraffic, eval_time: 59m}
      - alertname: RagmeterNoTraffic
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, app: silent}
            exp_annotations:
              summary: No answer of silent has been evaluated for 1h 10m 0s
              runbook: docs/runbook.md#ragmeternotraffic

  - name: errors, failed checks and dead letters
    interval: 1m
    input_series:
      - {series: 'ragmeter_evaluations_total{app="a", tier="full", status="scored"}', values: 0+9x90}
      - {series: 'ragmeter_evaluations_total{app="a", tier="full", status="error"}', values: 0x20 1+1x70}
      - {series: 'ragmeter_checks_total{app="a", check="polite", result="passed"}', values: 0+3x90}
      - {series: 'ragmeter_checks_total{app="a", check="polite", result="failed"}', values: 0x20 1+1x70}
      - {series: 'ragmeter_dead_letters_total{consumer="worker"}', values: 0x20 1x70}
      - {series: 'ragmeter_console_info{console="c"}', values: 1x90}
    alert_rule_test:
      - {alertname: RagmeterEvaluationErrors, eval_time: 20m}
      - {alertname: RagmeterCheckFailing, eval_time: 20m}
      - {alertname: RagmeterDeadLetters, eval_time: 20m}
      - alertname: RagmeterDeadLetters
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning, consumer: worker}
            exp_annotations:
              summary: ragmeter's worker gave up on records in the last hour
              runbook: docs/runbook.md#ragmeterdeadletters
      - alertname: RagmeterEvaluationErrors
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: warning, app: a}
            exp_annotations:
              summary: "a: 10% of evaluations fail"
              console_url: c/answers?app=a&status=error
              runbook: docs/runbook.md#ragmeterevaluationerrors
      - alertname: RagmeterCheckFailing
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: warning, app: a, check: polite}
            exp_annotations:
              summary: "a: 25% of answers fail polite"
              runbook: docs/runbook.md#ragmetercheckfailing

  - name: Qdrant goes away, and an app with no corpus is left alone
    interval: 1m
    input_series:
      - {series: 'ragmeter_replays_total{app="a", status="replayed"}', values: 0+10x20 200x30}
      - {series: 'ragmeter_replays_total{app="a", status="unavailable"}', values: 0x20 10+10x30}
      - {series: 'ragmeter_replays_total{app="b", status="no_corpus"}', values: 0+10x50}
      - {series: 'ragmeter_replays_total{app="b", status="unavailable"}', values: 0x50}
    alert_rule_test:
      - {alertname: RagmeterReplayFailing, eval_time: 30m}
      - alertname: RagmeterReplayFailing
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, app: a}
            exp_annotations:
              summary: "a: the corpus cannot be reached, so leaks and misses go unseen"
              runbook: docs/runbook.md#ragmeterreplayfailing

  - name: the canary drops on a type with enough samples, and then fails
    interval: 1m
    input_series:
      - {series: 'ragmeter_canary_ndcg_ratio{dataset="v1", question_type="x"}', values: 0.9x10 0.5x50}
      - {series: 'ragmeter_canary_samples{dataset="v1", question_type="x"}', values: 20x60}
      - {series: 'ragmeter_canary_ndcg_ratio{dataset="v1", question_type="rare"}', values: 0.9x10 0.5x50}
      - {series: 'ragmeter_canary_samples{dataset="v1", question_type="rare"}', values: 2x60}
      - {series: 'ragmeter_canary_up{dataset="v1"}', values: 1x20 0x40}
    alert_rule_test:
      - {alertname: RagmeterCanaryDropped, eval_time: 10m}
      - alertname: RagmeterCanaryDropped
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, dataset: v1, question_type: x}
            exp_annotations:
              summary: Retrieval misses the evidence for x questions of the golden dataset v1
              runbook: docs/runbook.md#ragmetercanarydropped
      - {alertname: RagmeterCanaryFailing, eval_time: 40m}
      - alertname: RagmeterCanaryFailing
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, dataset: v1}
            exp_annotations:
              summary: The golden dataset v1 cannot be replayed
              runbook: docs/runbook.md#ragmetercanaryfailing
