"""Every metric that ragmeter exports."""

from dataclasses import dataclass
from typing import Literal

from prometheus_client import CollectorRegistry, Counter, Gauge, disable_created_metrics

from ragmeter.models import evaluation

disable_created_metrics()  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class Metric:
    name: str
    kind: Literal["counter", "gauge", "histogram"]
    help: str
    labels: tuple[str, ...] = ()
    buckets: tuple[float, ...] = ()

    def counter(self, registry: CollectorRegistry) -> Counter:
        return Counter(self.name, self.help, self.labels, registry=registry)

    def gauge(self, registry: CollectorRegistry) -> Gauge:
        return Gauge(self.name, self.help, self.labels, registry=registry)


CONSUMED = Metric(
    "ragmeter_consumed_records_total", "counter", "Records that were handled.", ("consumer",)
)
CONSUMER_LAG = Metric(
    "ragmeter_consumer_lag_records",
    "gauge",
    "Records that wait in this process's partitions.",
    ("consumer",),
)
CONSUMER_RETRIES = Metric(
    "ragmeter_consumer_retries_total",
    "counter",
    "Batches tried again because the evaluator, the database or Kafka was down.",
    ("consumer",),
)
DEAD_LETTERS = Metric(
    "ragmeter_dead_letters_total", "counter", "Records that were given up on.", ("consumer",)
)
FULL_TIER_TARGET = Metric(
    "ragmeter_full_tier_target_ratio",
    "gauge",
    "The share of interactions that this worker now sends to the `full` tier.",
)
SAMPLER_TOPICS = Metric(
    "ragmeter_sampler_topics", "gauge", "Distinct questions that the sampler remembers."
)
CANDIDATES = Metric("ragmeter_candidates_total", "counter", "Candidates that were proposed.")

# What the monitor counts. The counts are in the database, so they outlive a restart.
_APP = ("app",)
_TYPE = ("app", "question_type")
_WEIGHTED = "Live `full` tier, weighted to stand for all traffic."

EVALUATIONS = Metric(
    "ragmeter_evaluations_total",
    "counter",
    "Evaluations, each counted once and unweighted. `traffic` is `live` or `backfill`.",
    (*_TYPE, "status", "tier", "traffic"),
)
VERDICTS = Metric(
    "ragmeter_verdicts_total",
    "counter",
    f"Answers by `verdict`: `faithful` or `unfaithful`. {_WEIGHTED}",
    (*_TYPE, "verdict"),
)
SCORES = {
    score.value: Metric(
        f"ragmeter_{score}_ratio",
        "histogram",
        f"The {score.replace('_', ' ')} score, with evaluation ids as exemplars. {_WEIGHTED}",
        _TYPE,
        (0.0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.99, 1.0),
    )
    for score in evaluation.Metric
}
DIAGNOSES = Metric(
    "ragmeter_diagnoses_total",
    "counter",
    f"Answers by diagnosis. {_WEIGHTED}",
    (*_TYPE, "diagnosis"),
)
REPLAYS = Metric(
    "ragmeter_replays_total",
    "counter",
    "Live `full` answers by their replay's `status`: `replayed`, `no_corpus`, `no_tenant` or "
    "`unavailable`.",
    (*_APP, "status"),
)
APP_LATENCY = Metric(
    "ragmeter_app_latency_seconds",
    "histogram",
    "The time that the app took to answer, as it reported it.",
    _TYPE,
    (0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 32, 64, 128),
)
APP_TOKENS = Metric(
    "ragmeter_app_tokens_total",
    "counter",
    "Tokens that the app reported, by `direction`: `input` or `output`.",
    (*_TYPE, "direction"),
)
FEEDBACK = Metric("ragmeter_feedback_total", "counter", "Feedback on answers.", (*_APP, "kind"))
CHECKS = Metric(
    "ragmeter_checks_total",
    "counter",
    "The team's own checks on live answers, by `result`: `passed` or `failed`.",
    (*_APP, "check", "result"),
)
RUBRICS = Metric(
    "ragmeter_rubric_grades_total",
    "counter",
    "The grades, 0 to 2, that live answers got on the team's rubrics.",
    (*_APP, "rubric", "grade"),
)
JUDGEMENTS = Metric(
    "ragmeter_judgements_total", "counter", "Live answers sent to the LLM judge.", (*_APP, "status")
)
JUDGE_SCORES = Metric(
    "ragmeter_judge_score_ratio",
    "histogram",
    "The LLM judge's scores, unweighted. Select one `score`.",
    (*_APP, "score"),
    (0.0, 0.5, 0.9, 1.0),
)
LEAKS = Metric(
    "ragmeter_tenant_leaks_total",
    "counter",
    "Live answers that drew on another tenant's chunk.",
    _APP,
)
LAST_LEAK = Metric(
    "ragmeter_last_leak_timestamp_seconds", "gauge", "When the latest of those was found.", _APP
)
LAST_LIVE = Metric(
    "ragmeter_last_live_timestamp_seconds", "gauge", "When the latest live evaluation came.", _APP
)
LAST_SCORE = Metric(
    "ragmeter_last_score_timestamp_seconds",
    "gauge",
    "When the latest `full` evaluation that was no error came.",
    _APP,
)

