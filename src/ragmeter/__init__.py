"""Continuous evaluation of RAG systems in production."""

from typing import TYPE_CHECKING, Any

from ragmeter.sdk.default import configure, feedback, flush, log, stats

if TYPE_CHECKING:
    from ragmeter.api import evaluate

__all__ = ["configure", "evaluate", "feedback", "flush", "log", "stats"]


def __getattr__(name: str) -> Any:
    # Scoring needs the `server` extra, which an app that only logs does not have.
    if name == "evaluate":
        try:
            from ragmeter.api import evaluate
        except ModuleNotFoundError as error:
            error.add_note('ragmeter.evaluate needs more than the SDK: install "ragmeter[server]".')
            raise
        return evaluate
    raise AttributeError(f"module 'ragmeter' has no attribute {name!r}")
