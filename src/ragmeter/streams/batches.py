"""Gets every record of a batch either handled or into the dead letters."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from typing import Generic, Protocol, TypeVar

from ragmeter.errors import BadInput, RagmeterError, where_raised
from ragmeter.models.dead_letter import DeadLetter
from ragmeter.streams.retry import until_available
from ragmeter.streams.topics import Topic

T = TypeVar("T")
Handler = Callable[[list[T]], Awaitable[object]]

log = logging.getLogger(__name__)

# So many failures in a row point at the code, not at the records.
MAX_FAILURES_IN_A_ROW = 50


class Delivery(Protocol):
    """A record as Kafka gave it."""

    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None


class BatchHandler(Generic[T]):
    def __init__(
        self, consumer: str, topic: Topic[T], handler: Handler[T], on_retry: Callable[[], None]
    ) -> None:
        self._consumer = consumer
        self._topic = topic
        self._handler = handler
        self._on_retry = on_retry
        self._failures_in_a_row = 0

    async def handle(self, deliveries: Sequence[Delivery]) -> list[DeadLetter]:
        """Returns the dead letters. Raises RagmeterError if nothing may be committed."""
        dead, readable = [], []
        for delivery in deliveries:
            try:
                readable.append((delivery, self._topic.decode(delivery.value or b"")))
            except BadInput as error:
                dead.append(self._dead_letter(delivery, str(error)))
        return dead + await self._bisect(readable) if readable else dead

    async def _bisect(self, batch: list[tuple[Delivery, T]]) -> list[DeadLetter]:
        try:
            await until_available(
                lambda: self._handler([record for _, record in batch]), self._on_retry
            )
        except Exception as error:
            is_bad_input = isinstance(error, BadInput)
            reason = str(error) if isinstance(error, RagmeterError) else where_raised(error)
        else:
            self._failures_in_a_row = 0
            return []
        if len(batch) > 1:
            half = len(batch) // 2
            return await self._bisect(batch[:half]) + await self._bisect(batch[half:])
        self._failures_in_a_row += not is_bad_input
        if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
            raise RagmeterError(f"{MAX_FAILURES_IN_A_ROW} records in a row failed: {reason}")
        return [self._dead_letter(batch[0][0], reason)]

    def _dead_letter(self, delivery: Delivery, reason: str) -> DeadLetter:
        log.warning(
            "dead letter from %s/%d at %d: %s",
            *(delivery.topic, delivery.partition, delivery.offset, reason),
        )
        return DeadLetter(
            topic=self._topic.name,
            partition=delivery.partition,
            offset=delivery.offset,
            consumer=self._consumer,
            reason=reason[:1000],
            time=datetime.now(UTC),
            key=delivery.key or b"",
            value=delivery.value or b"",
        )
