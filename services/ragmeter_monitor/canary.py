"""Replays the released validation split on a schedule: a broken index shows without traffic."""

import logging
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from ragmeter.errors import RagmeterError, where_raised
from ragmeter.experiments.canary import ranking_by_type
from ragmeter.experiments.selection import VALIDATION, split_of
from ragmeter.metrics import catalogue
from ragmeter.serving.corpus_client import open_corpus
from ragmeter.settings import Settings
from ragmeter.store.database import Database
from ragmeter.store.releases import LATEST, find_release, release_samples
from ragmeter.streams.consumer import Consumer

log = logging.getLogger(__name__)

# After a failure, or with nothing to replay yet, the next try does not wait a whole interval.
_RETRY_SECONDS = 60


@dataclass(frozen=True)
class _Replay:
    dataset: str
    # By question type. Empty if the replay failed: old scores would hide that.
    types: Mapping[str, Sequence[Mapping[str, float]]] = field(default_factory=dict)


class Canary(Collector):
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        self._latest: _Replay | None = None
        self._has_replayed = False

    def replay(self) -> bool:
        """Blocks, and never raises. Returns whether there are scores."""
        dataset = self._latest.dataset if self._latest else ""
        try:
            with self._database.read() as connection:
                release = find_release(connection, LATEST)
                samples = release_samples(connection, release) if release else []
            dataset = release.name if release else ""
            validation = [sample for sample in samples if split_of(sample) == VALIDATION]
            with open_corpus(self._settings) as corpus:
                # A corpus that was there and is gone is a failure; one that never was is not.
                is_due = validation and (self._has_replayed or corpus.exists())
                types = ranking_by_type(corpus, validation) if is_due else {}
        except Exception as error:
            cause = error if isinstance(error, RagmeterError) else where_raised(error)
            log.warning("the canary's replay failed: %s", cause)
            self._latest = _Replay(dataset)
            return False
        self._latest = _Replay(dataset, types) if types else None
        self._has_replayed |= bool(types)
        return bool(types)

    def repeat(self) -> None:
        interval = self._settings.canary.interval_seconds
        while True:
            time.sleep(interval if self.replay() else min(interval, _RETRY_SECONDS))

    def collect(self) -> Iterator[GaugeMetricFamily]:
        if not (latest := self._latest):
            return

        def gauge(metric: catalogue.Metric, values: Mapping[str, float]) -> GaugeMetricFamily:
            family = GaugeMetricFamily(metric.name, metric.help, labels=metric.labels)
            for question_type, value in values.items():
                family.add_metric([latest.dataset, question_type][: len(metric.labels)], value)
            return family

        types = latest.types.items()
        yield gauge(catalogue.CANARY_UP, {"": bool(types)})
        yield gauge(catalogue.CANARY_SAMPLES, {name: len(rows) for name, rows in types})
        for score, metric in catalogue.CANARY_SCORES.items():
            yield gauge(metric, {name: fmean(row[score] for row in rows) for name, rows in types})


def attach(consumer: Consumer, settings: Settings, database: Database) -> None:
    """The replay has a thread of its own, so that it never holds up the evaluations."""
    if settings.canary.enabled:
        canary = Canary(settings, database)
        consumer.registry.register(canary)
        threading.Thread(target=canary.repeat, name="canary", daemon=True).start()
