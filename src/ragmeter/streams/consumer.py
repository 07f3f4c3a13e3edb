"""The one consumer loop. It commits a record only after its handler has returned.

Faust's own patterns acknowledge in a `finally` and restart a failed agent, which loses records.
Here one agent takes a batch without acknowledging it, retries it in place, and acknowledges in
order. On anything else the process ends at once, so that Faust commits nothing.
"""

import asyncio
import logging
import os
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn, TypeVar, cast

import faust
from faust.types import TP, EventT, StreamT
from prometheus_client import CollectorRegistry, ProcessCollector
from starlette.applications import Starlette

from ragmeter.errors import RagmeterError, Unavailable, where_raised
from ragmeter.metrics import catalogue
from ragmeter.serving.http import add_probes, serve_http
from ragmeter.serving.lifecycle import run_until_stopped
from ragmeter.settings import Settings
from ragmeter.streams.batches import BatchHandler, Delivery, Handler
from ragmeter.streams.cluster import open_reader
from ragmeter.streams.faust_app import faust_app
from ragmeter.streams.publisher import Publisher
from ragmeter.streams.retry import until_available
from ragmeter.streams.topics import DEAD_LETTERS, Topic

T = TypeVar("T")
Job = Callable[[], Coroutine[Any, Any, object]]

log = logging.getLogger(__name__)

_LONGEST_BATCH_SECONDS = 900
# With no batch in flight: records that wait, or a rebalance that goes on.
_LONGEST_IDLE_SECONDS = 150


