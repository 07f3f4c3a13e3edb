"""Errors, named by the reaction they call for."""

import traceback
from pathlib import Path


class RagmeterError(Exception):
    """A failure whose message is written for the user and says what to do."""


class BadInput(RagmeterError, ValueError):
    """The same input or settings will fail again: report it. Commands exit with 2."""


class Unavailable(RagmeterError):
    """Something that ragmeter depends on is down: the same call may work later."""


def where_raised(error: BaseException) -> str:
    """An unexpected error's type and place, without its message, which may quote a user."""
    frames = reversed(traceback.extract_tb(error.__traceback__)[-4:])
    places = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return f"{type(error).__name__} at {places}"
