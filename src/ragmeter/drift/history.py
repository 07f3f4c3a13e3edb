"""Runs the detectors over past evaluations."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from ragmeter.drift.detectors import Detectors
from ragmeter.drift.panel import Rules
from ragmeter.drift.records import Alarm, Summary
from ragmeter.drift.signals import Observation, Signal, observe, traffic_of
from ragmeter.models.evaluation import Evaluation
from ragmeter.models.interaction import Traffic
from ragmeter.settings.drift import DriftSettings


@dataclass
class DriftHistory:
    # In the order they were raised.
    alarms: list[Alarm]
    # Where each app's series stood at the end.
    summaries: dict[str, Summary]
    evaluations: int


def detect_drift(evaluations: Iterable[Evaluation], settings: DriftSettings) -> DriftHistory:
    """Takes them in time order, and a repeated id once. One with no time keeps its place."""
    rules = Rules(settings)
    alarms: list[Alarm] = []
    summaries = {}
    by_app = _observations(evaluations)
    for app, observations in by_app.items():
        detectors = Detectors(app)
        open_alarms: dict[tuple[str, Signal, str], Alarm] = {}
        for seen in sorted(observations, key=lambda seen: seen.time):
            for change in detectors.add(seen, rules):
                key = (change.question_type, change.signal, change.scorer_version)
                if isinstance(change, Alarm):
                    alarms.append(change)
                    open_alarms[key] = change
                else:
                    alarm = open_alarms.pop(key)
                    alarm.cleared = datetime.fromtimestamp(change.time, UTC)
                    alarm.ending = change.ending
        summaries[app] = detectors.summary(rules)
    alarms.sort(key=lambda alarm: alarm.raised)
    return DriftHistory(alarms, summaries, sum(map(len, by_app.values())))


def _observations(evaluations: Iterable[Evaluation]) -> dict[str, list[Observation]]:
    by_app: dict[str, list[Observation]] = {}
    ids: dict[str, set[str]] = {}
    time = 0.0
    for evaluation in evaluations:
        if evaluation.app not in by_app:
            by_app[evaluation.app], ids[evaluation.app] = [], set()
        is_repeat = evaluation.id and evaluation.id in ids[evaluation.app]
        if is_repeat or traffic_of(evaluation) is Traffic.RUN:
            continue
        ids[evaluation.app].add(evaluation.id)
        time = evaluation.time.timestamp() if evaluation.time else time
        by_app[evaluation.app].append(observe(evaluation, time))
    return by_app
