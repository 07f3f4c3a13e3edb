"""Reads what the monitor has committed, for `/metrics`."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from prometheus_client import Metric as Family
from prometheus_client.registry import Collector
from prometheus_client.samples import Exemplar
from prometheus_client.utils import floatToGoString
from pydantic import TypeAdapter

from ragmeter.drift.records import Alarm, Summary
from ragmeter.metrics import catalogue
from ragmeter.metrics.catalogue import Metric, all_metrics
from ragmeter.metrics.counts import SEPARATOR, Counts, Histogram
from ragmeter.store import monitoring
from ragmeter.store.database import Database

_COUNTS = TypeAdapter(Counts)
_BY_NAME = {metric.name: metric for metric in all_metrics()}
_LONGEST_RELEASE = 64


class Exporter(Collector):
    def __init__(self, database: Database, console_url: str) -> None:
        self._database = database
        self._console_url = console_url

    def collect(self) -> Iterator[Family]:
        with self._database.read() as connection:
            counts = monitoring.read_counts(connection)
            summaries = monitoring.summaries(connection)
            alarms = monitoring.open_alarms(connection)
        page = _Page(self._console_url)
        for app, document in counts.items():
            page.add_counts(app, _COUNTS.validate_json(document))
        for app, summary in summaries.items():
            page.add_summary(app, summary)
        # Two scorer versions can each have an alarm open on one series.
        for alarm in {
            (each.app, each.question_type, each.signal): each for each in alarms
        }.values():
            page.add_alarm(alarm)
        yield from page.families.values()


class _Page:
    def __init__(self, console_url: str) -> None:
        self.families: dict[str, Family] = {}
        self._console_url = console_url
        self._add(catalogue.CONSOLE, [console_url], 1)

    def add_counts(self, app: str, counts: Counts) -> None:
        for name, values in counts.values.items():
            for key, value in values.items():
                self._add(_BY_NAME[name], [app, *key.split(SEPARATOR)], value)
        for name, histograms in counts.histograms.items():
            for label, histogram in histograms.items():
                self._add_histogram(_BY_NAME[name], [app, label], histogram)

    def add_summary(self, app: str, summary: Summary) -> None:
        self._add(catalogue.MIX_EFFECT, [app], summary.mix_effect)
        self._add(catalogue.QUALITY_EFFECT, [app], summary.quality_effect)
        for state in summary.series:
            labels = [app, state.question_type, state.signal.value]
            self._add(catalogue.DRIFT_BASELINE, labels, state.baseline)
            self._add(catalogue.DRIFT_CURRENT, labels, state.current)
            self._add(catalogue.DRIFT_EVIDENCE, labels, state.drift)
            self._add(catalogue.DRIFT_ALARM, labels, state.alarm)
            self._add(catalogue.DRIFT_WARMING_UP, labels, state.warming_up)
            self._add(catalogue.DRIFT_BASELINE_ANSWERS, labels, state.baseline_answers)

    def add_alarm(self, alarm: Alarm) -> None:
        # A caller names the release, and it ends up in a chat message.
        release = re.sub(r"[^\w.+/ -]", "_", alarm.release or "unknown")[:_LONGEST_RELEASE]
        labels = [alarm.app, alarm.question_type, alarm.signal.value, release]
        labels += [str(alarm.cause or "unknown"), f"{alarm.baseline:.0%}", f"{alarm.current:.0%}"]
        self._add(catalogue.ALARM_SINCE, [*labels, self._console_url], alarm.since.timestamp())

    def _add(self, metric: Metric, labels: Sequence[str], value: float | None) -> None:
        if value is not None:
            named = dict(zip(metric.labels, labels, strict=False))
            self._family(metric).add_sample(metric.name, named, float(value))

    def _add_histogram(self, metric: Metric, labels: Sequence[str], histogram: Histogram) -> None:
        family, named = self._family(metric), dict(zip(metric.labels, labels, strict=True))
        bounds = [*map(floatToGoString, metric.buckets), "+Inf"]
        totals = list(accumulate(histogram.buckets))
        for bound, total, latest in zip(bounds, totals, histogram.exemplars, strict=True):
            exemplar = Exemplar({"id": latest[0]}, latest[1], latest[2]) if latest else None
            family.add_sample(
                f"{metric.name}_bucket", {**named, "le": bound}, total, None, exemplar
            )
        family.add_sample(f"{metric.name}_count", named, totals[-1])
        family.add_sample(f"{metric.name}_sum", named, histogram.sum)

    def _family(self, metric: Metric) -> Family:
        if metric.name not in self.families:
            name = metric.name.removesuffix("_total")
            self.families[metric.name] = Family(name, metric.help, metric.kind)
        return self.families[metric.name]
