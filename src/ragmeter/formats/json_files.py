"""JSON Lines, and JSON as a list of rows or an object of columns."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, TextIO

from ragmeter.errors import BadInput
from ragmeter.formats.cells import load_json, whole_characters
from ragmeter.formats.json_lists import CHUNK_CHARACTERS, list_items
from ragmeter.formats.names import HEADER_NAMES, plain_name
from ragmeter.formats.rows import MAX_ROW_CHARACTERS, BadRow, Row

_OPENS_ROWS = re.compile(r"\s*\[\s*\{")


def json_rows(file: TextIO, name: str, lines_expected: bool) -> Iterator[Row | BadRow]:
    """Either form is read under either suffix, since tools mix them up."""
    head = file.read(CHUNK_CHARACTERS)
    if _OPENS_ROWS.match(head):
        return _listed(head, file, name)
    head += file.readline() + file.readline()
    first, *rest = head.lstrip().split("\n", 1)
    is_alone = not rest or not rest[0].strip()
    opens_document = first.strip() in ("{", "[") or (is_alone and _parses(first))
    if not opens_document and (lines_expected or _parses(first)):
        return _lines(chain(io.StringIO(head), file), name)
    return _document(head + file.read(), name, is_alone)


def _parses(line: str) -> bool:
    try:
        load_json(line)
    except (ValueError, RecursionError):
        return False
    return True


def _why(error: ValueError | RecursionError) -> str:
    if isinstance(error, RecursionError):
        return "the JSON is nested too deeply"
    if isinstance(error, json.JSONDecodeError):
        return f"not JSON: {error.msg} (column {error.colno})"
    return str(error)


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
                yield _row(load_json(text), place)
            except (ValueError, RecursionError) as error:
                yield BadRow(place, _why(error))


def _listed(head: str, file: TextIO, name: str) -> Iterator[Row | BadRow]:
    for number, value in enumerate(list_items(head, file, name), 1):
        place = f"{name}, row {number}"
        try:
            yield _row(whole_characters(value), place)
        except (ValueError, RecursionError) as error:
            yield BadRow(place, _why(error))


def _document(text: str, name: str, is_one_line: bool) -> Iterator[Row | BadRow]:
    if not text.strip():
        return
    try:
        document = load_json(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{name}, line {getattr(error, 'lineno', 1)}: {_why(error)}") from None
    for number, value in enumerate(_document_rows(document, name), 1):
        unit = "line" if is_one_line and value is document else "row"
        yield _row(value, f"{name}, {unit} {number}")


def _document_rows(document: Any, name: str) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if document.keys() - {"index"} == {"columns", "data"}:  # pandas' orient="split".
        with suppress(TypeError, ValueError):
            return [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
    columns = list(document.values())
    if not _has_known_name(document):
        # A wrapper, such as {"data": [...]}.
        lists = [value for value in columns if isinstance(value, list)]
        if len(lists) == 1 and all(isinstance(row, dict) for row in lists[0]):
            return lists[0]
        # Rows by their ids, or pandas' orient="index".
        if columns and all(isinstance(row, dict) and _has_known_name(row) for row in columns):
            return [{"id": key, **row} for key, row in document.items()]
    if columns and all(isinstance(column, dict) for column in columns):  # pandas' default.
        return [{key: cells.get(at) for key, cells in document.items()} for at in columns[0]]
    if columns and all(isinstance(column, list) for column in columns):
        if len(set(map(len, columns))) > 1:
            lengths = ", ".join(f"{key} has {len(cells)}" for key, cells in document.items())
            raise BadInput(f"{name}: the columns differ in length: {lengths}")
        return [dict(zip(document, cells, strict=True)) for cells in zip(*columns, strict=True)]
    return [document]


def _has_known_name(fields: dict[str, Any]) -> bool:
    return any(plain_name(key) in HEADER_NAMES for key in fields)
