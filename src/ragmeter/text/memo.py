"""A cache of per-word results that is read at the speed of a dict."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
_MOST_WORDS = 1 << 17
_LONGEST_WORD = 40


class WordMemo(dict[str, T]):
    def __init__(self, compute: Callable[[str], T]) -> None:
        self._compute = compute

    def __missing__(self, word: str) -> T:
        value = self._compute(word)
        if len(word) <= _LONGEST_WORD:
            if len(self) >= _MOST_WORDS:
                self.clear()
            self[word] = value
        return value
