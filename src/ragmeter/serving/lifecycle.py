"""Runs a service's tasks until it is told to stop."""

import asyncio
import signal
from collections.abc import Callable, Coroutine
from typing import Any


def run_until_stopped(*jobs: Callable[[], Coroutine[Any, Any, object]]) -> None:
    """Runs the jobs together. SIGTERM, SIGINT or an error in one cancels them all."""

    async def run() -> None:
        tasks = [asyncio.create_task(job()) for job in jobs]

        def cancel() -> None:
            for task in tasks:
                if not task.cancelling():
                    task.cancel()

        for stop in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop, cancel)
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION)
        for task in done:
            if not task.cancelled():
                # The error leaves before the others clean up, which may end the process.
                task.result()

    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    loop.run_until_complete(run())
