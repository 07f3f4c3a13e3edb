"""Turns a row of a file or a data frame into a record."""

import math
import re
from collections.abc import Callable, Mapping
from datetime import datetime
from enum import Enum
from functools import cache
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError

from ragmeter.errors import BadInput
from ragmeter.formats.cells import read_structure, read_time
from ragmeter.formats.names import ALIASES, plain_name
from ragmeter.formats.tools import tools_columns
from ragmeter.models.base import describe

R = TypeVar("R", bound=BaseModel)
Read = Callable[[Any], Any]

_MISSING = frozenset({"", "nan", "null", "none", "n/a", "na", "#n/a", "-"})
_ITEM_KEYS = frozenset({"text", "page_content", "content"})


def to_record(fields: Mapping[str, Any], record_type: type[R]) -> R:
    """Raises BadInput, naming the field. Columns that the record lacks are ignored."""
    columns = {plain_name(str(column)): value for column, value in fields.items()}
    try:
        columns |= tools_columns(columns)
    except ValueError as error:
        raise BadInput(str(error)) from None
    values = {}
    for name, read in _readers(record_type).items():
        for column in (name, *ALIASES.get(name, ())):
            value: Any = columns.get(column)
            if _is_null(value):
                continue
            try:
                value = read(value.tolist() if hasattr(value, "tolist") else value)
            except ValueError as error:
                raise BadInput(f"{column}: {error}") from None
            if value is not None:
                values[name] = value
                break
    try:
        return record_type.model_validate(values)
    except ValidationError as error:
        raise BadInput(describe(error)) from None


@cache
def _readers(record_type: type[BaseModel]) -> dict[str, Read]:
    return {
        name: _read_owner if name in ("user", "tenant") else _reader(_bare(field.annotation))
        for name, field in record_type.model_fields.items()
    }


def _bare(annotation: Any) -> Any:
    """The type without its constraints and its `| None`."""
    while get_origin(annotation) in (Annotated, Union, UnionType):
        annotation = get_args(annotation)[0]
    return get_origin(annotation) or annotation


def _reader(kind: Any) -> Read:
    if kind is str:
        return _read_text
    read: Read = _read_scalar
    if kind is list:
        return _read_list
    if kind is datetime:
        read = read_time
    elif kind is int:
        read = _read_count
    elif kind is dict or (isinstance(kind, type) and issubclass(kind, BaseModel)):
        read = _read_object
    elif isinstance(kind, type) and issubclass(kind, Enum):
        read = _read_choice
    return lambda value: None if _is_missing(value) else read(value)


def _is_null(value: Any) -> bool:
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")  # pandas' own nulls.


def _is_missing(value: Any) -> bool:
    return isinstance(value, str) and value.strip().lower() in _MISSING


def _read_text(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return "\n".join(value) or None  # Old Ragas has a list of ground truths.
    if isinstance(value, float) and value.is_integer():
        return int(value)  # A column of ids with a gap in it turns into floats.
    return value


def _read_owner(value: Any) -> Any:
    """pandas saves the user 17 as 17.0 if any row has none, and an erasure would then miss them."""
    whole = isinstance(value, str) and re.fullmatch(r"(\d+)[.,]0", value)
    return whole[1] if whole else _read_text(value)


def _read_list(value: Any) -> Any:
    if _is_missing(value):
        return []
    items = read_structure(value) if isinstance(value, str) else value
    if isinstance(items, dict) and items and all(type(each) is list for each in items.values()):
        # Hugging Face keeps a list of objects as an object of lists.
        if len(set(map(len, items.values()))) > 1:
            raise ValueError("its lists differ in length")
        return [dict(zip(items, cells, strict=True)) for cells in zip(*items.values(), strict=True)]
    if not isinstance(value, str) or isinstance(items, list):
        return items
    # A tool's JSON result is one context, and is its own text.
    return [items if isinstance(items, dict) and items.keys() & _ITEM_KEYS else value]


def _read_object(value: Any) -> Any:
    return read_structure(value) if isinstance(value, str) else value


def _read_choice(value: Any) -> Any:
    return plain_name(value) if isinstance(value, str) else value


def _read_count(value: Any) -> Any:
    """A whole number has no decimals, so a mark before three digits groups thousands."""
    text = value.strip() if isinstance(value, str) else ""
    if not re.fullmatch(r"[1-9]\d{0,2}([,.\s]\d{3})+", text):
        return _read_scalar(value)
    if re.fullmatch(r"\d+\.000", text):
        raise ValueError(f"the point in {text} could mark thousands or decimals: leave it out")
    return re.sub(r"\D", "", text)


def _read_scalar(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = value.strip()
    whole, comma, fraction = text.partition(",")
    if not (comma and whole.lstrip("-").isdigit() and fraction.isdigit()):
        return text
    if len(fraction) == 3 and int(whole):
        raise ValueError(f"the comma in {text} could mark thousands or decimals: leave it out")
    return f"{whole}.{fraction}"
