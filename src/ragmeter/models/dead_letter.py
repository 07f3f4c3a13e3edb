"""A record that a consumer could not handle."""

from ragmeter.models.base import Record, Time


class DeadLetter(Record):
    topic: str
    partition: int
    offset: int
    consumer: str
    reason: str
    time: Time
    key: bytes = b""
    value: bytes = b""
