"""Alarms, answers and people's verdicts on them, as JSON."""

from decimal import Decimal
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Path, Query
from pydantic import BaseModel, Field, StrictBool
from sqlalchemy import Connection

from ragmeter.models.base import Label
from ragmeter.store import evaluation_search, monitoring
from ragmeter.store.evaluation_search import Answer, AnswerFilters
from ragmeter.store.evaluations import set_label
from ragmeter.store.monitoring import StoredAlarm
from ragmeter_console.context import NotFound, Visiting

router = APIRouter(tags=["monitoring"])

MAX_ALARM_ID = 2**31 - 1
AlarmId = Annotated[int, Path(ge=1, le=MAX_ALARM_ID)]


class AnswersQuery(AnswerFilters):
    page_size: int = Field(default=50, ge=1, le=200)
    page_token: str | None = Field(default=None, pattern=r"^-?[0-9]{1,12}\.[0-9]+_[0-9]{1,18}$")


class Verdict(BaseModel):
    app: Label
    id: Label
    # Null takes an earlier verdict back.
    faithful: StrictBool | None


def find_answers(connection: Connection, query: AnswersQuery) -> tuple[list[Answer], str | None]:
    """A page of answers, and the token of the next."""
    time, _, serial = (query.page_token or "").partition("_")
    before = (float(time), int(serial)) if serial else None
    page = evaluation_search.list_answers(connection, query, before, query.page_size)
    return page.answers, page.older and f"{Decimal(repr(page.older[0])):f}_{page.older[1]}"


def find_answer(connection: Connection, app: str, interaction_id: str) -> Answer:
    answer = evaluation_search.get_answer(connection, app, interaction_id)
    if answer is None:
        raise NotFound("this answer is not stored: it is not scored yet, has expired or was erased")
    return answer


def find_alarm(connection: Connection, alarm_id: int) -> StoredAlarm:
    alarm = monitoring.get_alarm(connection, alarm_id)
    if alarm is None:
        raise NotFound("there is no such alarm")
    return alarm


@router.get("/alarms")
def list_alarms(visit: Visiting, app: Label | None = None) -> dict[str, list[StoredAlarm]]:
    """The open alarms and then the cleared ones, each newest first."""
    with visit.database.read() as connection:
        return {"alarms": monitoring.list_alarms(connection, app)}


@router.post("/alarms/{alarm_id}/accept", status_code=202)
def accept_alarm(visit: Visiting, alarm_id: AlarmId) -> StoredAlarm:
    """Asks the monitor to clear the alarm and take the new level as the baseline."""
    with visit.database.write() as connection:
        was_open = monitoring.request_accept(connection, alarm_id)
        alarm = find_alarm(connection, alarm_id)
    if not was_open:
        raise HTTPException(409, "this alarm has cleared already")
    return alarm


@router.get("/answers")
def list_answers(visit: Visiting, query: Annotated[AnswersQuery, Query()]) -> dict[str, Any]:
    """Newest first. Go on while there is a `next_page_token`, even after an empty page."""
    with visit.database.read() as connection:
        answers, token = find_answers(connection, query)
    return {"answers": [answer.to_json() for answer in answers], "next_page_token": token}


@router.get("/answer", response_model_exclude_none=True)
def get_answer(visit: Visiting, app: Label, id: Label) -> Answer:
    with visit.database.read() as connection:
        return find_answer(connection, app, id)


@router.put("/label")
def label_answer(visit: Visiting, verdict: Verdict) -> Verdict:
    """Records whether the answer is faithful, for `ragmeter calibrate`."""
    with visit.database.write() as connection:
        answer = find_answer(connection, verdict.app, verdict.id)
        set_label(connection, answer.evaluation, verdict.faithful, visit.reviewer)
    return verdict
