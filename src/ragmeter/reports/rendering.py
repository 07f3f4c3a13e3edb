"""The Jinja environment of the pages. Everything that a template prints is escaped."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any, cast

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from ragmeter.drift.signals import Signal
from ragmeter.reports.answer import doubts, pieces
from ragmeter.retrieval.diagnosis import REMEDIES

NO_VALUE = "–"
_MEANS = (Signal.ANSWER_RELEVANCE, Signal.CONTEXT_PRECISION)


def make_environment(*packages: str, translations: Mapping[str, str]) -> Environment:
    """Has the shared templates and those of the packages. `translations` is keyed by English."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in (*packages, "ragmeter.reports")]),
        autoescape=True,
        undefined=StrictUndefined,
        extensions=["jinja2.ext.i18n"],
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    translate: Callable[[str], str] = lambda english: translations.get(english, english)  # noqa: E731
    cast(Any, environment).install_gettext_callables(translate, None, newstyle=True)
    environment.filters |= {"percent": percent, "level": level, "number": number, "utc": utc}
    remedies = {diagnosis: translate(remedy) for diagnosis, remedy in REMEDIES.items()}
    environment.globals |= {"pieces": pieces, "doubts": doubts, "remedies": remedies}
    return environment


def percent(share: float | None, digits: int = 1) -> str:
    return NO_VALUE if share is None else f"{share:.{digits}%}"


def level(value: float | None, signal: Signal, digits: int = 1) -> str:
    """A share of answers is a percentage, and a mean of scores is not."""
    return f"{value:.2f}" if signal in _MEANS and value is not None else percent(value, digits)


def number(count: float) -> str:
    return f"{count:,.0f}"


def utc(time: datetime | float | None, pattern: str = "%Y-%m-%d %H:%M:%S") -> str:
    if time is None:
        return NO_VALUE
    moment = time if isinstance(time, datetime) else datetime.fromtimestamp(time, UTC)
    return moment.strftime(pattern)
