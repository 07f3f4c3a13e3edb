"""Writes the metrics reference: `python -m ragmeter.metrics.reference > docs/metrics.md`."""

from ragmeter.metrics.catalogue import all_metrics

_INTRODUCTION = """\
# Metrics

<!-- Generated: python -m ragmeter.metrics.reference > docs/metrics.md -->

Each service has `/metrics` on its port. The monitor (port 7430) has the scores, the detectors and
the canary. [Alerts](alerts.md) has the signals, the rules and the Prometheus set-up.

- The `full` tier may be a sample. Its levels are weighted by the inverse of each answer's chance of
  being in it, so those counters and histogram buckets can hold fractions.
- The question type `all`, on gauges only, is the whole app. Leave it out of a sum.
- Apps past `drift.max_apps` and an app's own types past `drift.max_custom_types` are counted as
  `other`. A caller's type named `all` becomes `all_`. No label holds a question, an answer, a user
  or a tenant.
- An exemplar's `id` is an evaluation's id. Prometheus keeps exemplars when it is started with
  `--enable-feature=exemplar-storage`.
- Traffic that `ragmeter run` caused is not counted.

| Metric | Type | Labels | Meaning |
|---|---|---|---|
"""


def reference() -> str:
    return _INTRODUCTION + "".join(
        f"| `{metric.name}` | {metric.kind} | {', '.join(metric.labels)} | {metric.help} |\n"
        for metric in all_metrics()
    )


if __name__ == "__main__":
    print(reference(), end="")
