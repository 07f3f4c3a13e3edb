"""The fields of JSON, with their offsets. JSON that is cut off or in Python's spelling is read."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from ragmeter.text.sentences import split_bounded


class Flag(Enum):
    """The value of a field that says whether something is so."""

    YES = "yes"
    NO = "no"
    UNKNOWN = "unknown"


class Segment(NamedTuple):
    start: int
    end: int
    text: str
    # What it stands under: a title, the line that opens its list, or its row's name.
    heading: str = ""
    is_heading: bool = False
    # A field's or a cell's name, in words. Prose has none.
    key: str = ""
    flag: Flag | None = None


_FLAGS = {
    word: flag
    for flag, words in (
        (Flag.YES, "true yes y o ✓ ✔ ✅ 예 가능 있음 지원 포함"),
        (Flag.NO, "false no n x ✗ ✘ ❌ 아니오 아니요 불가 불가능 없음 미지원 미포함"),
        (Flag.UNKNOWN, "null none n/a unknown"),
    )
    for word in words.split()
}
_OPENING = re.compile(r"""\s*+(?:```\w*\s*+)?[\[\s]*+\{\s*+["'][^\n:]{1,100}["']\s*+:""")
_TOKEN = re.compile(
    r"""(?:"((?:[^"\\]++|\\.)*+)"?|'((?:[^'\\]++|\\.)*+)'?)(\s*+:)?|[\[\]{}]|[^\s\[\]{},:"'`]++""",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))", re.DOTALL)
_WORD_BREAK = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})|(?<=[a-z]{3})(?=[A-Z])|[_-]+")
_NAME_LENGTH = 60
_FIELD_LENGTH = 160


@dataclass(slots=True)
class _Level:
    # The key that holds this object or list, and the name of the record that it is part of.
    key: str
    name: str
    is_list: bool
    is_named: bool = False


def is_json(text: str) -> bool:
    return _OPENING.match(text) is not None


def field(start: int, end: int, heading: str, key: str, value: str) -> Iterator[Segment]:
    """One segment, or one for each sentence of a long value."""
    flag = _FLAGS.get(value.lower())
    if len(value) <= _FIELD_LENGTH:
        shown = flag.value if flag and value.isascii() else " ".join(value.split())
        text = f"{key}: {shown}" if key else shown
        yield Segment(start, end, text, heading, False, key, flag)
        return
    # Escapes make the value shorter than its source: the offsets are then stretched to fit.
    stretch = (end - start) / len(value)
    for first, last in split_bounded(value, 0, len(value)):
        span = start + round(first * stretch), start + round(last * stretch)
        yield Segment(*span, " ".join(value[first:last].split()))


def json_segments(text: str) -> list[Segment]:
    segments: list[Segment] = []
    levels = [_Level("", "", is_list=True)]
    key, key_start = "", 0
    for token in _TOKEN.finditer(text):
        written, level = token[0], levels[-1]
        quoted = token[1] if token[1] is not None else token[2]
        if token[3]:
            key = _WORD_BREAK.sub(" ", _unescape(quoted)[:_NAME_LENGTH])
            key_start = token.start()
        elif written in "[{":
            # Only the items of a list are records of their own; other objects describe the parent.
            is_record = written == "{" and level.is_list
            name = level.name if len(levels) > 2 and not is_record else ""
            levels.append(_Level(key or level.key, name, written == "[", not is_record))
            key = ""
        elif written in "]}":
            del levels[max(len(levels) - 1, 1) :]
        elif value := _unescape(written if quoted is None else quoted).strip():
            if not level.is_named and key and len(value) <= _NAME_LENGTH:
                level.name, level.is_named = f"{key} {value}", True
            heading = f"{level.key if key else ''} {level.name}".strip()
            if quoted is not None and (len(value) > _FIELD_LENGTH or not key):
                span = token.start() + 1, token.start() + 1 + len(quoted)
            else:
                span = key_start if key else token.start(), token.end()
            if key or level.key or quoted:
                segments += field(*span, heading, key or level.key, value)
            key = ""
    return segments


def _unescape(text: str) -> str:
    if "\\" in text:
        # The round trip joins the two escapes that spell one emoji.
        units = _ESCAPE.sub(_character, text).encode("utf-16", "surrogatepass")
        text = units.decode("utf-16", "replace")
    return unicodedata.normalize("NFKC", text)


def _character(escape: re.Match[str]) -> str:
    return (
        chr(int(escape[1], 16))
        if escape[1]
        else {"n": "\n", "t": " ", "r": ""}.get(escape[2], escape[2])
    )
