"""Converts records to and from their protobuf messages, which share their field names."""

import re
from collections.abc import Callable
from datetime import UTC
from functools import cache
from typing import Any, TypeVar

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor
from google.protobuf.message import Message
from pydantic import ValidationError

from ragmeter.errors import BadInput
from ragmeter.models.base import Record, describe

R = TypeVar("R", bound=Record)
M = TypeVar("M", bound=Message)
Convert = Callable[[Any], Any]

_TIMESTAMP = "google.protobuf.Timestamp"


def to_message(record: Record, message_type: type[M]) -> M:
    fields = record.model_dump(exclude_none=True)
    return message_type(**_number_enums(fields, message_type.DESCRIPTOR))


def from_message(message: Message, record_type: type[R]) -> R:
    """Raises BadInput, naming the field, if the message is no valid record."""
    try:
        return record_type.model_validate(message_fields(message))
    except ValidationError as error:
        raise BadInput(describe(error)) from None


def message_fields(message: Message) -> dict[str, Any]:
    """The message as the dict that its record type validates."""
    zeros, readers = _readers(message.DESCRIPTOR)
    fields = dict(zeros)
    for field, value in message.ListFields():
        read = readers.get(field.name)
        fields[field.name] = read(value) if read else value
    return fields


def _enum_numbers(enum: EnumDescriptor) -> dict[str, int]:
    prefix = re.sub(r"(?<!^)(?=[A-Z])", "_", enum.name).upper() + "_"
    return {value.name.removeprefix(prefix).lower(): value.number for value in enum.values}


def _is_map(field: FieldDescriptor) -> bool:
    return field.message_type is not None and field.message_type.GetOptions().map_entry


def _each(convert: Convert) -> Convert:
    return lambda values: [convert(value) for value in values]


def _number_enums(fields: dict[str, Any], descriptor: Any) -> dict[str, Any]:
    for name, write in _writers(descriptor).items():
        if name in fields:
            fields[name] = write(fields[name])
    return fields


@cache
def _writers(descriptor: Descriptor) -> dict[str, Convert]:
    def nested(inner: Descriptor) -> Convert:
        return lambda fields: _number_enums(fields, inner)

    writers: dict[str, Convert] = {}
    for field in descriptor.fields:
        if field.enum_type is not None:
            write: Convert = _enum_numbers(field.enum_type).__getitem__
        elif field.message_type is not None and _writers(field.message_type):
            write = nested(field.message_type)
        else:
            continue
        writers[field.name] = _each(write) if field.is_repeated else write
    return writers


def _read_time(timestamp: Any) -> Any:
    try:
        return timestamp.ToDatetime(UTC)
    except (ValueError, OverflowError):
        return "out of range"  # Validation then names the field.


@cache
def _readers(descriptor: Descriptor) -> tuple[dict[str, Any], dict[str, Convert]]:
    """The zeros and empty texts that protobuf omits, and how to read each composite field."""

    def enum_name(enum: EnumDescriptor) -> Convert:
        names = {number: name for name, number in _enum_numbers(enum).items()}
        return lambda number: names.get(number, number)

    zeros: dict[str, Any] = {}
    readers: dict[str, Convert] = {}
    for field in descriptor.fields:
        read: Convert | None = None
        if field.enum_type is not None:
            read = enum_name(field.enum_type)
        elif field.message_type is not None:
            read = _read_time if field.message_type.full_name == _TIMESTAMP else message_fields
        if _is_map(field):
            readers[field.name] = dict
        elif field.is_repeated:
            readers[field.name] = _each(read) if read else list
        elif read:
            readers[field.name] = read
        elif not field.has_presence:
            zeros[field.name] = field.default_value
    return zeros, readers
