"""The pages for the on-call engineer."""

import time
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field

from ragmeter.drift.signals import WHOLE_APP, Signal
from ragmeter.models.base import Label
from ragmeter.models.interaction import DEFAULT_APP
from ragmeter.reports.alarm import load_alarm
from ragmeter.reports.levels import window_over
from ragmeter.reports.overview import load_overview
from ragmeter.store.evaluation_counts import app_spans
from ragmeter.store.evaluation_tables import key_of
from ragmeter.store.evaluations import human_labels
from ragmeter.store.monitoring import list_alarms, open_alarms, series_states, traffic_mix
from ragmeter_console.context import Visiting
from ragmeter_console.monitoring_api import (
    MAX_ALARM_ID,
    AnswersQuery,
    find_alarm,
    find_answer,
    find_answers,
)
from ragmeter_console.pages import address, read_query, render

router = APIRouter()

_HOUR, _DAY = 3600, 86400
RANGES = {
    "15m": 900,
    "1h": _HOUR,
    "6h": 6 * _HOUR,
    "24h": _DAY,
    "7d": 7 * _DAY,
    "30d": 30 * _DAY,
    "90d": 90 * _DAY,
}
_SHORTEST_WINDOW = 60


class OverviewQuery(BaseModel):
    app: Label | None = None
    range: Literal["15m", "1h", "6h", "24h", "7d", "30d", "90d"] = "24h"
    signal: Signal | None = None


class AlarmQuery(BaseModel):
    """An alarm by its id, or as an alert names it."""

    id: int | None = Field(default=None, ge=1, le=MAX_ALARM_ID)
    app: Label = DEFAULT_APP
    question_type: Label = WHOLE_APP
    signal: Signal = Signal.FAITHFULNESS


def _live_app(spans: dict[str, tuple[float, float]]) -> str:
    """Of the apps with recent traffic the first by name, so that a refresh shows the same one."""
    newest = max((latest for _, latest in spans.values()), default=0)
    return next((app for app, (_, latest) in spans.items() if latest > newest - _HOUR), DEFAULT_APP)


@router.get("/")
def overview(visit: Visiting) -> Response:
    query, now = read_query(visit.request, OverviewQuery), time.time()
    with visit.database.read() as connection:
        spans, raised = app_spans(connection), open_alarms(connection)
        app = query.app or next(
            (each.app for each in raised if each.app in spans), _live_app(spans)
        )
        if app not in spans:
            logger_url = visit.settings.logger_url
            return render(visit.request, "welcome.html", apps=spans, logger_url=logger_url)
        (earliest, latest), length = spans[app], RANGES[query.range]
        # An app that has gone quiet shows its last traffic, and says so.
        is_quiet = latest < now - length
        end = latest if is_quiet else now
        start = min(max(end - length, earliest), end - _SHORTEST_WINDOW)
        view = load_overview(
            connection,
            window_over(app, start, end, latest),
            query.signal,
            series_states(connection, app),
            list_alarms(connection, app),
        )
    return render(
        visit.request,
        "overview.html",
        view=view,
        app=app,
        apps=spans,
        alarmed_apps={alarm.app for alarm in raised},
        ranges=RANGES,
        chosen_range=query.range,
        latest=latest,
        is_quiet=is_quiet,
    )


@router.get("/alarms")
def alarms(visit: Visiting) -> Response:
    with visit.database.read() as connection:
        return render(visit.request, "alarms.html", alarms=list_alarms(connection))


@router.get("/alarm")
def alarm(visit: Visiting) -> Response:
    query = read_query(visit.request, AlarmQuery)
    with visit.database.read() as connection:
        if query.id is not None:
            view = load_alarm(connection, find_alarm(connection, query.id))
            return render(visit.request, "alarm.html", view=view, app=view.alarm.app)
        for each in list_alarms(connection, query.app):
            if (each.question_type, each.signal) == (query.question_type, query.signal):
                return RedirectResponse(address("alarm", id=each.id))
    return RedirectResponse(address("", app=query.app, signal=query.signal))


@router.get("/answers")
def answers(visit: Visiting) -> Response:
    with visit.database.read() as connection:
        spans = app_spans(connection)
        query = read_query(visit.request, AnswersQuery, app=_live_app(spans))
        found, token = find_answers(connection, query)
        types = traffic_mix(connection, query.app)
    return render(
        visit.request,
        "answers.html",
        answers=found,
        next_page_token=token,
        filters=query.to_json(),
        app=query.app,
        apps=spans,
        types=types,
    )


class AnswerQuery(BaseModel):
    app: Label = DEFAULT_APP
    id: Label


@router.get("/answer")
def answer(visit: Visiting) -> Response:
    query = read_query(visit.request, AnswerQuery)
    with visit.database.read() as connection:
        found = find_answer(connection, query.app, query.id)
        labels = human_labels(connection, key_of(query.app, query.id))
    label = labels[0] if labels else None
    return render(visit.request, "answer.html", answer=found, label=label, app=query.app)
