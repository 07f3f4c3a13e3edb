"""An app's scores by question type over time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection

from ragmeter.drift.records import SeriesState
from ragmeter.drift.signals import WHOLE_APP, Signal
from ragmeter.models.replay import Diagnosis
from ragmeter.reports.charts import Chart, load_chart, share_scale
from ragmeter.reports.levels import Level, add_up, levels_in
from ragmeter.store.evaluation_counts import Window, totals_by_type
from ragmeter.store.evaluation_search import Answer, AnswerFilters, worst_answers
from ragmeter.store.evaluation_tables import DIAGNOSIS_SUMS
from ragmeter.store.monitoring import StoredAlarm

_TYPES_CHARTED = 12
_TYPES_LISTED = 100
_WORST_SHOWN = 8


@dataclass(frozen=True)
class TypeRow:
    question_type: str
    sums: dict[str, float]
    levels: dict[Signal, Level]
    # The detector of the signal on show.
    state: SeriesState | None
    open_alarms: dict[Signal, StoredAlarm]
    chart: Chart | None


@dataclass(frozen=True)
class Overview:
    window: Window
    signal: Signal
    whole: TypeRow
    types: list[TypeRow]
    types_left_out: int
    diagnoses: dict[Diagnosis, float]
    alarms: Sequence[StoredAlarm]
    worst: list[Answer]


def answer_signal(signal: Signal) -> Signal:
    """The signal of single answers that an alarm on this one is about."""
    return Signal.FAITHFULNESS if signal in (Signal.FAITHFULNESS_FLOOR, Signal.MIX) else signal


def load_overview(
    connection: Connection,
    window: Window,
    signal: Signal | None,
    states: Sequence[SeriesState],
    alarms: Sequence[StoredAlarm],
) -> Overview:
    """With no signal named it shows faithfulness, or failing that the screen's verdicts."""
    by_type = totals_by_type(connection, window)
    total = add_up(by_type.values())
    present = levels_in(total)
    is_screen_only = Signal.SCREEN_WARNING in present and Signal.FAITHFULNESS not in present
    shown = answer_signal(
        signal or (Signal.SCREEN_WARNING if is_screen_only else Signal.FAITHFULNESS)
    )
    state_of = {state.question_type: state for state in states if state.signal is shown}

    def row(question_type: str, sums: dict[str, float], is_charted: bool) -> TypeRow:
        own = [
            alarm
            for alarm in alarms
            if alarm.question_type == question_type and alarm.signal is not Signal.MIX
        ]
        open_alarms = {answer_signal(alarm.signal): alarm for alarm in own if not alarm.cleared}
        state, chart = state_of.get(question_type), None
        if is_charted or shown in open_alarms:
            marked = [alarm for alarm in own if answer_signal(alarm.signal) is shown]
            baseline = state.baseline if state else None
            chart = load_chart(connection, window, shown, question_type, baseline, marked)
        return TypeRow(question_type, sums, levels_in(sums), state, open_alarms, chart)

    whole = row(WHOLE_APP, total, True)
    listed = list(by_type.items())[:_TYPES_LISTED]
    types = [row(name, sums, rank < _TYPES_CHARTED) for rank, (name, sums) in enumerate(listed)]
    types.sort(key=lambda each: shown not in each.open_alarms)
    share_scale(each.chart for each in (whole, *types) if each.chart)
    filters = AnswerFilters(
        app=window.app,
        since=datetime.fromtimestamp(window.start, UTC),
        until=datetime.fromtimestamp(window.end, UTC),
    )
    worst = worst_answers(connection, filters, shown, _WORST_SHOWN)
    left_out = len(by_type) - len(types)
    return Overview(window, shown, whole, types, left_out, _diagnoses(total), alarms, worst)


def _diagnoses(total: dict[str, float]) -> dict[Diagnosis, float]:
    weights = {each: total[name] for each, name in DIAGNOSIS_SUMS.items() if total[name]}
    ranked = sorted(weights, key=weights.__getitem__, reverse=True)
    return {each: weights[each] / sum(weights.values()) for each in ranked}
