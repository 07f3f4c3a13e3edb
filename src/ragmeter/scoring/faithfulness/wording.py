"""One statement, analysed once for every check that compares it with another."""

import re
from functools import cached_property
from itertools import chain

from ragmeter.text.quantities import Quantity, find_quantities, may_hold_quantity
from ragmeter.text.terms import terms, word_terms, words

_CLAUSE_BREAK = re.compile(
    r"[,;(](?!\d)|\s(?:and|but|while|whereas|which|because|although|so|as well as|[-–—])\s"
    r"|(?<=[고며])\s|(?<=지만|는데|으나)\s|[，；]"
)
_NEGATION = re.compile(
    r"\b(?:not(?! only| just)|no|never|cannot|none|neither|nor|without|unable|unavailable|non"
    r"|lack(?:s|ed|ing)?|prohibited|forbidden|excluded?s?|ineligible)\b|n't\b"
    r"|않|없|못[하한할합해했함 ]|아니|아닙|아닌|(?<![가-힣])안 ?[되돼됩된하해합]|(?<![가-힣])안 |불가"
    r"|금지|제외|마세요|마십시오|말아|[不没無无]",
    re.IGNORECASE,
)


def negation_at(text: str) -> int:
    """Where the first negation starts, or -1."""
    found = _NEGATION.search(text)
    return found.start() if found else -1


class Wording:
    def __init__(self, text: str) -> None:
        self.text = text
        self.words = words(text)
        self.quantities: list[Quantity] = (
            find_quantities(text) if may_hold_quantity(text, self.words) else []
        )
        # The content terms in order, with each quantity as one term that starts with "#".
        self.sequence: list[str] = []
        position = 0
        for quantity in self.quantities:
            self.sequence += terms(text[position : quantity.start])
            self.sequence.append(quantity.term)
            position = quantity.end
        rest = words(text[position:]) if position else self.words
        self.sequence += chain.from_iterable(map(word_terms, rest))
        self.terms = set(self.sequence)

    @cached_property
    def clauses(self) -> list["Wording"]:
        parts = _CLAUSE_BREAK.split(self.text)
        return [self] if len(parts) == 1 else [Wording(part) for part in parts if part]

    @cached_property
    def is_negated(self) -> bool:
        return negation_at(self.text) >= 0
