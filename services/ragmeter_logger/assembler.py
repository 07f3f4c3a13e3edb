"""Joins the spans of each trace, whichever logger got them, and publishes its interactions.

Spans wait in the database, so a restart loses none. They are marked as done only after Kafka has
their interactions, whose ids come from the trace: a crash in between repeats them harmlessly.
"""

import asyncio
import logging
from collections import Counter
from datetime import UTC, datetime, timedelta

from opentelemetry.proto.trace.v1.trace_pb2 import TracesData
from prometheus_client import CollectorRegistry

from ragmeter.errors import BadInput, where_raised
from ragmeter.metrics import catalogue
from ragmeter.otlp.spans import steps_in
from ragmeter.otlp.traces import OUTCOMES, Assembly, assemble
from ragmeter.privacy import Redactor, open_redactor, require_same_key
from ragmeter.settings import Settings
from ragmeter.store import spans
from ragmeter.store.database import Database, open_database
from ragmeter.store.tombstones import load_tombstones
from ragmeter.streams.consumer import Consumer
from ragmeter.streams.publisher import Publisher
from ragmeter.streams.topics import INTERACTIONS, SPANS
from ragmeter_logger.admission import admit_interaction

log = logging.getLogger(__name__)

_TRACES_AT_ONCE = 500
# How long a finished trace is remembered, so that spans that come again are ignored.
_MEMORY = timedelta(hours=1)


class Assembler:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        redactor: Redactor,
        publisher: Publisher,
        registry: CollectorRegistry,
    ) -> None:
        self._settle = timedelta(seconds=settings.otlp.settle_seconds)
        self._timeout = timedelta(seconds=settings.otlp.timeout_seconds)
        self._database = database
        self._redactor = redactor
        self._publisher = publisher
        self._reading_since: datetime | None = None
        self._traces = catalogue.TRACES.counter(registry)
        for outcome in OUTCOMES:
            self._traces.labels(outcome)

    async def store(self, messages: list[TracesData]) -> None:
        def write() -> int:
            steps = [step for message in messages for step in steps_in(message)]
            with self._database.write() as connection:
                return spans.add_steps(connection, steps, datetime.now(UTC))

        self._traces.labels("erased").inc(await asyncio.to_thread(write))

    async def publish_due(self) -> None:
        while due := await asyncio.to_thread(self._assemble_due):
            done = {trace: assembly for trace, assembly in due.items() if assembly}
            records, outcomes = await asyncio.to_thread(self._admit, list(done.values()))
            await self._publisher.publish_bytes(INTERACTIONS, records)
            await asyncio.to_thread(self._record, list(done), list(due.keys() - done.keys()))
            for outcome, count in outcomes.items():
                self._traces.labels(outcome).inc(count)
            if len(due) < _TRACES_AT_ONCE:
                break

    async def forget_old(self) -> None:
        def prune() -> None:
            with self._database.write() as connection:
                spans.prune(connection, datetime.now(UTC) - _MEMORY)

        await asyncio.to_thread(prune)

    def _assemble_due(self) -> dict[str, Assembly | None]:
        """None for a trace that should wait on."""
        now = datetime.now(UTC)
        # Time spent stopped is not time waited: the missing spans may be in the topic.
        self._reading_since = self._reading_since or now
        settled, expired = (
            now - wait if now - wait >= self._reading_since else None
            for wait in (self._settle, self._timeout)
        )
        with self._database.read() as connection:
            due = spans.due_traces(connection, settled, expired, _TRACES_AT_ONCE)
        return {trace.id: _assemble(trace) for trace in due}

    def _admit(self, assemblies: list[Assembly]) -> tuple[list[tuple[bytes, bytes]], Counter[str]]:
        with self._database.read() as connection:
            tombstones = load_tombstones(connection)
        records, outcomes = [], Counter[str]()
        for assembly in assemblies:
            outcomes.update(assembly.flaws)
            for fields in assembly.interactions:
                if tombstones.cover(fields.get("user"), fields.get("tenant"), fields["time"]):
                    outcomes["erased"] += 1
                    continue
                try:
                    records.append(admit_interaction(self._redactor, fields)[1:])
                    outcomes["interaction"] += 1
                except BadInput:
                    outcomes["invalid"] += 1
        return records, outcomes

    def _record(self, done: list[str], waiting: list[str]) -> None:
        with self._database.write() as connection:
            spans.finish(connection, done)
            spans.postpone(connection, waiting)


def _assemble(trace: spans.DueTrace) -> Assembly | None:
    try:
        return assemble(trace.id, trace.steps, trace.expired, trace.resumed)
    except Exception as error:
        # It is in the database, so it would otherwise end the process at every start.
        log.error("a trace could not be assembled: %s", where_raised(error))
        return Assembly(flaws=["invalid"])


def main(settings: Settings) -> None:
    redactor = open_redactor(settings)
    require_same_key(settings, redactor)
    consumer = Consumer(settings, "assembler", settings.ports.assembler)
    assembler = Assembler(
        settings, open_database(settings), redactor, consumer.publisher, consumer.registry
    )

    async def publish_due() -> None:
        if consumer.is_ready():
            await assembler.publish_due()

    consumer.subscribe(SPANS, assembler.store)
    consumer.every(1, publish_due)
    consumer.every(60, assembler.forget_old)
    consumer.run()
