"""Exact checks of a claim's numbers, dates, units and identifiers."""

import math
import re
from dataclasses import dataclass, field
from itertools import chain, combinations

from ragmeter.scoring.faithfulness.source import Passage, Source
from ragmeter.scoring.faithfulness.wording import Wording
from ragmeter.text.quantities import CLOCK, MONTH, YEAR, Quantity, are_equal

_DIFFERENCE = re.compile(
    r"\b(?:by|more|less|fewer|extra|differen|increas|decreas|gr[eo]w|r[io]se|f[ae]ll|drop|sav|remain"
    r"|left|higher|lower|\w+er than|cheaper|longer|shorter|up\b|down\b|times|twice)"
    r"|차이|증가|감소|늘|줄|더 |덜 |올랐|내렸|남|보다|저렴|비[싸쌉]|상승|하락|배",
    re.IGNORECASE,
)
_TOTAL = re.compile(
    r"\b(?:total|together|combined|sum|altogether|in all|overall|both|comes? to|would|will|average)"
    r"|총|합[계치하쳐산]|모두|전체|평균",
    re.IGNORECASE,
)
_OPERANDS = 8
_NOT_AMOUNTS = (CLOCK, MONTH, YEAR)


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
    derived: list[Quantity] = field(default_factory=list)
    # By how many terms the best passage with a rival quantity fits better than any with this one.
    displacement: float = 0.0
    rival: Passage | None = None


def respelled(claim: Wording, source: Source) -> Wording:
    """The claim with "2 weeks" as the contexts' "14 days", so that neither check nor model errs."""
    text = claim.text
    for quantity in reversed(claim.quantities):
        if quantity.term in source.places or quantity.is_loose or math.isnan(quantity.number):
            continue
        nearby = source.search(claim.terms)
        text = _with_spelling(text, quantity, nearby)
    return claim if text == claim.text else Wording(text)


def in_spelling_of(claim: Wording, evidence: list[Passage]) -> str:
    text = claim.text
    for quantity in reversed(claim.quantities):
        if quantity.kind and not quantity.is_loose:
            text = _with_spelling(text, quantity, evidence)
    return text


def _with_spelling(text: str, quantity: Quantity, passages: list[Passage]) -> str:
    if quantity.kind in (MONTH, YEAR):
        return text
    for passage in passages:
        for stated in passage.wording.quantities:
            is_whole = stated.end > stated.start and stated.kind == quantity.kind
            if is_whole and are_equal(quantity, stated):
                spelling = passage.wording.text[stated.start : stated.end]
                return text[: quantity.start] + spelling + text[quantity.end :]
    return text


def check_figures(
    claim: Wording, topic: set[str], source: Source, candidates: list[Passage]
) -> Figures:
    figures = Figures()
    if not claim.quantities:
        return figures
    for clause in claim.clauses:
        for quantity in clause.quantities:
            if quantity.is_loose and (quantity.number <= 1 or quantity.kind):
                continue
            known = chain(
                *(source.quantities.get(key, ()) for key in (quantity.term, quantity.kind))
            )
            if _is_among(quantity, known) or any(_holds(each, quantity) for each in candidates):
                figures.stated += 1
                _check_place(figures, quantity, clause, claim.terms | topic, candidates)
            else:
                _check_unstated(figures, quantity, claim, source, candidates)
    return figures


def _is_among(quantity: Quantity, others: "chain[Quantity] | list[Quantity]") -> bool:
    return any(are_equal(quantity, other) for other in others)


def _holds(passage: Passage, quantity: Quantity) -> bool:
    if quantity.term in passage.terms and quantity.term not in passage.wording.terms:
        return True
    return _is_among(quantity, passage.wording.quantities)


def _has_rival(passage: Passage, quantity: Quantity, wording: Wording, own: set[str]) -> bool:
    """Whether `wording`, a part of the passage, has another quantity that could stand there."""
    is_cell = bool(passage.segment.key) and not math.isnan(quantity.number)
    return any(
        (
            other.kind == quantity.kind
            or (is_cell and quantity.kind != CLOCK and not (other.kind and quantity.kind))
        )
        and other.term not in own
        and not (other.is_loose and other.number <= 1)
        for other in wording.quantities
    )


def _check_unstated(
    figures: Figures, quantity: Quantity, claim: Wording, source: Source, candidates: list[Passage]
) -> None:
    if _is_derived(quantity, claim, source, candidates):
        figures.derived.append(quantity)
        return
    if _is_among(quantity, source.conversation.quantities):
        figures.from_user += 1
    elif quantity.is_loose:
        figures.missing_loose += 1
    else:
        figures.missing.append(quantity)
    for passage in candidates[:2]:
        if _has_rival(passage, quantity, passage.wording, claim.terms):
            figures.conflicting += 1
            figures.rival = figures.rival or passage
            return


def _check_place(
    figures: Figures,
    quantity: Quantity,
    clause: Wording,
    about: set[str],
    candidates: list[Passage],
) -> None:
    """A number may be in the contexts, yet belong to another year, plan or row."""
    near, about = clause.terms - {quantity.term}, about - {quantity.term}
    own_fit, rival_fit, rival = 0.0, 0.0, None
    for passage in candidates:
        if not passage.wording.quantities:
            continue
        heading = passage.terms - passage.wording.terms
        shared = len(about & passage.terms) / 2
        for part in passage.wording.clauses:
            fit = shared + (len(near & part.terms) + len(near & heading)) / 2
            if quantity.term in heading or _is_among(quantity, part.quantities):
                own_fit = max(own_fit, fit)
            elif fit > rival_fit and _has_rival(passage, quantity, part, clause.terms):
                rival_fit, rival = fit, passage
    if rival_fit - own_fit > figures.displacement:
        figures.displacement, figures.rival = rival_fit - own_fit, rival


def _is_derived(
    quantity: Quantity, claim: Wording, source: Source, candidates: list[Passage]
) -> bool:
    """Whether one step of the arithmetic that the claim's words suggest gives the quantity."""
    compares, adds = _DIFFERENCE.search(claim.text), _TOTAL.search(claim.text)
    asked = source.conversation.quantities[-3:]
    if quantity.kind in _NOT_AMOUNTS or not (compares or adds or asked):
        return False
    stated = chain.from_iterable(each.wording.quantities for each in candidates[:4])
    amounts = {
        each.term: each
        for each in chain(asked, stated)
        if each.kind not in _NOT_AMOUNTS and each.number > 0
    }
    operands = list(amounts.values())[:_OPERANDS]
    results: list[float] = []
    for one, other in combinations(operands, 2):
        low, high = sorted((one.number, other.number))
        if one.kind == other.kind and compares and quantity.kind == "percent":
            results += [100 * (high - low) / low, 100 * (high - low) / high, high - low]
        elif (
            one.kind == other.kind and quantity.kind in (one.kind, "") or not one.kind + other.kind
        ):
            results += [high - low, high / low] if compares else []
            results += [high + low, (high + low) / 2] if adds else []
        if quantity.kind != "percent" and "percent" in (one.kind, other.kind):
            share, whole = (one, other) if one.kind == "percent" else (other, one)
            part = whole.number * share.number / 100
            results += [part, whole.number - part, whole.number + part] * (
                whole.kind == quantity.kind
            )
        elif (adds or one in asked) and (one.kind != other.kind or not one.kind):
            results.append(high * low)
    if adds:
        results.append(sum(each.number for each in operands if each.kind == quantity.kind))
    slack = max(quantity.slack, 0.5 if quantity.kind == "percent" else 1e-6)
    return any(abs(result - quantity.number) <= slack for result in results)
