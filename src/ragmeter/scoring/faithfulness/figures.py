"""Exact checks of a claim's numbers, dates, units and identifiers."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import itemgetter

from ragmeter.scoring.faithfulness.arithmetic import is_derived
from ragmeter.scoring.faithfulness.source import Passage, Source
from ragmeter.scoring.faithfulness.wording import Clause, Wording
from ragmeter.text.quantities import CLOCK, MONTH, YEAR, Quantity, are_equal
from ragmeter.text.terms import terms, words
from ragmeter.text.units import CARDINALS

_THRESHOLD = re.compile(
    r"\b(?:than|over|under|above|below|within|least|most|up to|after|before|exceed\w*|m..imum)\b"
    r"|이상|이하|초과|미만|이내|까지|넘|최[대소]",
    re.IGNORECASE,
)
_COUNTED = re.compile(r" [a-z]{3,}s\b|[개권명장회곳대]")
# After these, "a year" is a length of time, and not a rate as in "twice a year".
_BEFORE_PERIOD = ("within ", "after ", "for ", "of ", "to ", "than ", "takes ", "lasts ")


@dataclass(slots=True)
class Figures:
    """How a claim's quantities stand to the contexts."""

    stated: int = 0
    # Nowhere in the contexts or the conversation.
    missing: list[Quantity] = field(default_factory=list)
    missing_loose: int = 0
    # Not in the contexts, while the evidence gives another of the same kind.
    conflicting: int = 0
    from_user: int = 0
    derived: int = 0
    # By how many terms a passage, or a clause, with a rival quantity fits better than this one's.
    displacement: float = 0.0
    clause_displacement: float = 0.0
    rival: Passage | None = None


def in_spelling_of(claim: Wording, passages: list[Passage]) -> str:
    """The claim with "2 weeks" as the passages' "14 days", so that the model sees them agree."""
    text = claim.text
    for quantity in reversed(claim.quantities):
        is_rate = quantity.is_loose and not text.endswith(_BEFORE_PERIOD, 0, quantity.start)
        is_spelled = text[quantity.start : quantity.end].lower() in CARDINALS
        if quantity.kind in (MONTH, YEAR) or (is_rate if quantity.kind else not is_spelled):
            continue
        # "95 °F" stays as it is beside a passage that has both "35 °C" and "95 °F".
        spellings = [
            (stated.term != quantity.term, passage.wording.text[stated.start : stated.end])
            for passage in passages
            for stated in passage.wording.quantities
            if stated.kind == quantity.kind
            and are_equal(quantity, stated)
            and (stated.kind or not stated.is_loose)
        ]
        if spellings:
            _, spelling = min(spellings, key=itemgetter(0))
            text = text[: quantity.start] + spelling + text[quantity.end :]
    return text


def equivalent_terms(claim: Wording, source: Source) -> dict[str, str]:
    """For each quantity that the contexts give in another unit or more exactly, their term."""
    return {
        quantity.term: stated.term
        for quantity in claim.quantities
        if quantity.kind and quantity.term not in source.places
        for stated in source.quantities.get(quantity.kind, ())
        if are_equal(quantity, stated)
    }


def check_figures(
    claim: Wording, topic: set[str], source: Source, candidates: list[Passage]
) -> Figures:
    figures = Figures()
    if not claim.quantities:
        return figures
    numbered = [each for each in candidates if each.wording.quantities]
    for clause in claim.clauses:
        for quantity in clause.quantities:
            if _is_stated(quantity, source, candidates) and not _is_miscounted(quantity, numbered):
                figures.stated += 1
                # A bare number that recurs is part of a name, as in "Depot 3".
                is_name = not quantity.kind and len(source.places.get(quantity.term, ())) > 1
                if not quantity.is_loose and (source.has_fields or not is_name):
                    _check_place(figures, quantity, clause, claim.terms | topic, numbered)
            elif not (quantity.is_loose and (quantity.number <= 1 or quantity.kind)):
                _check_unstated(figures, quantity, claim, source, candidates)
    return figures


def _is_among(quantity: Quantity, others: Iterable[Quantity]) -> bool:
    return any(are_equal(quantity, other) for other in others)


def _is_stated(quantity: Quantity, source: Source, candidates: list[Passage]) -> bool:
    return any(_is_among(quantity, each.wording.quantities) for each in candidates) or any(
        _is_among(quantity, source.quantities.get(key, ()))
        for key in (quantity.term, quantity.kind)
    )


