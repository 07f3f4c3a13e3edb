"""Reads a span's attributes, which may be structured, flattened or JSON text."""

import math
from collections.abc import Iterable
from typing import Any

import orjson
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

Attributes = dict[str, Any]


def read_attributes(pairs: Iterable[KeyValue]) -> Attributes:
    return {pair.key: _read(pair.value) for pair in pairs}


def _read(value: AnyValue) -> Any:
    match kind := value.WhichOneof("value"):
        case "array_value":
            return [_read(each) for each in value.array_value.values]
        case "kvlist_value":
            return read_attributes(value.kvlist_value.values)
        case "string_value" | "int_value" | "double_value" | "bool_value":
            return getattr(value, kind)
    return None


def parsed(value: Any) -> Any:
    """The structure in JSON text. Other text stays text, but JSON that was cut short is None."""
    if not isinstance(value, str) or not value.startswith(("{", "[", '"')):
        return value
    try:
        return orjson.loads(value)
    except orjson.JSONDecodeError:
        return None if value.startswith(('{"', '["', "[{")) else value


def numbered(attributes: Attributes, prefix: str) -> dict[int, Attributes]:
    """The attributes named `prefix` + `N.rest`, as {N: {rest: value}} in order of N."""
    items: dict[int, Attributes] = {}
    for key, value in attributes.items():
        if key.startswith(prefix):
            number, _, rest = key.removeprefix(prefix).partition(".")
            if number.isdecimal() and len(number) < 10:
                items.setdefault(int(number), {})[rest] = value
    return dict(sorted(items.items()))


def as_mapping(value: Any) -> Attributes:
    value = parsed(value)
    return value if isinstance(value, dict) else {}


def as_label(value: Any) -> str | None:
    return str(value) if isinstance(value, str | int) and value != "" else None


def as_number(value: Any) -> float | None:
    return value if isinstance(value, int | float) and math.isfinite(value) else None
