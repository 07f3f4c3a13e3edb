"""JSON Lines, and JSON as a list of rows or an object of columns."""

import io
import json
from collections.abc import Iterator
from itertools import chain
from typing import Any, TextIO

import orjson

from ragmeter.errors import BadInput
from ragmeter.formats.names import HEADER_NAMES, plain_name
from ragmeter.formats.rows import MAX_ROW_CHARACTERS, BadRow, Row


def json_rows(file: TextIO, name: str, lines_expected: bool) -> Iterator[Row | BadRow]:
    """Either form is read under either suffix, since tools mix them up."""
    head = _through_second_line(file)
    first, *rest = head.lstrip().split("\n", 1)
    is_alone = not rest or not rest[0].strip()
    opens_document = first.strip() in ("{", "[", "[{") or (is_alone and _parses(first))
    if not opens_document and (lines_expected or _parses(first)):
        return _lines(chain(io.StringIO(head), file), name)
    return _document(head + file.read(), name)


def _through_second_line(file: TextIO) -> str:
    lines, filled = [], 0
    while filled < 2 and (line := file.readline()):
        lines.append(line)
        filled += not line.isspace()
    return "".join(lines)


def _loads(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        # Python and pandas write NaN for a missing value, which is not JSON.
        return json.loads(text, parse_constant=lambda _: None)


def _parses(line: str) -> bool:
    try:
        _loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _why(error: ValueError | RecursionError) -> str:
    if isinstance(error, RecursionError):
        return "the JSON is nested too deeply"
    return f"not JSON: {getattr(error, 'msg', error)} (column {getattr(error, 'colno', 1)})"


def _row(value: Any, place: str) -> Row | BadRow:
    if isinstance(value, dict):
        return Row(value, place)
    return BadRow(place, "a row must be a JSON object")


def _lines(lines: Iterator[str], name: str) -> Iterator[Row | BadRow]:
    for number, line in enumerate(lines, 1):
        place = f"{name}, line {number}"
        if len(line) > MAX_ROW_CHARACTERS:
            yield BadRow(place, f"longer than {MAX_ROW_CHARACTERS:,} characters")
        # Files that were joined keep their byte order marks.
        elif text := line.strip().lstrip("\ufeff"):
            try:
                yield _row(_loads(text), place)
            except (ValueError, RecursionError) as error:
                yield BadRow(place, _why(error))


def _document(text: str, name: str) -> Iterator[Row | BadRow]:
    if not text.strip():
        return
    try:
        document = _loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{name}, line {getattr(error, 'lineno', 1)}: {_why(error)}") from None
    for number, value in enumerate(_document_rows(document, name), 1):
        yield _row(value, f"{name}, row {number}")


def _document_rows(document: Any, name: str) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if not any(plain_name(key) in HEADER_NAMES for key in document):
        # A wrapper, such as {"data": [...]}.
        lists = [value for value in document.values() if isinstance(value, list)]
        if len(lists) == 1 and all(isinstance(row, dict) for row in lists[0]):
            return lists[0]
    columns = list(document.values())
    if columns and all(isinstance(column, dict) for column in columns):  # pandas' default.
        return [{key: cells.get(at) for key, cells in document.items()} for at in columns[0]]
    if columns and all(isinstance(column, list) for column in columns):
        if len(set(map(len, columns))) > 1:
            lengths = ", ".join(f"{key} has {len(cells)}" for key, cells in document.items())
            raise BadInput(f"{name}: the columns differ in length: {lengths}")
        return [dict(zip(document, cells, strict=True)) for cells in zip(*columns, strict=True)]
    return [document]
