"""Waits out an outage."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from ragmeter.errors import Unavailable

T = TypeVar("T")

log = logging.getLogger(__name__)

_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 5.0


async def until_available(
    attempt: Callable[[], Awaitable[T]], on_retry: Callable[[], None] = lambda: None
) -> T:
    pause = _FIRST_PAUSE_SECONDS
    while True:
        try:
            return await attempt()
        except Unavailable as error:
            log.warning("%s; trying again", error)
            on_retry()
        await asyncio.sleep(pause)
        pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)
