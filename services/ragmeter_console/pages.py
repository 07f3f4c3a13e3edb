"""Renders a page in the visitor's language, and makes the links between pages."""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any, TypeVar
from urllib.parse import urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment
from pydantic import BaseModel, ValidationError

from ragmeter.drift.signals import Signal
from ragmeter.errors import BadInput
from ragmeter.models.base import describe
from ragmeter.reports.rendering import make_environment
from ragmeter.store.evaluation_counts import Window
from ragmeter.store.evaluation_search import Answer, AnswerFilters
from ragmeter.store.monitoring import StoredAlarm

M = TypeVar("M", bound=BaseModel)

LANGUAGES = ("en", "ko")
_COOKIE = "ragmeter_language"
_YEAR = 365 * 86400


def address(page: str, /, **parameters: Any) -> str:
    """Relative, as every page is at the top level: a proxy may then serve them under any path."""
    given = {name: value for name, value in parameters.items() if value not in (None, "")}
    return f"./{page}?{urlencode(given)}" if given else f"./{page}"


class Links:
    def __init__(self, query: Mapping[str, str]) -> None:
        self._query = query

    def here(self, /, **changes: Any) -> str:
        return "?" + address("", **{**self._query, **changes}).partition("?")[2]

    def overview(self, app: str, signal: Signal | None = None) -> str:
        return address("", app=app, signal=signal, range=self._query.get("range"))

    def alarms(self) -> str:
        return address("alarms")

    def alarm(self, alarm: StoredAlarm) -> str:
        return address("alarm", id=alarm.id)

    def answer(self, answer: Answer) -> str:
        return address("answer", app=answer.evaluation.app, id=answer.evaluation.id)

    def answers(self, within: str | Window | AnswerFilters, **filters: Any) -> str:
        """The list of an app's answers, of those in a window, or of those that filters let by."""
        if isinstance(within, str):
            within = AnswerFilters(app=within)
        elif isinstance(within, Window):
            within = AnswerFilters.model_validate({"app": within.app, "since": within.start})
        return address("answers", **within.to_json() | filters)


def read_query(request: Request, model: type[M], **defaults: Any) -> M:
    """A form sends the fields that were left blank too."""
    given = {name: value for name, value in request.query_params.items() if value}
    try:
        return model.model_validate(defaults | given)
    except ValidationError as error:
        raise BadInput(describe(error)) from None


def korean() -> dict[str, str]:
    return tomllib.loads(files(__package__).joinpath("korean.toml").read_text("utf-8"))


@cache
def environment(language: str) -> Environment:
    made = make_environment(__package__, translations=korean() if language == "ko" else {})
    made.globals["address"] = address
    return made


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    asked = request.query_params.get("lang")
    browser = request.headers.get("accept-language", "")[:2].lower()
    wishes = (asked, request.cookies.get(_COOKIE), browser)
    language = next((wish for wish in wishes if wish in LANGUAGES), LANGUAGES[0])
    shared = {"language": language, "link": Links(request.query_params), "app": None}
    page = environment(language).get_template(template)
    reviewer = getattr(request.state, "reviewer", "")
    response = HTMLResponse(page.render(shared | values, reviewer=reviewer), status)
    if asked == language:
        response.set_cookie(_COOKIE, language, max_age=_YEAR, httponly=True)
    return response


def error_page(request: Request, status: int, message: str) -> HTMLResponse:
    return render(request, "error.html", status, code=status, message=message)
