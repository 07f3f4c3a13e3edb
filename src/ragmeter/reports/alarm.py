"""What changed at an alarm: the answers since it began, set against those before."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache

import orjson
from sqlalchemy import Connection

from ragmeter.drift.detectors import OTHER
from ragmeter.drift.signals import WHOLE_APP, Signal
from ragmeter.models.replay import Diagnosis
from ragmeter.reports.charts import Chart, load_chart, share_scale
from ragmeter.reports.levels import Level, level_of, window_over
from ragmeter.reports.overview import answer_signal
from ragmeter.store.evaluation_counts import Window, app_spans, totals_by_type
from ragmeter.store.evaluation_search import Answer, AnswerFilters, latest_facets, worst_answers
from ragmeter.store.evaluation_tables import AnyRow
from ragmeter.store.monitoring import StoredAlarm

_COMPARED = 4000
_LATEST = 100
_SLICES_SHOWN = 5
_WORST_SHOWN = 10
_MIX_SHOWN = 12
# Standard errors by which a slice must be worse than the rest. Many slices are looked at.
_STANDS_OUT = 3.0
# A slice's few earlier answers say little: its level is drawn to the rest's by this many.
_PRIOR_ANSWERS = 10

Rows = Sequence[AnyRow]


@lru_cache(maxsize=1024)
def _documents(listed: str) -> list[str]:
    return list(orjson.loads(listed))


_FACETS: dict[str, Callable[[AnyRow], Iterable[str | None]]] = {
    "question_type": lambda row: [row.question_type],
    "tenant": lambda row: [row.tenant],
    "language": lambda row: [row.language],
    "document": lambda row: _documents(row.documents),
    "release": lambda row: [row.release],
}


@dataclass(frozen=True)
class Shift:
    """A share of the answers. There is no `before` if none from then are stored."""

    name: str
    before: float | None
    since: float


@dataclass(frozen=True)
class Slice:
    """The answers of one tenant, language, document, release or type."""

    value: str
    before: Level | None
    since: Level
    share_of_answers: float
    share_of_bad: float
    stands_out: bool


@dataclass(frozen=True)
class AlarmView:
    alarm: StoredAlarm
    signal: Signal
    filters: AnswerFilters
    chart: Chart
    # Over the latest answers, while the alarm is open.
    now: Level | None
    answers_before: int
    answers_since: int
    cause: Diagnosis | None
    diagnoses: list[Shift]
    mix: list[Shift]
    slices: dict[str, list[Slice]]
    worst: list[Answer]


def load_alarm(connection: Connection, alarm: StoredAlarm) -> AlarmView:
    signal, is_mix = answer_signal(alarm.signal), alarm.signal is Signal.MIX
    # `other` stands for the types past the monitor's limit, which are stored by their own names.
    only = None if alarm.question_type in (WHOLE_APP, OTHER) else alarm.question_type
    # Times are kept to the microsecond, and the alarm's first answer belongs to it.
    start = alarm.since - timedelta(microseconds=1)
    filters = AnswerFilters(app=alarm.app, question_type=only, since=start, until=alarm.cleared)
    earlier = AnswerFilters(app=alarm.app, question_type=only, until=start)
    since = latest_facets(connection, filters, signal, _COMPARED)
    before = latest_facets(connection, earlier, signal, _COMPARED)

    window = _window(connection, alarm, before[: max(300, 2 * len(since))])
    baseline = None if is_mix else alarm.baseline
    chart = load_chart(connection, window, signal, only or WHOLE_APP, baseline, [alarm])
    share_scale([chart])
    latest = [row.bad for row in since if row.bad is not None][:_LATEST]
    diagnoses = _shifts(_diagnosed(before), _diagnosed(since))
    slices = {name: _slices(signal, before, since, values) for name, values in _FACETS.items()}
    if [each.value for each in slices["release"]] == [alarm.release]:
        del slices["release"]  # The page's head names it.
    return AlarmView(
        alarm=alarm,
        signal=signal,
        filters=filters,
        chart=chart,
        now=_level(signal, latest) if latest and not (alarm.cleared or is_mix) else None,
        answers_before=len(before),
        answers_since=len(since),
        cause=None if is_mix else alarm.cause,
        diagnoses=diagnoses,
        mix=_mix(connection, window, alarm)[:_MIX_SHOWN] if is_mix else [],
        slices={
            name: found
            for name, found in slices.items()
            if found and not is_mix and not (only and name == "question_type")
        },
        worst=worst_answers(connection, filters, signal, _WORST_SHOWN),
    )


def _window(connection: Connection, alarm: StoredAlarm, lead_in: Rows) -> Window:
    """The alarm, with enough on both sides to see the level that it left and came back to."""
    since, raised = alarm.since.timestamp(), alarm.raised.timestamp()
    earliest, latest = app_spans(connection).get(alarm.app, (since, raised))
    ended = alarm.cleared.timestamp() if alarm.cleared else max(latest, raised)
    length = max(ended - since, 60)
    lead = min(max(since - lead_in[-1].time if lead_in else 0, length), 8 * length)
    start, end = max(since - lead, earliest), min(ended + length / 2, latest)
    return window_over(alarm.app, min(start, since), max(end, ended), latest)


def _diagnosed(rows: Rows) -> dict[str, float]:
    return dict(Counter(row.diagnosis for row in rows if row.diagnosis))


def _mix(connection: Connection, window: Window, alarm: StoredAlarm) -> list[Shift]:
    def traffic(start: float, end: float) -> dict[str, float]:
        part = Window(window.app, int(start), int(end), window.width)
        return {name: sums["answers"] for name, sums in totals_by_type(connection, part).items()}

    began = alarm.since.timestamp() // window.width * window.width
    ended = alarm.cleared.timestamp() + 1 if alarm.cleared else window.end
    return _shifts(traffic(window.start, began), traffic(began, ended))


def _shifts(before: dict[str, float], since: dict[str, float]) -> list[Shift]:
    """The largest rise first."""
    if not since:
        return []
    all_before, all_since = sum(before.values()), sum(since.values())
    shifts = [
        Shift(name, before.get(name, 0) / all_before if before else None, count / all_since)
        for name, count in (dict.fromkeys(before, 0.0) | since).items()
    ]
    return sorted(shifts, key=lambda shift: (shift.before or 0) - shift.since)


def _slices(
    signal: Signal, before: Rows, since: Rows, values: Callable[[AnyRow], Iterable[str | None]]
) -> list[Slice]:
    """Those with most bad answers beyond their own level before the alarm."""

    def grouped(rows: Rows) -> dict[str | None, list[float]]:
        groups: dict[str | None, list[float]] = defaultdict(list)
        for row in rows:
            if (bad := row.bad) is not None:
                groups[None].append(bad)
                for value in filter(None, values(row)):
                    groups[value].append(bad)
        return groups

    earlier, later = grouped(before), grouped(since)
    everything, usual = later.pop(None, []), earlier.pop(None, [0.0])
    all_bad, usual_bad = sum(everything), sum(usual) / len(usual)
    # A value that every answer has, and had before, tells none apart.
    is_uniform = all(len(bad) == len(everything) for bad in later.values())
    if not all_bad or (is_uniform and earlier.keys() <= later.keys()):
        return []

    def excess(value: str | None) -> float:
        own = earlier.get(value, [])
        expected = (sum(own) + _PRIOR_ANSWERS * usual_bad) / (len(own) + _PRIOR_ANSWERS)
        return sum(later[value]) - expected * len(later[value])

    ranked = [(value, later[value]) for value in sorted(later, key=excess, reverse=True)]
    return [
        Slice(
            value=str(value),
            before=_level(signal, earlier[value]) if value in earlier else None,
            since=_level(signal, bad),
            share_of_answers=len(bad) / len(everything),
            share_of_bad=sum(bad) / all_bad,
            stands_out=_stands_out(
                bad, everything, _gap(earlier.get(value, []), usual, _PRIOR_ANSWERS)
            ),
        )
        for value, bad in ranked[:_SLICES_SHOWN]
    ]


def _level(signal: Signal, bad: list[float]) -> Level:
    return level_of(signal, len(bad), len(bad), sum(bad))


def _gap(part: list[float], whole: list[float], prior: int = 0) -> float:
    """How much worse the part is than the rest, as if it had `prior` more answers like theirs."""
    rest = len(whole) - len(part)
    if not rest or not part:
        return 0.0
    return (sum(part) - len(part) * (sum(whole) - sum(part)) / rest) / (len(part) + prior)


def _stands_out(part: list[float], whole: list[float], earlier_gap: float) -> bool:
    """One that was always this much worse says nothing about the change."""
    mean = sum(whole) / len(whole)
    error = math.sqrt(mean * (1 - mean) * (1 / len(part) + 1 / max(len(whole) - len(part), 1)))
    return _gap(part, whole) - max(earlier_gap, 0) > _STANDS_OUT * error
