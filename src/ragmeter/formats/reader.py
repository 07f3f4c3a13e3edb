"""Opens a file by its suffix and yields its rows."""

import codecs
import gzip
import zlib
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from ragmeter.errors import BadInput
from ragmeter.formats.json_files import json_rows
from ragmeter.formats.names import ALIASES, parse_mapping, plain_name
from ragmeter.formats.records import to_record
from ragmeter.formats.rows import BadRow, Row
from ragmeter.formats.spreadsheets import spreadsheet_rows

R = TypeVar("R", bound=BaseModel)

_SPREADSHEETS = (".csv", ".tsv", ".txt")
# A pipe has no suffix.
_JSON_LINES = (".jsonl", ".ndjson", "")


def read_rows(
    path: Path, encoding: str = "utf-8", mapping: Sequence[str] | None = None
) -> Iterator[Row | BadRow]:
    """Streams the rows, with their column names in lower snake case.

    `mapping` holds FIELD=COLUMN pairs. Raises BadInput if the file as a whole cannot be read.
    """
    columns = parse_mapping(mapping)
    unseen = set(columns.values())
    try:
        for row in _rows(path, encoding, columns.values()):
            if isinstance(row, Row):
                fields = {plain_name(column): value for column, value in row.fields.items()}
                unseen.difference_update(fields)
                row.fields = fields | {name: fields.get(at) for name, at in columns.items()}
            yield row
    except UnicodeError:
        raise BadInput(
            f"{path} is not in the encoding {encoding}. Name its encoding, as in "
            "--encoding cp949 (Korean Excel), cp1252 or utf-16, or save it as UTF-8"
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}") from None
    if unseen:
        raise BadInput(f"{path}: no row has the column `{min(unseen)}` that --map names")


def check_mapping(path: Path, encoding: str, mapping: Sequence[str] | None) -> None:
    """For a command that cannot take a row back: a misspelt column shows only at the file's end.

    A pipe can be read only once, and is not checked.
    """
    if mapping and path.is_file():
        deque(read_rows(path, encoding, mapping), maxlen=0)


def read_records(
    path: Path,
    record_type: type[R],
    on_bad: Callable[[BadRow], None] | None = None,
    encoding: str = "utf-8",
    mapping: Sequence[str] | None = None,
) -> Iterator[R]:
    """A bad row goes to `on_bad` and the others go on. Without it, a bad row raises BadInput."""
    return (record for _, record in numbered_records(path, record_type, on_bad, encoding, mapping))


def numbered_records(
    path: Path,
    record_type: type[R],
    on_bad: Callable[[BadRow], None] | None = None,
    encoding: str = "utf-8",
    mapping: Sequence[str] | None = None,
) -> Iterator[tuple[int, R]]:
    """`read_records`, with each row's position from 1. Bad rows keep their positions."""
    for name in parse_mapping(mapping).keys() - record_type.model_fields.keys():
        raise BadInput(f"--map: `{name}` is none of {', '.join(record_type.model_fields)}")
    for number, row in enumerate(read_rows(path, encoding, mapping), 1):
        if isinstance(row, Row):
            try:
                record = to_record(row.fields, record_type)
            except BadInput as error:
                row = BadRow(row.place, _with_remedy(str(error), row))
            else:
                yield number, record
                continue
        if on_bad is None:
            raise BadInput(f"{row.place}: {row.reason}")
        on_bad(row)


def _with_remedy(reason: str, row: Row) -> str:
    has_column = not row.fields.keys().isdisjoint(("question", *ALIASES["question"]))
    if reason == "question: Field required" and not has_column:
        return f"{reason}: name its column with --map question=COLUMN"
    return reason


def _rows(path: Path, encoding: str, mapped: Collection[str]) -> Iterator[Row | BadRow]:
    is_zipped = path.suffix.lower() == ".gz"
    if path.is_dir():
        raise BadInput(f"{path} is a folder: name a file")
    suffix = (path.with_suffix("") if is_zipped else path).suffix.lower()
    if suffix == ".parquet":
        yield from _parquet_rows(path)
        return
    if suffix not in (".json", *_JSON_LINES, *_SPREADSHEETS):
        raise BadInput(f"cannot read {path}: save it as .jsonl, .json, .csv, .tsv or .parquet")
    try:
        codec = codecs.lookup(encoding).name
        "".encode(codec)  # Some codecs, such as `hex`, are not for text.
    except LookupError:
        raise BadInput(f"unknown encoding {encoding!r}") from None
    codec = "utf-8-sig" if codec == "utf-8" else codec
    # A line break inside a cell stays as it is.
    newline = "" if suffix in _SPREADSHEETS else None
    with (gzip.open if is_zipped else open)(path, "rt", encoding=codec, newline=newline) as file:
        if suffix in _SPREADSHEETS:
            yield from spreadsheet_rows(file, str(path), mapped)
        else:
            yield from json_rows(file, str(path), lines_expected=suffix in _JSON_LINES)


def _parquet_rows(path: Path) -> Iterator[Row]:
    from pyarrow import ArrowException, parquet

    try:
        # By default a whole row group is read at once, and pandas puts a million rows in one.
        file = parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False)
        batches = file.iter_batches(batch_size=256, use_threads=False)
        rows = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="lossy"))
        for number, fields in enumerate(rows, 1):
            yield Row(fields, f"{path}, row {number}")
    except (ArrowException, ValueError) as error:
        raise BadInput(f"cannot read {path} as Parquet: {error}") from None