def _is_miscounted(quantity: Quantity, passages: list[Passage]) -> bool:
    """Whether "8 days" has its number from "8 books for 21 days"."""
    if not quantity.kind or quantity.is_loose or not passages:
        return False
    best = passages[0].wording
    counts = [each for each in best.quantities if not each.kind and each.term == quantity.term]
    if not (counts and _COUNTED.match(best.text, counts[0].end)):
        return False
    measures = [each for passage in passages for each in passage.wording.quantities if each.kind]
    has_rival = any(each.kind == quantity.kind for each in best.quantities)
    return has_rival and not _is_among(quantity, measures)


def _has_rival(quantity: Quantity, others: list[Quantity], passage: Passage, own: set[str]) -> bool:
    """Whether the passage has another quantity that could stand in this one's place."""
    # A field's number has its unit in the key, if anywhere.
    is_amount = not math.isnan(quantity.number) and quantity.kind not in (CLOCK, YEAR)
    kinds = (quantity.kind, "") if passage.segment.key and is_amount else (quantity.kind,)
    return any(
        other.kind in kinds
        and (other.term not in own or other.term == quantity.term)
        and not (other.is_loose and other.number <= 1)
        for other in others
    )


def _check_unstated(
    figures: Figures, quantity: Quantity, claim: Wording, source: Source, candidates: list[Passage]
) -> None:
    asked = source.conversation.quantities
    if _is_among(quantity, asked):
        figures.from_user += 1
        # The user's own 45 days may be set against a limit of 30, which is no conflict.
        if any(_THRESHOLD.search(each.segment.text) for each in candidates[:1]):
            return
    elif is_derived(
        quantity, claim, asked, _operand_sources(claim, candidates or source.passages[:1])
    ):
        figures.derived += 1
        return
    elif quantity.is_loose and not any(_replaces(quantity, claim, each) for each in candidates[:1]):
        figures.missing_loose += 1
    else:
        figures.missing.append(quantity)
    for passage in candidates[:2]:
        if _has_rival(quantity, passage.wording.quantities, passage, claim.terms):
            figures.conflicting += 1
            figures.rival = figures.rival or passage
            return


def _replaces(quantity: Quantity, claim: Wording, passage: Passage) -> bool:
    """Whether "under six" stands where the passage has "under 4", and so is meant as a number."""
    if claim.text[quantity.start].isdigit():
        return False
    before, after = _neighbours(quantity, claim)
    for other in passage.wording.quantities:
        if other.kind == quantity.kind and other.term not in claim.terms and other.number > 1:
            other_before, other_after = _neighbours(other, passage.wording)
            if after == other_after and (before == other_before or terms(after)):
                return True
    return False


def _neighbours(quantity: Quantity, wording: Wording) -> tuple[str, str]:
    before, after = words(wording.text[: quantity.start]), words(wording.text[quantity.end :])
    return "".join(before[-1:]), "".join(after[:1])


def _operand_sources(claim: Wording, candidates: list[Passage]) -> list[Passage]:
    """The best sentences, and the fields of the rows that the claim names."""
    return [
        passage
        for rank, passage in enumerate(candidates)
        if (len(claim.terms & passage.terms) > 0 if passage.segment.key else rank < 3)
    ]


def _check_place(
    figures: Figures, quantity: Quantity, clause: Clause, about: set[str], passages: list[Passage]
) -> None:
    """A number may be in the contexts, yet belong to another year, plan or row."""
    near, about = clause.terms - {quantity.term}, about - {quantity.term}
    own_fit = own_clause_fit = rival_fit = rival_clause_fit = 0.0
    rival = None
    for passage in passages:
        heading = passage.terms - passage.wording.terms
        shared = len(about & passage.terms) / 2
        fit = shared + len(near & passage.terms) / 2
        is_holder = quantity.term in heading or _is_among(quantity, passage.wording.quantities)
        if is_holder:
            own_fit = max(own_fit, fit)
        elif fit > rival_fit and _has_rival(
            quantity, passage.wording.quantities, passage, clause.terms
        ):
            rival_fit, rival = fit, passage
        for part in passage.wording.clauses if is_holder else ():
            clause_fit = shared + len(near & part.terms)
            if quantity.term in heading or _is_among(quantity, part.quantities):
                own_clause_fit = max(own_clause_fit, clause_fit)
            elif _has_rival(quantity, part.quantities, passage, clause.terms):
                rival_clause_fit = max(rival_clause_fit, clause_fit)
    figures.clause_displacement = max(
        figures.clause_displacement, rival_clause_fit - own_clause_fit
    )
    if rival_fit - own_fit > figures.displacement:
        figures.displacement, figures.rival = rival_fit - own_fit, rival
