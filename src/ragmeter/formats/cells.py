"""Reads a list, an object or a time that a file holds as text."""

import ast
import json
import re
import warnings
from contextlib import suppress
from datetime import datetime
from typing import Any

import orjson

# Python and pandas write NaN for a missing value, and people break lines inside a cell's strings.
LENIENT_JSON = json.JSONDecoder(parse_constant=lambda _: None, strict=False)

_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# NumPy prints no comma between items, and Python would join such strings into one.
_ITEM_END = re.compile(rf"""({_STRING}|[}})\d.])(\s++(?=['"{{\w-]))?""", re.DOTALL)
_OPENS_LIST = r"""\[\s*(?:['"{]|(?:[A-Z]\w+\(\w+=|np\.\w+\(|array\())"""
_OPENS_LITERAL = re.compile(
    rf"""{_OPENS_LIST}|\{{|\(\s*['"{{]|[\[(]\s*(?:[\])]$|-?[\d.e-]+\s*(?:[\])]$|[,\s]\s*-?\d))"""
)
_PRINTED_NAMES = {"nan": None, "null": None, "true": True, "false": False}
_DAY_AND_MONTH = re.compile(r"(\d{1,2})[/.-](\d{1,2})[/.-]\d{2,4}(?!\d)")
_KOREAN_DATE = re.compile(r"(\d{4})\s*[년.]\s*(\d{1,2})\s*[월.]\s*(\d{1,2})\s*[일.]?")
_KOREAN_CLOCK = re.compile(r"(오전|오후)\s*([\d:]+)")
# Days since 1899-12-30, as a spreadsheet stores a date from 1982 to 2119.
_FIRST_SERIAL, _LAST_SERIAL = 30_000, 80_000
_SERIAL_OF_EPOCH = 25_569


def read_structure(text: str) -> Any:
    """JSON, or what Python or NumPy prints. Any other text comes back as it is."""
    stripped = text.strip()
    if not _OPENS_LITERAL.match(stripped):
        return text
    with suppress(ValueError, RecursionError):
        return load_json(stripped)
    with_commas = _ITEM_END.sub(lambda end: f"{end[1]}," if end[2] else end[1], stripped)
    try:
        with warnings.catch_warnings(action="ignore"):
            return _printed_value(ast.parse(with_commas, mode="eval").body)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        if re.match(_OPENS_LIST, stripped):
            raise ValueError("begins like a list, but is neither JSON nor Python") from None
        return text


def load_json(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return whole_characters(LENIENT_JSON.decode(text))


def whole_characters(value: Any) -> Any:
    """Raises ValueError for text that could not be written out again."""
    try:
        json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise ValueError("it holds half of a character (a lone surrogate)") from None
    return value


def _printed_value(node: ast.expr) -> Any:
    """Runs nothing: `np.float32(1)` gives its value, and `Document(a=1)` its fields."""
    match node:
        case ast.List(items) | ast.Tuple(items):
            return [_printed_value(item) for item in items]
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return {_printed_value(key): _printed_value(value) for key, value in pairs if key}
        case ast.Name(name) if name in _PRINTED_NAMES:
            return _PRINTED_NAMES[name]
        case ast.Call(args=[value]):
            return _printed_value(value)
        case ast.Call(args=[], keywords=fields):
            return {field.arg: _printed_value(field.value) for field in fields}
        case ast.Call():  # Such as a date, in metadata.
            return ast.unparse(node)
    return whole_characters(ast.literal_eval(node))


def read_time(value: Any) -> Any:
    """Raises ValueError for a date that could be read two ways."""
    if isinstance(value, str):
        text = value.strip()
        if not re.fullmatch(r"\d+(\.\d+)?", text):
            try:
                return datetime.fromisoformat(text)
            except ValueError:
                return _read_spelled_time(text)
        value = float(text)
    if not isinstance(value, int | float):
        return value
    if _FIRST_SERIAL <= value < _LAST_SERIAL:
        return round((value - _SERIAL_OF_EPOCH) * 86_400)
    if 19_000_000 < value < 22_000_000 or 19e12 < value < 22e12:  # 20270102, and with a time.
        return _read_spelled_time(str(int(value)))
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
