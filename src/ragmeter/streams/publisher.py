"""Writes records to Kafka, and returns only once Kafka has them."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Self, TypeVar

from aiokafka import AIOKafkaProducer
from aiokafka.errors import MessageSizeTooLargeError

from ragmeter.errors import BadInput, Unavailable
from ragmeter.settings import Settings
from ragmeter.streams.cluster import (
    TIMEOUT_SECONDS,
    client_options,
    ensure_topics,
    outage_as_unavailable,
)
from ragmeter.streams.retry import until_available
from ragmeter.streams.topics import MAX_MESSAGE_BYTES, Topic

T = TypeVar("T")


class Publisher:
    """Entering it waits for Kafka, however long, and creates the topics."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._producer: AIOKafkaProducer | None = None
        self._connecting = asyncio.Lock()

    async def __aenter__(self) -> Self:
        await until_available(lambda: ensure_topics(self._settings))
        await until_available(self._connected)
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._discard(self._producer)

    async def publish(self, topic: Topic[T], records: Iterable[T]) -> None:
        await self.publish_bytes(topic, [(topic.key(each), topic.encode(each)) for each in records])

    async def publish_bytes(
        self, topic: Topic[Any], records: Iterable[tuple[bytes, bytes]]
    ) -> None:
        """Raises Unavailable if any is in doubt: some may have arrived, so send all again."""
        name = topic.full_name(self._settings)
        producer = await self._connected()
        try:
            with outage_as_unavailable(self._settings):
                async with asyncio.timeout(TIMEOUT_SECONDS):
                    await _deliver(producer, name, records)
        except Unavailable:
            # After an error an idempotent producer may never work again.
            await self._discard(producer)
            raise

    async def _connected(self) -> AIOKafkaProducer:
        async with self._connecting:
            if self._producer is None:
                producer = AIOKafkaProducer(
                    **client_options(self._settings),
                    enable_idempotence=True,
                    max_batch_size=256 << 10,
                    max_request_size=MAX_MESSAGE_BYTES,
                )
                try:
                    with outage_as_unavailable(self._settings):
                        await asyncio.wait_for(producer.start(), TIMEOUT_SECONDS)
                except Unavailable:
                    await self._discard(producer)
                    raise
                self._producer = producer
            return self._producer

    async def _discard(self, producer: AIOKafkaProducer | None) -> None:
        if producer is self._producer:
            self._producer = None
        if producer is not None:
            with suppress(Exception):
                await asyncio.wait_for(producer.stop(), 1)
            await producer.client.close()


async def _deliver(
    producer: AIOKafkaProducer, name: str, records: Iterable[tuple[bytes, bytes]]
) -> None:
    try:
        deliveries = [await producer.send(name, value, key) for key, value in records]
        await asyncio.gather(*deliveries)
    except MessageSizeTooLargeError:
        raise BadInput(f"a record is larger than the topic {name} allows") from None
