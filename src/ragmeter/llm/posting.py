"""Posts JSON to someone else's server, within a time and a size."""

import random
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from ragmeter.errors import BadInput

MAX_REPLY_BYTES = 8 << 20
LONGEST_PAUSE_SECONDS = 60.0
_FIRST_PAUSE_SECONDS = 0.5


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    retry_after: str | None = None


def open_client(url: str, headers: Mapping[str, str]) -> httpx.Client:
    """Raises BadInput for an address or a header that no request could have."""
    try:
        parsed = httpx.URL(url)
        is_valid = parsed.scheme in ("http", "https") and bool(parsed.host)
    except (httpx.InvalidURL, UnicodeError):
        is_valid = False
    if not is_valid:
        raise BadInput("an endpoint's URL must look like http://host:port/path")
    for name, value in headers.items():
        if not ((name + value).isascii() and (name + value).isprintable()):
            raise BadInput(f"the header {name} may hold printable ASCII only")
    return httpx.Client(headers=headers, limits=httpx.Limits(max_connections=None))


def post_json(
    client: httpx.Client,
    url: str,
    body: Mapping[str, Any],
    seconds: float,
    headers: Mapping[str, str] | None = None,
) -> Reply:
    """Raises an `httpx.HTTPError` if no whole reply comes in time, or it is too large."""
    # httpx times each read alone, so a reply that trickles in would never time out.
    deadline = time.monotonic() + seconds
    content = bytearray()
    with client.stream("POST", url, json=body, headers=headers, timeout=seconds) as response:
        for piece in response.iter_bytes():
            content += piece
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("the reply took too long")
            if len(content) > MAX_REPLY_BYTES:
                raise _TooLarge("the reply is too large")
    return Reply(response.status_code, bytes(content), response.headers.get("retry-after"))


def describe_failure(error: httpx.HTTPError) -> str:
    """The cause, without the error's own text, which may quote a URL's credentials."""
    if isinstance(error, _TooLarge):
        return f"the reply is over {MAX_REPLY_BYTES >> 20} MiB"
    if isinstance(error, httpx.TimeoutException):
        return "no reply in time"
    return f"the connection failed ({type(error).__name__})"


def pause_seconds(attempt: int, retry_after: str | None = None) -> float:
    """How long to wait after a failed attempt, counted from 0: never less than the server asks."""
    backoff = min(_FIRST_PAUSE_SECONDS * 2.0 ** min(attempt, 10), LONGEST_PAUSE_SECONDS)
    return max(backoff * random.uniform(0.5, 1), _seconds_asked(retry_after or ""))


def _seconds_asked(retry_after: str) -> float:
    if retry_after.replace(".", "", 1).isdecimal():
        return float(retry_after)
    try:
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError):
        return 0.0


class _TooLarge(httpx.HTTPError):
    pass
