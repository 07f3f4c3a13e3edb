"""A text as the statements it makes: sentences, list items, table cells and JSON fields."""

import re
import unicodedata
from collections.abc import Iterator

from ragmeter.text.records import Segment, field, is_json, json_segments
from ragmeter.text.sentences import split_bounded

_HEADING_LENGTH = 120
_TABLE = re.compile(r"^(?:[^\n|]*+\|[^\n]*+(?:\n|\Z)){2,}+", re.MULTILINE)
_TAB_TABLE = re.compile(r"^(?:[^\n\t]++\t[^\n]*+(?:\n|\Z)){3,}+", re.MULTILINE)
_COMMA_TABLE = re.compile(r"\A(?:[^\n,.]{1,40}+(?:,(?! )[^\n,.]{1,40}+)++\n)(?:.*+(?:\n|\Z))++")
_HTML_TABLE = re.compile(r"<table\b(?:(?!</?table\b).)*+(?:</table>)?", re.DOTALL)
_HTML_ROW = re.compile(r"<tr\b(?:(?!</?tr\b).)*+", re.DOTALL)
_HTML_CELL = re.compile(r"<t[dh]\b[^<>]*+>((?:(?!</?t(?:[dh]|able|body)\b).)*+)", re.DOTALL)
_LINE = re.compile(r"[^\n]+")
_RULE = re.compile(r"[\s|:+=-]*+")
# Signs that open a title, as in "■ 요금", or else a list item.
_BOXES = "■□▶▷◆◇●○📌👉"
_MARKER = re.compile(
    r"(?:(?:[-*+•·▪◦>]|#{1,6}|\(?(?:\d{1,3}|[a-z가나다라마바])[.)]|(?i:step) \d{1,3}[.:)])\s++"
    rf"|[•①-⑳※{_BOXES}]\s*+){{1,3}}"
)
_TITLE = re.compile(r"(?:[^\W\d]+ ){0,3}[^\W\d]+")
_LINK = re.compile(r"!?\[([^\[\]]{1,200}|\[\d{1,3}\])\]\([^()\s]{1,500}\)")
_MARKUP = re.compile(
    r" ?\[\^?\d{1,3}(?:[,-] ?(?:pp?\. ?)?\d{1,3}){0,20}\]| ?【[^【】]{1,60}】|```\w*|[*`]+|__|~~"
    r"|<cite\b[^<>]{0,200}>\d{1,3}</cite>"
    r"|</?(?:cite|p|br|b|i|a|em|strong|li|ul|ol|div|span|sup|h\d)\b[^<>]{0,200}>|[\u200b-\u200d\ufeff]"
    # A footnote's mark, which is not the power in m² or 10³.
    r"|(?:(?<=[^\W\d]{3})|(?<=[.!?가-힣])|(?<=[ap]m))[⁰¹²³⁴-⁹]++"
)
_HAS_MARKUP = re.compile(r"[\[【*`_~<⁰¹²³⁴-⁹\u200b-\u200d\ufeff]")


def split_segments(text: str) -> list[Segment]:
    """The segments in order. Offsets point into `text`; their own text is plain and NFKC."""
    if is_json(text) and (segments := json_segments(text)):
        return segments
    segments = []
    position = 0
    for start, end, rows in _tables(text):
        segments += _prose(text, position, start)
        segments += _cells(rows)
        position = end
    return segments + _prose(text, position, len(text))


def _plain(text: str) -> str:
    if _HAS_MARKUP.search(text):
        text = _MARKUP.sub("", _LINK.sub(r"\1", text))
    return " ".join(unicodedata.normalize("NFKC", text).replace("’", "'").split())


def _prose(text: str, offset: int, limit: int) -> list[Segment]:
    segments: list[Segment] = []
    section = lead_in = ""
    for start, end in split_bounded(text, offset, limit):
        marker = _MARKER.match(text, start, end)
        written = text[marker.end() if marker else start : end]
        plain = _plain(written)
        if not any(map(str.isalnum, plain)):
            continue
        starts_line = start == offset or "\n" in text[max(start - 9, 0) : start]
        ends_line = "\n" in text[end : end + 3]
        is_bold = written.startswith("**") and written.endswith("**") and plain[-1] not in ".!?"
        is_title = ends_line and starts_line and (is_bold or (bool(marker) and text[start] == "#"))
        opens_list = ends_line and plain.endswith(":")
        may_be_title = text[start] in _BOXES if marker else start == offset
        if ends_line and may_be_title and _TITLE.fullmatch(plain):
            below = text[end : end + 12].lstrip()
            is_title = is_title or (_MARKER.match(below) is not None and below[0] not in _BOXES)
        if is_title:
            section, lead_in = plain[:_HEADING_LENGTH], ""
        elif opens_list:
            lead_in = plain[-_HEADING_LENGTH:]
        elif not marker and "\n\n" in text[max(start - 3, 0) : start] and segments:
            lead_in = lead_in if segments[-1].is_heading else ""
        is_heading = is_title or opens_list
        heading = "" if is_heading else (lead_in or section).rstrip(": ")
        segments.append(Segment(end - len(written), end, plain, heading, is_heading))
    return segments


_Cell = tuple[int, int, str]


def _tables(text: str) -> Iterator[tuple[int, int, list[list[_Cell]]]]:
    for sign, pattern in (("<table", _HTML_TABLE), ("|", _TABLE), ("\t", _TAB_TABLE)):
        if sign in text:
            tables = [(table, _rows(text, table, sign)) for table in pattern.finditer(text)]
            break
    else:
        tables = [(table, _rows(text, table, ",")) for table in _COMMA_TABLE.finditer(text)]
    for table, rows in tables:
        if len(rows) > 1 and len(rows[0]) > 1 and all(len(row) == len(rows[0]) for row in rows):
            yield table.start(), table.end(), rows


def _rows(text: str, table: re.Match[str], separator: str) -> list[list[_Cell]]:
    if separator == "<table":
        return [
            [(*cell.span(1), _plain(cell[1])) for cell in _HTML_CELL.finditer(text, *row.span())]
            for row in _HTML_ROW.finditer(text, *table.span())
        ]
    rows = []
    for line in _LINE.finditer(text, *table.span()):
        if _RULE.fullmatch(line[0]):
            continue
        cells, start = [], line.start()
        for cell in line[0].split(separator):
            first = start + len(cell) - len(cell.lstrip())
            cells.append((first, first + len(cell.strip()), _plain(cell)))
            start += len(cell) + 1
        is_framed = separator == "|" and not cells[0][2] and not cells[-1][2]
        rows.append(cells[1:-1] if is_framed else cells)
    return rows


def _cells(rows: list[list[_Cell]]) -> Iterator[Segment]:
    """Each cell under its column's name, headed by its row's name, so that neither is mistaken."""
    columns = [name[:_HEADING_LENGTH] for _, _, name in rows[0]]
    for row in rows[1:]:
        # A row such as "2026 | Q3 | 420" needs its second cell to be told from the others.
        named = (
            2 if len(row) > 2 and sum(row[0][2] == other[0][2] for other in rows[:50]) > 1 else 1
        )
        names = [f"{columns[at]} {row[at][2]}".strip() for at in range(named)]
        heading = ", ".join(names)[:_HEADING_LENGTH]
        for column, (start, end, value) in zip(columns[named:], row[named:], strict=True):
            if value:
                yield from field(start, end, heading, column, value)
