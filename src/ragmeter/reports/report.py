"""The console's monitoring views of some evaluations, as one HTML file without scripts."""

import base64
import hashlib
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from markupsafe import Markup
from sqlalchemy import Connection, create_engine

from ragmeter.batching import batched
from ragmeter.drift.history import detect_drift
from ragmeter.drift.signals import Signal
from ragmeter.formats.writers import replacing
from ragmeter.models.evaluation import Evaluation
from ragmeter.reports.alarm import load_alarm
from ragmeter.reports.levels import window_over
from ragmeter.reports.overview import Overview, load_overview
from ragmeter.reports.rendering import make_environment
from ragmeter.settings import Settings
from ragmeter.store.database import metadata
from ragmeter.store.evaluation_counts import app_spans
from ragmeter.store.evaluation_search import Answer, worst_first
from ragmeter.store.evaluation_tables import key_of
from ragmeter.store.evaluations import insert_new
from ragmeter.store.monitoring import StoredAlarm

MAX_APPS = 20
MAX_ALARMS = 50
MAX_ANSWERS = 500
_BATCH = 1000


class Anchors:
    """The links between the file's pages. It notes each answer that is linked to."""

    def __init__(self, firsts: list[Overview]) -> None:
        self._pages = {view.window.app: (rank, view.signal) for rank, view in enumerate(firsts)}
        self.answers_linked: dict[str, Answer] = {}

    def overview(self, app: str, signal: Signal | None = None) -> str:
        rank, first_signal = self._pages[app]
        return f"#app-{rank}-{signal or first_signal}"

    def alarms(self) -> str:
        return "#alarms"

    def alarm(self, alarm: StoredAlarm) -> str:
        return f"#alarm-{alarm.id}"

    def answer(self, answer: Answer) -> str:
        anchor = f"#answer-{key_of(answer.evaluation.app, answer.evaluation.id) % 2**64:x}"
        self.answers_linked[anchor] = answer
        return anchor

    def answers(self, *_: Any, **__: Any) -> None:
        """A file has no filtered lists."""


def write_report(evaluations: Iterable[Evaluation], path: Path, settings: Settings) -> None:
    """Reads the evaluations once, and keeps them on disk and not in memory."""
    # The file is opened first, so that a path that cannot be written costs no scoring.
    with replacing(path) as file, _scratch_store() as connection:
        rows = _Rows(connection)
        history = detect_drift(rows.store(evaluations), settings.drift)
        spans = app_spans(connection)
        apps = sorted(spans, key=rows.per_app.__getitem__, reverse=True)[:MAX_APPS]
        raised = [alarm for alarm in history.alarms if alarm.app in apps] if rows.are_timed else []
        alarms = [
            StoredAlarm(**dict(alarm), id=number, accept_requested=False)
            for number, alarm in enumerate(raised[-MAX_ALARMS:], 1)
        ]
        overviews = []
        for app in apps:
            earliest, latest = spans[app]
            window = window_over(app, earliest, latest, latest)
            states = history.summaries[app].series if app in history.summaries else []
            own = [alarm for alarm in alarms if alarm.app == app]
            first = load_overview(connection, window, None, states, own)
            others = [signal for signal in first.whole.levels if signal is not first.signal]
            overviews.append(
                [first, *(load_overview(connection, window, each, states, own) for each in others)]
            )
        style = files(__package__).joinpath("static/style.css").read_text("utf-8")
        template = make_environment(translations={}).get_template("report.html")
        page = template.generate(
            link=Anchors([views[0] for views in overviews]),
            style=Markup(style),
            style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
            overviews=overviews,
            apps_left_out=len(spans) - len(apps),
            alarms=[load_alarm(connection, alarm) for alarm in alarms],
            alarms_left_out=len(raised) - len(alarms),
            answers=worst_first(connection, MAX_ANSWERS),
            total=rows.per_app.total(),
            are_timed=rows.are_timed,
        )
        file.writelines(page)


class _Rows:
    """Stores every row of a file, also one that repeats an id or has no time."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.per_app: Counter[str] = Counter()
        self.are_timed = True

    def store(self, evaluations: Iterable[Evaluation]) -> Iterator[Evaluation]:
        for batch in batched(evaluations, _BATCH):
            first_row = self.per_app.total() + 1
            self.per_app.update(each.app for each in batch)
            self.are_timed &= all(each.time for each in batch)
            kept = {(each.app, each.id) for each in insert_new(self._connection, batch)}
            renamed = []
            for row, each in enumerate(batch, first_row):
                if (each.app, each.id) not in kept:
                    renamed.append(each.model_copy(update={"id": f"{each.id[:200]} (row {row})"}))
                kept.discard((each.app, each.id))
            insert_new(self._connection, renamed)
            yield from batch


@contextmanager
def _scratch_store() -> Iterator[Connection]:
    # SQLite keeps a database with no name in a private file, and deletes it on closing.
    engine = create_engine("sqlite://", creator=lambda: sqlite3.connect(""), hide_parameters=True)
    try:
        with engine.begin() as connection:
            metadata.create_all(connection)
            yield connection
    finally:
        engine.dispose()
