"""Streams the items of a JSON list, which may be larger than memory."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from ragmeter.errors import BadInput
from ragmeter.formats.cells import LENIENT_JSON
from ragmeter.formats.rows import MAX_ROW_CHARACTERS

CHUNK_CHARACTERS = 1 << 18
_FILLED = re.compile(r"\S")


class _Window:
    """The part of the file that is being read."""

    def __init__(self, head: str, file: TextIO, name: str) -> None:
        self.text, self.at = head, 0
        self._file, self._name, self._lines_before = file, name, 0

    def next_character(self) -> str:
        """Moves to the next one that is not a space. It is empty at the end of the file."""
        while not (found := _FILLED.search(self.text, self.at)):
            self.at = len(self.text)
            if not self._grow():
                return ""
        self.at = found.start()
        return found[0]

    def take_value(self) -> Any:
        while True:
            try:
                value, end = LENIENT_JSON.raw_decode(self.text, self.at)
            except json.JSONDecodeError as error:
                # Only more text tells a fault from the edge of the window.
                if len(self.text) - self.at > MAX_ROW_CHARACTERS or not self._grow():
                    raise self.fault(error.msg, error.pos) from None
            except (RecursionError, ValueError):
                raise self.fault("nested too deeply, or a number is too long") from None
            else:
                if end < len(self.text) or not self._grow():
                    self.at = end
                    return value

    def fault(self, cause: str, at: int | None = None) -> BadInput:
        line = self._lines_before + self.text.count("\n", 0, self.at if at is None else at) + 1
        return BadInput(f"{self._name}, line {line}: not JSON: {cause}")

    def _grow(self) -> bool:
        more = self._file.read(max(CHUNK_CHARACTERS, len(self.text) - self.at))
        if more:
            self._lines_before += self.text.count("\n", 0, self.at)
            self.text, self.at = self.text[self.at :] + more, 0
        return bool(more)


def list_items(head: str, file: TextIO, name: str) -> Iterator[Any]:
    """`head` was read from the file, and opens a list that has items. Raises BadInput."""
    window = _Window(head, file, name)
    window.next_character()
    while True:
        window.at += 1
        window.next_character()
        yield window.take_value()
        if (after := window.next_character()) != ",":
            break
    if after != "]":
        raise window.fault("expecting ',' or ']'" if after else "the list is cut short")
    window.at += 1
    if window.next_character():
        raise window.fault("there is more after the list")
