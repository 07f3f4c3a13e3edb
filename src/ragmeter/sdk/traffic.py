"""Tells the traffic that `ragmeter run` causes from users' own."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

HEADER = "X-Ragmeter-Traffic"
RUN = "run"

_in_run = ContextVar("ragmeter_run", default=False)


@contextmanager
def run_traffic() -> Iterator[None]:
    """Marks what this thread or task logs meanwhile as a run, which the monitor ignores."""
    token = _in_run.set(True)
    try:
        yield
    finally:
        _in_run.reset(token)


def is_run(request_headers: Mapping[str, str] | None) -> bool:
    return _in_run.get() or (
        request_headers is not None
        and RUN in (request_headers.get(HEADER), request_headers.get(HEADER.lower()))
    )
