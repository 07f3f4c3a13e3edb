"""Reads a list, an object or a time that a file holds as text."""

import ast
import json
import re
import warnings
from datetime import datetime
from typing import Any

_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# NumPy prints no comma between items, and Python would join such strings into one.
_ITEM_END = re.compile(rf"""({_STRING}|\}}|\d)(\s++(?=['"{{\d-]))?""", re.DOTALL)
_OPENS_LITERAL = re.compile(r"""[\[(]\s*(?:['"{]|[\])]$|-?[\d.e-]+\s*(?:[\])]$|[,\s]\s*-?\d))|\{""")
_DAY_AND_MONTH = re.compile(r"(\d{1,2})[/.-](\d{1,2})[/.-]\d{2,4}(?!\d)")
_KOREAN_DATE = re.compile(r"(\d{4})\s*[년.]\s*(\d{1,2})\s*[월.]\s*(\d{1,2})\s*[일.]?")
_KOREAN_CLOCK = re.compile(r"(오전|오후)\s*([\d:]+)")
# Days since 1899-12-30, as a spreadsheet stores a date from 1982 to 2119.
_SERIAL_DAYS = range(30_000, 80_000)
_SERIAL_OF_EPOCH = 25_569


def read_structure(text: str) -> Any:
    """JSON, or what Python or NumPy prints. Any other text comes back as it is."""
    stripped = text.strip()
    if not _OPENS_LITERAL.match(stripped):
        return text
    try:
        return json.loads(stripped)
    except (ValueError, RecursionError):
        with_commas = _ITEM_END.sub(lambda end: f"{end[1]}," if end[2] else end[1], stripped)
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(with_commas)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        if stripped.startswith(("['", '["', "[{")):
            raise ValueError("begins like a list, but is neither JSON nor Python") from None
        return text


def read_time(value: Any) -> Any:
    """Raises ValueError for a date that could be read two ways."""
    if isinstance(value, str):
        text = value.strip()
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            if not re.fullmatch(r"\d+(\.\d+)?", text):
                return _read_spelled_time(text)
        value = float(text)
    if isinstance(value, int | float) and int(value) in _SERIAL_DAYS:
        return round((value - _SERIAL_OF_EPOCH) * 86_400)
    return value


def _read_spelled_time(text: str) -> datetime:
    from dateutil import parser

    text = _KOREAN_DATE.sub(r"\1-\2-\3 ", text)
    text = _KOREAN_CLOCK.sub(
        lambda clock: f"{clock[2]} {'AM' if clock[1] == '오전' else 'PM'}", text
    )
    numbers = _DAY_AND_MONTH.search(text)
    if numbers and not re.match(r"\d{4}", text):
        first, second = int(numbers[1]), int(numbers[2])
        if first != second and max(first, second) <= 12:
            raise ValueError(f"{numbers[0]} could be day or month first: write it as YYYY-MM-DD")
    try:
        with warnings.catch_warnings(action="error"):  # An unknown time zone only warns.
            # A missing year, month or day would be taken from the default: two of them show that.
            one, other = (
                parser.parse(text, default=datetime.fromisoformat(default), tzinfos={"KST": 32_400})
                for default in ("2000-01-01", "2004-03-03")
            )
        if one == other:
            return one
    except (ValueError, OverflowError, Warning):
        pass
    raise ValueError("is not a date with a known time zone: write it as 2027-01-02T09:30:00Z")