class Consumer:
    """Handlers and periodic jobs never overlap.

    A handler that raises Unavailable is called again with the same batch. After any other error
    it gets each half, until the record at fault is found and goes to the dead letters.
    """

    def __init__(self, settings: Settings, name: str, port: int | None) -> None:
        self.publisher = Publisher(settings)
        self.registry = CollectorRegistry()
        # The records in this process's partitions that are not handled yet.
        self.lag = 0
        # When the oldest record of the batch in hand was published, in seconds since the epoch.
        self.oldest_time = time.time()
        self._settings = settings
        self._name = name
        self._port = port
        self._subscriptions: list[tuple[Topic[Any], BatchHandler[Any], int, float]] = []
        self._jobs: list[Job] = []
        self._turn = asyncio.Lock()
        self._next_offsets: dict[TP, int] = {}
        self._has_joined = False
        self._last_progress = time.monotonic()
        ProcessCollector(registry=self.registry)
        self._lag = catalogue.CONSUMER_LAG.gauge(self.registry).labels(name)
        self._handled = catalogue.CONSUMED.counter(self.registry).labels(name)
        self._retries = catalogue.CONSUMER_RETRIES.counter(self.registry).labels(name)
        self._dead_letters = catalogue.DEAD_LETTERS.counter(self.registry).labels(name)

    def is_ready(self) -> bool:
        return self._has_joined

    def subscribe(
        self, topic: Topic[T], handler: Handler[T], batch_size: int = 500, wait_seconds: float = 0.1
    ) -> None:
        """A batch is handled when it is full, or after the wait. Larger ones cost less CPU."""
        batches = BatchHandler(self._name, topic, handler, self._retries.inc)
        self._subscriptions.append((topic, batches, batch_size, wait_seconds))

    def every(self, seconds: float, job: Callable[[], Awaitable[object]]) -> None:
        """A run that raises Unavailable is skipped. Any other error ends the process."""

        async def repeat() -> None:
            while True:
                await asyncio.sleep(seconds)
                async with self._turn:
                    try:
                        await job()
                    except Unavailable as error:
                        log.warning("%s", error)

        self._jobs.append(repeat)

    def run(self, *background: Job) -> None:
        """Blocks until SIGTERM or SIGINT. `background` runs beside the handlers."""
        jobs = [self._consume, *background]
        if self._port is not None:
            probes = Starlette()
            add_probes(probes, self._settings, self.registry, self.is_ready)
            jobs.append(partial(serve_http, probes, self._settings, self._port))
        run_until_stopped(*jobs)

    async def _consume(self) -> None:
        async with self.publisher:
            app = faust_app(self._settings, self._name)
            for topic, batches, batch_size, wait in self._subscriptions:
                channel = app.topic(topic.full_name(self._settings))
                app.agent(channel, name=topic.name)(self._agent(batches, batch_size, wait))
            jobs: list[Job] = [
                app.start,
                partial(self._watch, app),
                partial(self._measure_lag, app),
            ]
            # Cancelling Faust's start would make it stop, and commit, in its own way.
            tasks = [asyncio.create_task(self._or_die(job)) for job in jobs + self._jobs]
            try:
                await asyncio.wait(tasks)
            finally:
                await self._leave(app)

    def _agent(self, batches: BatchHandler[Any], batch_size: int, wait: float) -> Any:
        async def take(stream: Any) -> None:
            async for events in stream.noack_take(batch_size, within=wait):
                await self._or_die(partial(self._handle, batches, stream, events))

        return take

    async def _handle(
        self, batches: BatchHandler[Any], stream: StreamT[Any], events: Sequence[EventT[Any]]
    ) -> None:
        async with self._turn:
            self._last_progress = time.monotonic()
            self.oldest_time = min(event.message.timestamp for event in events)
            dead = await batches.handle([cast(Delivery, event.message) for event in events])
            if dead:
                await until_available(lambda: self.publisher.publish(DEAD_LETTERS, dead))
            for event in events:
                await stream.ack(event)
                self._next_offsets[event.message.tp] = event.message.offset + 1
            self._last_progress = time.monotonic()
            self._dead_letters.inc(len(dead))
            self._handled.inc(len(events))
            self.lag = max(self.lag - len(events), 0)

    async def _measure_lag(self, app: faust.App) -> None:
        # Faust's own connection waits in fetches, and its figures go stale behind a full buffer.
        async def measure() -> None:
            async with open_reader(self._settings) as reader:
                while True:
                    await asyncio.sleep(1)
                    partitions = list(app.consumer.assignment()) if self._has_joined else []
                    starts = await reader.beginning_offsets(partitions) if partitions else {}
                    ends = await reader.end_offsets(partitions) if partitions else {}
                    self.lag = sum(
                        max(ends[each] - max(starts[each], self._position(app, each)), 0)
                        for each in partitions
                    )
                    self._lag.set(self.lag)

        await until_available(measure)

    def _position(self, app: faust.App, partition: TP) -> int:
        committed = cast(Any, app.consumer)._committed_offset.get(partition)
        return max(committed or 0, self._next_offsets.get(partition, 0))

    async def _watch(self, app: faust.App) -> None:
        while True:
            await asyncio.sleep(0.2)
            if app.crashed or app.should_stop:
                raise RagmeterError(f"the Kafka consumer stopped: {app.crash_reason!r}")
            is_settled = app.rebalancing_count > 0 and not app.rebalancing
            self._has_joined |= is_settled
            if is_settled and not self.lag and not self._turn.locked():
                self._last_progress = time.monotonic()
            limit = _LONGEST_BATCH_SECONDS if self._turn.locked() else _LONGEST_IDLE_SECONDS
            if time.monotonic() - self._last_progress > limit:
                raise RagmeterError(f"no record was handled for {limit} s")

    async def _or_die(self, job: Job) -> None:
        try:
            await job()
        except Exception as error:
            self._die(str(error) if isinstance(error, RagmeterError) else where_raised(error))

    def _die(self, reason: str) -> NoReturn:
        log.critical("%s; ending, so that a restart takes over from the last commit", reason)
        os._exit(1)

    async def _leave(self, app: faust.App) -> NoReturn:
        """Commits what is handled and frees the partitions. A batch in flight comes again."""
        with suppress(Exception):
            async with asyncio.timeout(3):
                await app.consumer.commit()
                thread = cast(Any, app.consumer)._thread
                await thread.call_thread(thread._consumer._coordinator.close)
        os._exit(0)
