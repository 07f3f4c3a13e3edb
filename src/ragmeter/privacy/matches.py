"""What the detectors return, and the form of the text that they read."""

import re
from collections.abc import Iterable
from typing import NamedTuple

PLACEHOLDER = re.compile(r"\[[A-Z][A-Z_]{0,31}_[0-9a-f]{8}\]")

_LOOKALIKES = (
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2212\u3161", "-")
    | dict.fromkeys("\u00a0\u2007\u2009\u200b\u202f\u3000", " ")
)
_LOOKALIKE = re.compile(f"[{''.join(_LOOKALIKES)}]")
# In JSON text, the letters and digits of an escape would seem to be part of the value after it.
_JSON_ESCAPE = re.compile(r"\\(?:[nrt]|u[0-9a-fA-F]{4})")


class Match(NamedTuple):
    start: int
    end: int
    # The placeholder's name, such as PHONE.
    kind: str
    # The same for every way of writing the value.
    value: str
    # An unsure match is replaced only if its value is a sure one elsewhere in the record.
    sure: bool = True


def has_placeholder(text: str) -> bool:
    return PLACEHOLDER.search(text) is not None


def plain_form(text: str) -> str:
    """The text at the same offsets, with ASCII for its lookalikes and no placeholders."""
    if not text.isascii():
        text = _LOOKALIKE.sub(lambda found: _LOOKALIKES[found[0]], text)
    if "\\" in text:
        text = _JSON_ESCAPE.sub(lambda found: "\n" * len(found[0]), text)
    if "_" in text:
        text = PLACEHOLDER.sub(lambda found: "\0" * len(found[0]), text)
    return text


def overwrite(text: str, replacements: Iterable[tuple[Match, str]]) -> str:
    """The text with each match, in order, replaced."""
    pieces: list[str] = []
    position = 0
    for match, replacement in replacements:
        pieces += text[position : match.start], replacement
        position = match.end
    return "".join([*pieces, text[position:]])
