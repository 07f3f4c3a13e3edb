"""CSV and TSV, as spreadsheets and pandas save them."""

import csv
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import TextIO

from ragmeter.errors import BadInput
from ragmeter.formats.names import HEADER_NAMES, plain_name
from ragmeter.formats.rows import MAX_ROW_CHARACTERS, BadRow, Row
from ragmeter.formats.writers import FORMULA

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 30


def spreadsheet_rows(file: TextIO, name: str, mapped: Collection[str]) -> Iterator[Row | BadRow]:
    csv.field_size_limit(MAX_ROW_CHARACTERS)
    head = list(islice(file, _HEADER_WITHIN_LINES))
    if not "".join(head).strip():
        return
    start, separator = _find_header(head, HEADER_NAMES.union(mapped), name)
    reader = csv.reader(
        chain(head[start:], file), delimiter=separator, skipinitialspace=True, strict=True
    )
    header: list[str] = []
    while True:
        place = f"{name}, line {start + reader.line_num + 1}"
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            cause = f"a quotation mark is unmatched, or a cell is too long ({error})"
            yield BadRow(place, f"{cause}; read up to line {start + reader.line_num}")
            continue
        if not header:
            header = _checked_header(cells, place)
        elif any(cell.strip() for cell in cells) and not _repeats(header, cells):
            yield _row(header, cells, place, separator)


def _find_header(lines: list[str], names: Collection[str], name: str) -> tuple[int, str]:
    """The line and separator that give the most known column names."""

    def known(choice: tuple[int, str]) -> int:
        cells = lines[choice[0]][:10_000].split(choice[1])
        return len({plain_name(cell.strip().strip('"')) for cell in cells}.intersection(names))

    best = max(((at, mark) for at in range(len(lines)) for mark in _SEPARATORS), key=known)
    if not known(best):
        raise BadInput(
            f"{name}: no header with a known column, such as `question`, in the first "
            f"{_HEADER_WITHIN_LINES} lines. Add one, or name a column with --map question=COLUMN"
        )
    return best


def _checked_header(cells: list[str], place: str) -> list[str]:
    header = list(map(plain_name, cells))
    for column, count in Counter(header).items():
        if count > 1 and column in HEADER_NAMES:
            raise BadInput(f"{place}: two columns are named `{column}`. Rename one")
    return header


def _row(header: list[str], cells: list[str], place: str, separator: str) -> Row | BadRow:
    if any(cell.strip() for cell in cells[len(header) :]):
        return BadRow(
            place,
            f"{len(cells)} cells under {len(header)} columns: "
            f"put text that holds {separator!r} in quotation marks",
        )
    return Row(
        {
            column: cell[1:] if cell[0] == "'" and FORMULA.match(cell) else cell
            for column, cell in zip(header, cells, strict=False)
            if column and cell.strip()
        },
        place,
    )


def _repeats(header: list[str], cells: list[str]) -> bool:
    """Files that were joined keep their headers."""
    return len(header) == len(cells) > 1 and all(
        len(cell) < 2 * len(column) + 20 and plain_name(cell.lstrip("\ufeff")) == column
        for column, cell in zip(header, cells, strict=True)
    )
