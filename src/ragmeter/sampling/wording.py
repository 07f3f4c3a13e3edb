"""The details that make two similar questions different ones: numbers, names and what is asked."""

import re
import unicodedata
from dataclasses import dataclass
from difflib import SequenceMatcher

from ragmeter.text.korean import is_hangul, korean_stem
from ragmeter.text.terms import STOP_WORDS, word_terms, words

# Where one word replaces another, it is a synonym only if the model can hardly tell them apart.
# This catches the names that have no capital: all Korean ones, and those typed in a hurry.
SYNONYM_SIMILARITY = 0.95

_SPELLED = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NUMBER_WORDS = {word: str(number) for number, word in enumerate(_SPELLED, 2)}
_ASKS = {
    **dict.fromkeys(("when", "언제"), "time"),
    **dict.fromkeys(("where", "어디", "어디서"), "place"),
    **dict.fromkeys(("who", "whom", "whose", "누구", "누가"), "person"),
    **dict.fromkeys(("why", "왜"), "cause"),
}
_OPPOSITES = (
    *({"on", "off"}, {"before", "after"}, {"up", "down"}),
    *({"over", "under"}, {"above", "below"}, {"in", "out"}),
)
_CASED_WORD = re.compile(r"(^\W*|[.!?\n]\W{0,8})?([A-Za-zÀ-ɏ]+)")
_HANGUL = re.compile("[가-힣]")


@dataclass(frozen=True, slots=True)
class Wording:
    numbers: frozenset[str]
    names: frozenset[str]
    # The stems of the content words, and the stop words apart.
    stems: frozenset[str]
    fillers: frozenset[str]
    asks: frozenset[str]


def read_wording(text: str) -> Wording:
    numbers, stems, fillers, asks = (set[str]() for _ in range(4))
    for word in words(text):
        stem = _stem(word)
        if word[0].isdigit() or word in _NUMBER_WORDS:
            numbers.add(_NUMBER_WORDS.get(word, stem))
        elif ask := _ASKS.get(word) or _ASKS.get(stem):
            asks.add(ask)
        else:
            (fillers if stem in STOP_WORDS else stems).add(stem)
    names = {_stem(name.lower()) for name in _names(text)}
    return Wording(*map(frozenset, (numbers, names, stems, fillers, asks)))


def same_details(first: Wording, second: Wording, model_similarity: float) -> bool:
    """Whether two questions that are close in meaning also ask about the same thing."""
    if first.numbers != second.numbers:
        return False
    if first.asks and second.asks and first.asks.isdisjoint(second.asks):
        return False
    unshared = first.fillers ^ second.fillers
    if any(pair <= unshared and len(pair & first.fillers) == 1 for pair in _OPPOSITES):
        return False
    for one, other in ((first, second), (second, first)):
        if one.names - other.stems - other.fillers - other.names:
            return False
    removed, added = first.stems - second.stems, second.stems - first.stems
    if len(removed) == len(added) == 1:
        return model_similarity >= SYNONYM_SIMILARITY or is_misspelling(*removed, *added)
    return True


def is_misspelling(first: str, second: str) -> bool:
    return (
        first[0] == second[0]
        and abs(len(first) - len(second)) < 2
        and SequenceMatcher(None, first, second).ratio() >= 0.8
    )


def _stem(word: str) -> str:
    if is_hangul(word[0]):
        return korean_stem(word)
    stems = word_terms(word)
    return stems[0] if len(stems) == 1 else word


def _names(text: str) -> list[str]:
    found = _CASED_WORD.findall(unicodedata.normalize("NFKC", text))
    if _HANGUL.search(text):
        return [word for _, word in found]
    if not any(word.islower() for _, word in found):  # Shouting, or A Title.
        return []
    return [
        word for opening, word in found[1:] if not opening and not word.islower() and word != "I"
    ]
