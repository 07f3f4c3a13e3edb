"""What the reader yields."""

from dataclasses import dataclass
from typing import Any

MAX_ROW_CHARACTERS = 16 << 20


@dataclass(slots=True)
class Row:
    fields: dict[str, Any]
    # The file and its line or row, for messages.
    place: str


@dataclass(slots=True)
class BadRow:
    place: str
    reason: str
