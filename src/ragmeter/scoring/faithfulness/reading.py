"""The entailment model's reading of a claim against its evidence."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ragmeter.inference import Models
from ragmeter.scoring.faithfulness.alignment import Alignment
from ragmeter.scoring.faithfulness.evidence import with_records
from ragmeter.scoring.faithfulness.figures import check_figures, in_spelling_of
from ragmeter.scoring.faithfulness.source import Passage

_REFERS_BACK = re.compile(
    r"(?:it|its|they|their|this|these|that|those|he|she|his|her|such|otherwise|then)\b"
    r"|이 |이는|이를|그 |그는|그녀|해당|단,|다만|이때",
    re.IGNORECASE,
)
_POLITE_NO = re.compile("어렵습니다|어려워요")
_DIFFICULT = re.compile("어[렵려]|힘[들든듭]")
_SHORT_PREMISE = 250
# The model reads the claims that the screen doubts, and others while their bytes fit the budget.
_DOUBTFUL_RISK = 0.15
_BUDGET = 640
_MOST_READ = 100
# A claim this short, with so little of it in the evidence, may be a rewording that terms miss.
_REWORDED_TERMS = 8
_REWORDED_COVERAGE = 0.5
_REWORDED_POOL = 40
# A second passage joins the nearest if its cosine comes this close.
_NEAR_ENOUGH = 0.1


def is_readable(claim: Alignment) -> bool:
    """A quotation needs no model, and the model cannot do arithmetic."""
    return claim.is_foreign or not (claim.is_quoted or claim.figures.derived)


def choose_for_reading(claims: Sequence[Alignment], risks: NDArray[np.float64]) -> list[int]:
    """Which claims to read: all of a short answer's, and the riskiest of a long one's."""
    foreign = [at for at, claim in enumerate(claims) if claim.is_foreign]
    chosen: list[int] = []
    budget = _BUDGET
    for at in np.argsort(-risks, kind="stable").tolist():
        claim = claims[at]
        if claim.is_foreign or not is_readable(claim):
            continue
        texts = (claim.wording.text, *(each.segment.text for each in claim.evidence))
        cost = sum(len(text.encode(errors="replace")) for text in texts)
        if not chosen or cost <= budget or risks[at] >= _DOUBTFUL_RISK:
            chosen.append(at)
            budget -= cost
    return foreign + chosen[:_MOST_READ]


def read(claims: Sequence[Alignment], models: Models) -> NDArray[np.float64]:
    """For each claim, the probabilities of entailment and of contradiction."""
    _find_by_meaning([each for each in claims if _needs_meaning(each)], models)
    pairs = [(premise(claim), hypothesis(claim)) for claim in claims]
    predicted = models.entailment.predict(pairs)
    readings = predicted[:, [0, 2]].astype(np.float64)
    denials = [claim.statement.is_denial for claim in claims]
    readings[denials] = readings[denials, ::-1]
    return readings


def hypothesis(claim: Alignment) -> str:
    if claim.statement.in_full:
        return claim.statement.in_full
    text = claim.wording.text if claim.is_foreign else in_spelling_of(claim.wording, claim.evidence)
    # A Korean help desk says "is difficult" for "is not possible", which the model takes literally.
    if _POLITE_NO.search(text) and not any(
        _DIFFICULT.search(each.segment.text) for each in claim.evidence
    ):
        return _POLITE_NO.sub("불가능합니다", text)
    return text


def premise(claim: Alignment) -> str:
    """The evidence in the contexts' order, with its headings and what its pronouns refer to."""
    passages = {each.place: each for each in claim.evidence}
    first = claim.evidence[0]
    is_short = sum(len(each.segment.text) for each in claim.evidence) < _SHORT_PREMISE
    if is_short and first.place and _REFERS_BACK.match(first.segment.text):
        before = claim.source.passages[first.place - 1]
        if before.context_id == first.context_id:
            passages[before.place] = before
    # Where no shared word has picked out a field, the model reads all of a short record.
    if first.segment.key and (
        claim.is_foreign or (claim.novel and all(map(_is_name, claim.evidence)))
    ):
        passages |= {each.place: each for each in _short_record(first, claim.candidates)}
    parts, heading = [], ""
    for place in sorted(passages):
        segment = passages[place].segment
        if segment.heading not in ("", heading) and not _is_name(passages[place]):
            parts.append(segment.heading + ("," if segment.key else ":"))
        heading = segment.text.rstrip(": ") if segment.is_heading else segment.heading
        parts.append(segment.text + ("." if segment.text[-1].isalnum() else ""))
    return " ".join(parts)


def _is_name(passage: Passage) -> bool:
    """Whether it is the field that its record goes by."""
    segment = passage.segment
    return bool(segment.key) and segment.heading.endswith(segment.text.replace(":", "", 1))


def _short_record(field: Passage, candidates: list[Passage]) -> list[Passage]:
    fields = [each for each in candidates if each.segment.heading == field.segment.heading]
    return fields if sum(len(each.segment.text) for each in fields) < _SHORT_PREMISE else []


def _needs_meaning(claim: Alignment) -> bool:
    is_short = len(claim.content) <= _REWORDED_TERMS and not claim.statement.in_full
    # A cell that holds the claim's figure is its evidence, and other rows would only mislead.
    has_cell = claim.figures.stated and any(each.segment.key for each in claim.evidence)
    is_reworded = is_short and claim.coverage <= _REWORDED_COVERAGE and not has_cell
    return claim.is_foreign or is_reworded or not claim.evidence


def _pool(claim: Alignment) -> list[Passage]:
    source = claim.source
    if claim.is_foreign or len(source.passages) <= _REWORDED_POOL:
        return source.passages
    found = source.search(claim.wording.terms, source.conversation.terms, _REWORDED_POOL)
    return found or source.passages[:_REWORDED_POOL]


def _find_by_meaning(claims: list[Alignment], models: Models) -> None:
    """Chooses evidence with the multilingual embedder, where shared terms cannot."""
    if not claims:
        return
    pools = [_pool(claim) for claim in claims]
    distinct_pools = {id(pool): pool for pool in pools}
    asked = [claim.statement.in_full or claim.wording.text for claim in claims]
    texts = [_titled(passage) for pool in distinct_pools.values() for passage in pool]
    rows = {text: row for row, text in enumerate(dict.fromkeys(asked + texts))}
    vectors = models.embedding.embed(list(rows))
    matrices = {
        key: vectors[[rows[_titled(passage)] for passage in pool]]
        for key, pool in distinct_pools.items()
    }
    for claim, pool, text in zip(claims, pools, asked, strict=True):
        cosines = matrices[id(pool)] @ vectors[rows[text]]
        ranked = np.argsort(-cosines, kind="stable")[:4]
        near = [pool[at] for at in ranked[:2] if cosines[at] >= cosines[ranked[0]] - _NEAR_ENOUGH]
        # Numbers and names are the same in both languages, so terms still have a say.
        worded = [each for each in claim.evidence[:1] if each not in near]
        claim.evidence = near + worded
        if claim.is_foreign:
            nearest = [pool[at] for at in ranked]
            claim.candidates = with_records(nearest, claim.source)
            claim.figures = check_figures(claim.wording, set(), claim.source, nearest)


def _titled(passage: Passage) -> str:
    return f"{passage.segment.heading} {passage.segment.text}".strip()
