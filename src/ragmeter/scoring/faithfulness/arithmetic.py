"""Whether one step of arithmetic on the evidence gives a quantity that it does not state."""

import re
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from ragmeter.scoring.faithfulness.source import Passage
from ragmeter.scoring.faithfulness.wording import Wording
from ragmeter.text.quantities import CLOCK, MONTH, YEAR, Quantity
from ragmeter.text.terms import terms

_UP = (
    "more extra increase increased increases grew grow grown growth rose rise risen up higher "
    "larger "
    "bigger longer heavier gained"
)
_DOWN = (
    "less fewer decrease decreased decreases fell fall fallen drop dropped declined down lower "
    "smaller shorter lighter cheaper reduced"
)
_APART = "difference differ changed save saves saving remain remaining left times twice"
_SUMMED = "total together combined sum altogether both comes would average"
_RISES = re.compile(
    rf"\b(?:{_UP.replace(' ', '|')})\b|증가|늘|올랐|상승|인상|비[싸쌉]|많|높|무[겁거]|깁니다", re.I
)
_FALLS = re.compile(
    rf"\b(?:{_DOWN.replace(' ', '|')})\b|감소|줄|내렸|하락|인하|저렴|(?<!비)[싸쌉]|적[습어다게]"
    r"|낮|가[볍벼]|짧",
    re.I,
)
_DIFFERS = re.compile(
    rf"\b(?:{_APART.replace(' ', '|')})\b|차이|차액|남[은습아]|절약|배[입예로가 ]", re.I
)
_ADDS = re.compile(
    rf"\b(?:{_SUMMED.replace(' ', '|')}|in all)\b|총|합[계치하쳐산]|모두|전체|평균", re.I
)
_BASELINE = re.compile(
    r"\b(?:than|compared (?:to|with)) (.*)|((?:\S+ )?\S+?) ?(?:보다|대비|에 비해)"
    r"|\bfrom (\D+?) to\b"
)
# The words of a calculation, which the contexts need not hold.
CALCULATION_TERMS = frozenset(
    terms(
        f"{_UP} {_DOWN} {_APART} {_SUMMED} went 증가 감소 늘었 줄었 상승 하락 차이 총 합계 합쳐서 "
        "대비 보다 저렴 비쌉니다"
    )
)
_QUARTER = re.compile(r"\bQ([1-4])\b|([1-4])분기")
_NOT_AMOUNTS = (CLOCK, MONTH, YEAR)
_MOST_OPERANDS = 10


class _Operand(NamedTuple):
    amount: Quantity
    # Its field's name, and the terms and dates around it.
    key: str = ""
    about: frozenset[str] = frozenset()
    date: tuple[float, ...] = ()
    is_asked: bool = False
    # The name of its table row.
    row: str = ""


def is_derived(
    quantity: Quantity, claim: Wording, asked: list[Quantity], passages: list[Passage]
) -> bool:
    """`asked` are the user's quantities. The claim's words must suggest the operation."""
    if quantity.kind in _NOT_AMOUNTS or not quantity.number > 0:
        return False
    found = [_Operand(each, is_asked=True) for each in asked[-3:]] + list(_operands(passages))
    operands = [
        each for each in found if each.amount.kind not in _NOT_AMOUNTS and each.amount.number > 0
    ]
    operands.sort(key=lambda each: not each.is_asked and each.amount.kind != quantity.kind)
    slack = max(quantity.slack, 0.5 if quantity.kind == "percent" else 1e-6)
    results = _results(quantity.kind, claim.text, operands[:_MOST_OPERANDS])
    return any(abs(result - quantity.number) <= slack for result in results)


def _operands(passages: list[Passage]) -> Iterator[_Operand]:
    for passage in passages:
        heading = passage.terms - passage.wording.terms
        for clause in passage.wording.clauses:
            about = frozenset(clause.terms | heading)
            years = [float(term[1:]) for term in about if re.fullmatch(r"#(?:19|20)\d\d", term)]
            months = [float(term[6:]) for term in about if re.fullmatch(r"#month\d+", term)]
            if passage.segment.key and (quarter := _QUARTER.search(passage.segment.key)):
                months = [3 * float(quarter[1] or quarter[2])]
            date = (max(years, default=0), max(months, default=0)) if years or months else ()
            for amount in clause.quantities:
                yield _Operand(
                    amount, passage.segment.key, about, date, row=passage.segment.heading
                )


def _results(kind: str, text: str, operands: list[_Operand]) -> Iterator[float]:
    direction = bool(_RISES.search(text)) - bool(_FALLS.search(text))
    compares, adds = direction or _DIFFERS.search(text), _ADDS.search(text)
    for pair in combinations(operands, 2):
        low, high = sorted(pair, key=lambda each: each.amount.number)
        small, large = low.amount.number, high.amount.number
        kinds, is_asked = {low.amount.kind, high.amount.kind}, low.is_asked or high.is_asked
        is_series = low.row == high.row and low.date != high.date and low.date and high.date
        is_alike = len(kinds) == 1 and (low.key == high.key or is_asked or is_series)
        if is_alike and compares and direction * _true_direction(text, low, high) >= 0:
            if kind == "percent":
                gap = 100 * (large - small)
                yield from [gap / small] * (direction >= 0) + [gap / large] * (direction <= 0)
            if kinds <= {kind, ""} or not kind:
                yield from (large - small, large / small)
        if is_alike and adds and (kinds <= {kind, ""} or not kind):
            yield from (large + small, (large + small) / 2)
        if kind != "percent" and kinds == {"percent", kind}:
            whole = small if high.amount.kind == "percent" else large
            yield from (
                small * large / 100 * sign + base
                for base, sign in ((0, 1), (whole, 1), (whole, -1))
            )
        elif (adds or is_asked) and kinds & {kind, ""} and (len(kinds) == 2 or kinds == {""}):
            yield small * large
    if adds:
        yield sum(each.amount.number for each in operands if each.amount.kind == kind)


def _true_direction(text: str, low: _Operand, high: _Operand) -> int:
    """1 if the claim speaks of the higher against the lower, -1 if the reverse, 0 if unclear."""
    if baseline := _BASELINE.search(text):
        named = Wording(baseline[1] or baseline[2] or baseline[3] or "").terms
        if lead := len(named & low.about) - len(named & high.about):
            return 1 if lead > 0 else -1
    if low.date and high.date:
        return (high.date > low.date) - (high.date < low.date)
    return 0
