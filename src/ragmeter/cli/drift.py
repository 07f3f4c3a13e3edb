"""`ragmeter drift`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from ragmeter.cli.options import EncodingOption, FormatOption, MapOption
from ragmeter.cli.output import BadRows, Format, print_table, progress, say, write_jsonl
from ragmeter.drift.history import DriftHistory, detect_drift
from ragmeter.drift.records import Alarm
from ragmeter.drift.signals import WHOLE_APP, Signal
from ragmeter.errors import BadInput
from ragmeter.formats import read_records
from ragmeter.models.evaluation import Evaluation
from ragmeter.settings import load_settings

_NOTICES = (Signal.MIX, Signal.SCREEN_WARNING)
_LEVELS = {
    Signal.FAITHFULNESS: "Faithful answers",
    Signal.SCREEN_WARNING: "Answers that passed the screen",
}


def command(
    file: Annotated[Path, typer.Argument(help="Evaluations, as `ragmeter evaluate` writes them.")],
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 1 if a quality alarm is open at the end.")
    ] = False,
    output_format: FormatOption = Format.TABLE,
    encoding: EncodingOption = "utf-8",
    mapping: MapOption = None,
) -> None:
    """Run the drift detectors over past evaluations, and list the alarms."""
    settings = load_settings().drift
    bad_rows = BadRows()
    rows = read_records(file, Evaluation, on_bad=bad_rows, encoding=encoding, mapping=mapping)
    history = detect_drift(progress(rows, "Reading"), settings)
    if not history.evaluations:
        raise BadInput(f"{file} holds no evaluations; `ragmeter evaluate` makes them")
    if output_format is Format.JSONL:
        write_jsonl(map(_as_json, history.alarms))
    else:
        _print_levels(history)
        _print_alarms(history)
    say(f"Evaluations: {history.evaluations:,}. Alarms: {len(history.alarms)}.")
    _say_what_was_not_watched(history, settings.warmup_answers)
    bad_rows.finish()
    if check and any(not each.cleared and each.signal not in _NOTICES for each in history.alarms):
        raise typer.Exit(1)


def _as_json(alarm: Alarm) -> dict[str, Any]:
    fields = alarm.to_json()
    undated = {name for name, value in alarm if isinstance(value, datetime) and not _when(value)}
    kept = {name: value for name, value in fields.items() if name not in undated and value != ""}
    return {"id": kept.pop("evaluation_id", ""), **kept}


def _when(time: datetime | None) -> str | None:
    """Rows with no time are run as of 1970."""
    return f"{time:%Y-%m-%d %H:%M}" if time and time.timestamp() else None


def _print_levels(history: DriftHistory) -> None:
    for signal, title in _LEVELS.items():
        rows = [
            [
                *(app, state.question_type, state.baseline, state.baseline_answers, state.current),
                "alarm" if state.alarm else "warming up" if state.warming_up else "ok",
            ]
            for app, summary in history.summaries.items()
            for state in summary.series
            if state.signal is signal
        ]
        if rows:
            header = ["app", "question type", "baseline", "baseline answers", "latest", "state"]
            print_table(header, rows, title=f"{title}, at the end of the file")


def _print_alarms(history: DriftHistory) -> None:
    if not history.alarms:
        return
    print_table(
        [
            "app",
            "question type",
            "signal",
            "baseline",
            "then",
            "since (UTC)",
            "raised by",
            "details",
        ],
        [
            [
                *(alarm.app, alarm.question_type, alarm.signal, alarm.baseline, alarm.current),
                *(_when(alarm.since), alarm.evaluation_id, _details(alarm)),
            ]
            for alarm in history.alarms
        ],
        title="Alarms",
    )


def _details(alarm: Alarm) -> str:
    details = [alarm.release and f"release {alarm.release}", alarm.cause]
    if alarm.mix_effect is not None:
        details.append(f"faithfulness {alarm.mix_effect:+.3f} by mix")
        details.append(f"{alarm.quality_effect:+.3f} by quality")
    details.append(f"{alarm.ending} {_when(alarm.cleared) or ''}" if alarm.ending else "open")
    return ", ".join(filter(None, details))


def _say_what_was_not_watched(history: DriftHistory, warmup: int) -> None:
    for app, summary in history.summaries.items():
        if not any(
            (state.question_type, state.signal) == (WHOLE_APP, Signal.FAITHFULNESS)
            and not state.warming_up
            for state in summary.series
        ):
            say(f"{app}: no faithfulness baseline yet; a type needs {warmup} `full` verdicts.")
