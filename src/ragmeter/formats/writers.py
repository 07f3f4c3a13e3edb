"""Writes files whole or not at all."""

import csv
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import orjson

from ragmeter.errors import BadInput

# A spreadsheet runs such a cell as a formula. A leading apostrophe keeps it text.
FORMULA = re.compile(r"'*[=+\-@\t\r]")


def _json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def json_line(row: Mapping[str, Any]) -> str:
    return _json(row) + "\n"


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A UTF-8 file that takes the place of `path` only once it is complete."""
    if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
        with path.open("w", encoding="utf-8", newline="") as file:
            yield file
        return
    path = path.resolve()
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(path.stat().st_mode if path.exists() else 0o666)
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from None
    try:
        with partial.open("w", encoding="utf-8", newline="") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_jsonl(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    with replacing(path) as file:
        file.writelines(map(json_line, rows))


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Lists and objects become JSON. The reader gets back what was written, but for blanks."""
    with replacing(path) as file:
        file.write("\ufeff")  # Without it Excel garbles Korean.
        separator = "\t" if path.suffix.lower() == ".tsv" else ","
        # The reader drops the spaces before a cell that has no quotation marks.
        writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL)
        writer.writerow(map(_cell, columns))
        writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def _cell(value: Any) -> str:
    if not isinstance(value, str):
        return "" if value is None else _json(value)
    return f"'{value}" if FORMULA.match(value) else value
