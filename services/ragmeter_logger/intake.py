"""What the logger does with a request, whichever protocol brought it."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from prometheus_client import CollectorRegistry

from ragmeter.errors import BadInput, RagmeterError, Unavailable, where_raised
from ragmeter.metrics import catalogue
from ragmeter.otlp.spans import REJECTIONS, SpanReducer
from ragmeter.privacy import Redactor
from ragmeter.settings import Settings
from ragmeter.streams.publisher import Publisher
from ragmeter.streams.topics import FEEDBACK, INTERACTIONS, SPANS, Topic
from ragmeter_logger.admission import Admitted, Batch, admit_each, admit_feedback, admit_interaction

log = logging.getLogger(__name__)


class Intake:
    """Each call returns once Kafka has what was accepted, and raises Unavailable otherwise."""

    def __init__(
        self,
        settings: Settings,
        redactor: Redactor,
        publisher: Publisher,
        registry: CollectorRegistry,
    ) -> None:
        self._redactor = redactor
        self._reducer = SpanReducer(settings.otlp, redactor)
        self._publisher = publisher
        self._received = catalogue.RECEIVED.counter(registry)
        self._failed = catalogue.FAILED_REQUESTS.counter(registry)
        self._spans = catalogue.SPANS.counter(registry)
        self._dropped_attributes = catalogue.DROPPED_SPAN_ATTRIBUTES.counter(registry)
        for kind in ("interaction", "feedback"):
            self._count(kind, Batch())
        for reason in ("bad_input", "unavailable", "error"):
            self._failed.labels(reason)
        for outcome in ("accepted", *REJECTIONS):
            self._spans.labels(outcome)

    async def interactions(self, items: Iterable[Any]) -> Batch:
        return await self._take("interaction", INTERACTIONS, items, admit_interaction)

    async def feedback(self, items: Iterable[Any]) -> Batch:
        return await self._take("feedback", FEEDBACK, items, admit_feedback)

    async def traces(self, request: ExportTraceServiceRequest) -> ExportTraceServiceResponse:
        reduced = await asyncio.to_thread(self._reducer.reduce, request)
        await self._publisher.publish(SPANS, reduced.messages)
        self._dropped_attributes.inc(reduced.dropped_attributes)
        for outcome, count in {"accepted": reduced.accepted, **reduced.rejected}.items():
            self._spans.labels(outcome).inc(count)
        response = ExportTraceServiceResponse()
        if reduced.rejected:
            response.partial_success.rejected_spans = reduced.rejected.total()
            response.partial_success.error_message = "; ".join(
                REJECTIONS[reason] for reason in reduced.rejected
            )
        return response

    def report(self, error: Exception) -> str:
        """Counts a request's failure, and returns what its sender may be told."""
        if not isinstance(error, RagmeterError):
            self._failed.labels("error").inc()
            log.error("a request failed: %s", where_raised(error))
            return "the logger failed: see its log"
        self._failed.labels("bad_input" if isinstance(error, BadInput) else "unavailable").inc()
        if isinstance(error, Unavailable):
            log.warning("%s", error)
        return str(error)

    async def _take(
        self,
        kind: str,
        topic: Topic[Any],
        items: Iterable[Any],
        admit: Callable[[Redactor, Any], Admitted],
    ) -> Batch:
        # On a thread, so that one large request does not hold up the others or the probes.
        batch = await asyncio.to_thread(admit_each, items, partial(admit, self._redactor))
        await self._publisher.publish_bytes(topic, batch.records)
        self._count(kind, batch)
        return batch

    def _count(self, kind: str, batch: Batch) -> None:
        self._received.labels(kind, "accepted").inc(len(batch.ids))
        self._received.labels(kind, "refused").inc(len(batch.refusals))
