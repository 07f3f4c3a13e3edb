"""One statement, analysed once for every check that compares it with another."""

import re
from itertools import chain, filterfalse
from typing import NamedTuple

from ragmeter.text.korean import without_honorifics
from ragmeter.text.memo import WordMemo
from ragmeter.text.quantities import Quantity, find_quantities
from ragmeter.text.terms import word_terms, words

_BREAK, _NOT = "|", "!"
_MARKS = frozenset((_BREAK, _NOT))
_OPENS_CLAUSE = re.compile(r"\(|(?:and|but|while|whereas|which|because|although|so|[-–—])$")
_ENDS_CLAUSE = re.compile(r"[,;)]$|[고며]$|(?:지만|는데|으나)$")
# All that tells check-in from check-out.
_PARTICLE = re.compile(r"(?<=[a-z])-(?:in|out|up|off)\b(?!-)")
_NEGATION = re.compile(
    r"\b(?:not|no|never|cannot|none|neither|nor|without|unable|unavailable|non|lack(?:s|ed|ing)?"
    r"|prohibited|forbidden|excluded?s?|ineligible)\b(?! only| just)|n't\b|\brather than\b"
    r"|않|없|못(?![가-힣])|못[하한할합해했함]|아니|아닙|아닌|(?<![가-힣])안(?:[되돼됩된하해합]|(?![가-힣]))|불가"
    r"|어렵습|어려워요|금지|제외|마세요|마십시오|말아|[不没無无]",
    re.IGNORECASE,
)
_MARKED_WORD = re.compile(f"{_OPENS_CLAUSE.pattern}|{_NEGATION.pattern}", re.IGNORECASE)


def negation_at(text: str) -> int:
    """Where the first negation starts, or -1."""
    found = _NEGATION.search(text)
    return found.start() if found else -1


def _read_token(token: str) -> tuple[str, ...]:
    """The terms between two spaces, with marks for a negation and a clause's edge."""
    ends_clause = token[-1] == ","
    word = token[:-1] if ends_clause else token.rstrip(".")
    if word.isascii() and word.isalpha() and not _MARKED_WORD.match(word):
        return word_terms(word.lower()) + (_BREAK,) * ends_clause
    # "won't" would give the term of the currency.
    token = token.replace("won't", "not") if token.isascii() else without_honorifics(token)
    return (
        *[_BREAK] * bool(_OPENS_CLAUSE.match(token)),
        *[_NOT] * (negation_at(token) >= 0),
        *chain.from_iterable(map(word_terms, words(token))),
        *_PARTICLE.findall(token.lower()),
        *[_BREAK] * bool(_ENDS_CLAUSE.search(token[-2:])),
    )


_marked_terms = WordMemo(_read_token).__getitem__
_token_words = WordMemo(words).__getitem__


class Clause(NamedTuple):
    terms: set[str]
    quantities: list[Quantity]
    is_negated: bool


class Wording:
    __slots__ = ("_clauses", "_marked", "_words", "is_negated", "quantities", "terms", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        self.quantities = find_quantities(text)
        marked: list[str] = []
        position = 0
        for quantity in self.quantities:
            marked += chain.from_iterable(
                map(_marked_terms, text[position : quantity.start].split())
            )
            marked.append(quantity.term)
            position = quantity.end
        marked += chain.from_iterable(map(_marked_terms, text[position:].split()))
        self._marked = marked
        # The content terms. Each quantity is one term, which starts with "#".
        self.terms = set(marked)
        self.is_negated = _NOT in self.terms
        self.terms -= _MARKS
        self._clauses: list[Clause] = []
        self._words: list[str] = []

    @property
    def words(self) -> list[str]:
        if not self._words:
            self._words = list(chain.from_iterable(map(_token_words, self.text.split())))
        return self._words

    @property
    def sequence(self) -> list[str]:
        """The terms in order."""
        return list(filterfalse(_MARKS.__contains__, self._marked))

    @property
    def clauses(self) -> list[Clause]:
        """At least one."""
        if not self._clauses:
            self._clauses = self._split() or [Clause(self.terms, self.quantities, self.is_negated)]
        return self._clauses

    def _split(self) -> list[Clause]:
        if _BREAK not in self._marked:
            return []
        clauses = []
        marked = [*self._marked, _BREAK]
        start = taken = 0
        while start < len(marked):
            end = marked.index(_BREAK, start)
            if part := marked[start:end]:
                count = sum(term[0] == "#" for term in part) if taken < len(self.quantities) else 0
                quantities = self.quantities[taken : taken + count]
                clauses.append(Clause(set(part) - _MARKS, quantities, _NOT in part))
                taken += count
            start = end + 1
        return clauses