# The detectors. The question type `all` is the whole app.
_SERIES = (*_TYPE, "signal")

DRIFT_BASELINE = Metric(
    "ragmeter_drift_baseline_ratio", "gauge", "The level that is normal, once warmed up.", _SERIES
)
DRIFT_CURRENT = Metric(
    "ragmeter_drift_current_ratio", "gauge", "The level over about the latest 100 answers.", _SERIES
)
DRIFT_EVIDENCE = Metric(
    "ragmeter_drift_evidence_ratio",
    "gauge",
    "The evidence of a change, on a log scale on which 1 raises the alarm.",
    _SERIES,
)
DRIFT_ALARM = Metric("ragmeter_drift_alarm", "gauge", "1 while an alarm is open.", _SERIES)
DRIFT_WARMING_UP = Metric(
    "ragmeter_drift_warming_up", "gauge", "1 until the baseline is usable.", _SERIES
)
DRIFT_BASELINE_ANSWERS = Metric(
    "ragmeter_drift_baseline_answers", "gauge", "Answers that the baseline rests on.", _SERIES
)
ALARM_SINCE = Metric(
    "ragmeter_alarm_since_timestamp_seconds",
    "gauge",
    "When the change behind an open alarm began. The labels are what its alert says.",
    (*_SERIES, "release", "cause", "baseline", "level", "console"),
)
CONSOLE = Metric(
    "ragmeter_console_info", "gauge", "The console's address, for links in alerts.", ("console",)
)
MIX_EFFECT = Metric(
    "ragmeter_mix_effect_ratio",
    "gauge",
    "The change in the share of faithful answers that the mix of question types explains.",
    _APP,
)
QUALITY_EFFECT = Metric(
    "ragmeter_quality_effect_ratio",
    "gauge",
    "The rest of that change, which comes from within the types.",
    _APP,
)

# The logger and the assembler.
RECEIVED = Metric(
    "ragmeter_received_total",
    "counter",
    "What the logger got. `kind` is `interaction` or `feedback`; `outcome` is `accepted` or "
    "`refused`.",
    ("kind", "outcome"),
)
FAILED_REQUESTS = Metric(
    "ragmeter_failed_requests_total",
    "counter",
    "Whole requests that the logger did not take, by `reason`: `bad_input`, `unavailable` (Kafka) "
    "or `error`.",
    ("reason",),
)
SPANS = Metric(
    "ragmeter_spans_total",
    "counter",
    "Spans that the logger got, by `outcome`: `accepted`, `bad_id` or `too_large`.",
    ("outcome",),
)
DROPPED_SPAN_ATTRIBUTES = Metric(
    "ragmeter_dropped_span_attributes_total",
    "counter",
    "Attributes that an app's OpenTelemetry SDK dropped at its limit.",
)
TRACES = Metric(
    "ragmeter_traces_total",
    "counter",
    "Assembled traces, by `outcome`: `interaction`, or the reason why there was none.",
    ("outcome",),
)

# The canary. All are absent until a release has a validation split and there is a corpus.
_REPLAY = ("dataset", "question_type")
CANARY_SCORES = {
    name: Metric(
        f"ragmeter_canary_{name}_ratio",
        "gauge",
        f"Mean {title} at 10, in the latest replay of the released validation split.",
        _REPLAY,
    )
    for name, title in {
        "ndcg": "nDCG",
        "recall": "recall",
        "precision": "precision",
        "hit_rate": "hit rate",
        "mrr": "reciprocal rank",
        "map": "average precision",
    }.items()
}
CANARY_SAMPLES = Metric(
    "ragmeter_canary_samples", "gauge", "Samples behind the canary's means.", _REPLAY
)
CANARY_UP = Metric(
    "ragmeter_canary_up", "gauge", "1 if the latest replay ran, and 0 if it failed.", ("dataset",)
)


def all_metrics() -> list[Metric]:
    declared = [
        each
        for value in globals().values()
        for each in (value.values() if isinstance(value, dict) else [value])
    ]
    return [each for each in declared if isinstance(each, Metric)]
