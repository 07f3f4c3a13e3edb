"""Commits ids, counts and detector state together, so that nothing is counted twice."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from pydantic import TypeAdapter
from sqlalchemy import Connection

from ragmeter.drift.detectors import Detectors, bounded
from ragmeter.drift.panel import Change, Rules
from ragmeter.drift.signals import observe, traffic_of
from ragmeter.metrics import catalogue
from ragmeter.metrics.counts import Counts
from ragmeter.models.evaluation import Evaluation
from ragmeter.models.interaction import Feedback, Traffic
from ragmeter.settings import Settings
from ragmeter.store import monitoring
from ragmeter.store.database import Database
from ragmeter.store.evaluations import add_feedback, insert_new, prune

_COUNTS = TypeAdapter(Counts)
_DETECTORS = TypeAdapter(Detectors)


@dataclass
class _App:
    revision: int
    counts: Counts
    detectors: Detectors


class _Transaction:
    """The apps that one transaction changes."""

    def __init__(self, connection: Connection, cache: dict[str, _App]) -> None:
        self.connection = connection
        self.revisions = monitoring.lock_apps(connection)
        self.changed: dict[str, _App] = {}
        self._cache = cache

    def app(self, name: str) -> _App:
        if name not in self.changed:
            # It leaves the cache, so that a rollback takes the half-changed state with it.
            app = self._cache.pop(name, None)
            revision = self.revisions.setdefault(name, 0)
            if not revision:
                app = _App(0, Counts(), Detectors(name))
            elif app is None or app.revision != revision:
                counts, detectors = monitoring.load_app(self.connection, name)
                app = _App(
                    revision, _COUNTS.validate_json(counts), _DETECTORS.validate_json(detectors)
                )
            self.changed[name] = app
        return self.changed[name]

    def record(self, app: str, changes: Iterable[Change]) -> None:
        for change in changes:
            monitoring.record_change(self.connection, app, change)


class Ledger:
    """Each method blocks, is one transaction, and is safe to repeat. Call one at a time."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        self._rules = Rules(settings.drift)
        self._cache: dict[str, _App] = {}

    def add_evaluations(self, evaluations: Sequence[Evaluation]) -> None:
        now = time.time()

        def time_of(evaluation: Evaluation) -> float:
            # One answer dated in the future would make every later one look late.
            return min(evaluation.time.timestamp(), now) if evaluation.time else now

        wanted = [each for each in evaluations if traffic_of(each) is not Traffic.RUN]
        with self._transaction() as transaction:
            # Partitions are ordered only within themselves.
            for evaluation in sorted(insert_new(transaction.connection, wanted), key=time_of):
                name = bounded(evaluation.app, transaction.revisions, self._settings.drift.max_apps)
                app = transaction.app(name)
                seen = observe(evaluation, time_of(evaluation))
                transaction.record(name, app.detectors.add(seen, self._rules))
                app.counts.add(evaluation, seen.question_type, now)

    def add_feedback(self, feedback: Sequence[Feedback]) -> None:
        with self._transaction() as transaction:
            for each in add_feedback(transaction.connection, feedback):
                name = bounded(each.app, transaction.revisions, self._settings.drift.max_apps)
                transaction.app(name).counts.increase(catalogue.FEEDBACK, each.kind)

    def accept_requested_levels(self) -> None:
        with self._database.read() as connection:
            if not _to_accept(connection):
                return
        with self._transaction() as transaction:
            for alarm in _to_accept(transaction.connection):
                # Accepting the whole app's level ends its types' alarms too.
                if alarm in _to_accept(transaction.connection):
                    detectors = transaction.app(alarm.app).detectors
                    transaction.record(alarm.app, detectors.accept(alarm, time.time(), self._rules))

    def prune(self) -> None:
        with self._database.write() as connection:
            prune(connection, self._settings.retention)

    @contextmanager
    def _transaction(self) -> Iterator[_Transaction]:
        with self._database.write() as connection:
            transaction = _Transaction(connection, self._cache)
            yield transaction
            for name, app in transaction.changed.items():
                app.revision += 1
                summary = app.detectors.summary(self._rules)
                monitoring.save_app(
                    connection, name, app.revision, summary, app.counts, app.detectors
                )
        self._cache |= transaction.changed


def _to_accept(connection: Connection) -> list[monitoring.StoredAlarm]:
    return [alarm for alarm in monitoring.open_alarms(connection) if alarm.accept_requested]
