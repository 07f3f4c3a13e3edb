"""Signs that a claim is its evidence with a small change: the contradictions that overlap hides."""

from ragmeter.scoring.faithfulness.alignment import Alignment
from ragmeter.scoring.faithfulness.source import Source
from ragmeter.scoring.faithfulness.vocabulary import FRAMING, OPPOSITES
from ragmeter.scoring.faithfulness.wording import Wording, negation_at
from ragmeter.text.korean import is_hangul

_LONGEST_SUBSTITUTION = 2


def count_edits(claim: list[str], evidence: list[str], source: Source) -> tuple[int, int, float]:
    """Terms replaced, those replaced from elsewhere in the contexts, and the share out of order."""
    position = {term: at for at, term in enumerate(evidence)}
    substitutions = borrowed = inversions = 0
    last = -1
    gap: list[str] = []
    position[""] = len(evidence)
    for term in (*claim, ""):
        at = position.get(term)
        if at is None:
            if term not in FRAMING:
                gap.append(term)
            continue
        inversions += at < last
        if gap:
            is_short = max(len(gap), at - last - 1) <= _LONGEST_SUBSTITUTION
            if is_short and at > last + 1 and set(evidence[last + 1 : at]).isdisjoint(claim):
                substitutions += 1
                borrowed += all(each in source.places for each in gap)
            gap = []
        last = at
    return substitutions, borrowed, inversions / max(len(claim), 1)


def negation_differs(claim: Alignment) -> float:
    """How alike a clause of the claim and one of its evidence are, if only one is negated."""
    stated = [
        (each.terms - each.wording.terms, each.wording, negation_at(each.segment.heading) >= 0)
        for each in claim.evidence
    ]
    is_denial = claim.statement.is_denial
    negations = (wording.is_negated or is_headed for _, wording, is_headed in stated)
    if not stated or not (is_denial or claim.wording.is_negated or any(negations)):
        return 0.0
    likeness = 0.0
    for clause in claim.wording.clauses:
        is_negated = clause.is_negated != is_denial
        shared, agrees = max(
            (
                len(clause.terms & (part.terms | heading)),
                (part.is_negated or is_headed) == is_negated,
            )
            for heading, wording, is_headed in stated
            for part in wording.clauses
        )
        if not agrees:
            likeness = max(likeness, shared / (len(clause.terms) + 1))
    return likeness


def count_opposites(claim: Wording, evidence: Wording) -> int:
    """Words such as "before" that stand where the evidence has their opposite."""
    said = _keys(claim)
    if claim.is_negated != evidence.is_negated or OPPOSITES.keys().isdisjoint(said):
        return 0
    stated = _keys(evidence)
    if all(OPPOSITES[word].isdisjoint(stated) for word in OPPOSITES.keys() & said):
        return 0
    slots = [
        (word, {(-1, before), (1, after)})
        for before, word, after in zip(["", *stated], stated, [*stated[1:], ""], strict=False)
        if word in OPPOSITES and stated.count(word) > said.count(word)
    ]
    return sum(
        word in OPPOSITES[replaced] and not around.isdisjoint(((-1, before), (1, after)))
        for before, word, after in zip(["^", *said], said, [*said[1:], "$"], strict=False)
        for replaced, around in slots
        if said.count(word) > stated.count(word)
    )


def _keys(wording: Wording) -> list[str]:
    if wording.text.isascii():
        return wording.words
    return [word[:2] if is_hangul(word[0]) else word for word in wording.words]
