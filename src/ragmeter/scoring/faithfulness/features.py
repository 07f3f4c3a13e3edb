"""What can be seen of a claim's support without a model, as numbers.

They depend on the claim, the contexts, the question and the answer's length, and not on what the
other claims say: true claims around a false one must not hide it.
"""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ragmeter.scoring.faithfulness.alignment import Alignment
from ragmeter.scoring.faithfulness.edits import count_edits, count_opposites, negation_differs
from ragmeter.scoring.faithfulness.source import STEM_PREFIX
from ragmeter.scoring.faithfulness.vocabulary import ABSOLUTES, FRAMING, HEDGES
from ragmeter.scoring.faithfulness.wording import Wording
from ragmeter.text.korean import is_hangul
from ragmeter.text.terms import terms

# Each feature, with the way it may move the risk: up (1), down (-1) or either (0).
EXACT_FEATURES = {
    "words": 0,
    "evidence_words": 0,
    "source_has_fields": 0,
    "answer_length": 0,
    "is_korean": 0,
    "is_reply": 0,
    "is_fragment": 0,
    "figures_stated": 0,
    "figures_missing": 1,
    "figures_missing_loose": 1,
    "figures_conflicting": 1,
    "figures_from_user": 0,
    "figures_derived": 0,
}
OVERLAP_FEATURES = {
    "source_terms": 0,
    "figure_displacement": 1,
    "figure_clause_displacement": 1,
    "novel_weight": 1,
    "novel_terms": 1,
    "novel_share": 1,
    "unknown_terms": 1,
    "unknown_share": 1,
    "unknown_run": 1,
    "unknown_in_clause": 1,
    "unknown_names": 1,
    "best_coverage": -1,
    "evidence_coverage": -1,
    "uncovered_terms": 1,
    "clause_coverage": -1,
    "pair_coverage": -1,
    "evidence_used": 0,
    "evidence_count": 0,
    "evidence_fields": 0,
    "substitutions": 1,
    "borrowed_substitutions": 1,
    "inversions": 1,
    "negation_differs": 1,
    "is_negated": 0,
    "opposites": 1,
    "absolutes_added": 1,
    "hedges_added": 0,
    "fields_agreeing": 0,
    "fields_opposed": 1,
    "fields_unknown": 1,
    "fields_unbacked": 1,
    "wrong_days": 1,
}
MODEL_FEATURES = {"entailment": -1, "contradiction": 1}
FEATURES = EXACT_FEATURES | OVERLAP_FEATURES | MODEL_FEATURES

_NAME = re.compile(r"[a-z,] ([A-Z][A-Za-z]+)")
_NOTHING = Wording("")


def feature_rows(claims: Sequence[Alignment], free_terms: Mapping[str, int]) -> NDArray[np.float64]:
    """A row of FEATURES for each claim. The model's two are 0 until it has read the claim."""
    rows = [_describe(claim, free_terms) for claim in claims]
    return np.array(rows, dtype=np.float64).reshape(len(claims), len(FEATURES))


def novel_weight(claim: Alignment, free_terms: Mapping[str, int]) -> float:
    """The count of novel terms, less for those that writers often add without adding a fact."""
    return math.fsum([1 / (1 + free_terms.get(term, 0) / 4) for term in claim.novel])


def _describe(claim: Alignment, free_terms: Mapping[str, int]) -> list[float]:
    figures, fields, wording = claim.figures, claim.fields, claim.wording
    best = claim.evidence[0].wording if claim.evidence else _NOTHING
    words, sequence = wording.words, wording.sequence
    added = {*words} & (ABSOLUTES | HEDGES)
    if added:
        added = added.difference(*(each.wording.words for each in claim.evidence))
    return [
        len(words),
        sum([each.segment.text.count(" ") + 1 for each in claim.evidence]),
        claim.source.has_fields,
        claim.answer_words / 10,
        not wording.text.isascii() and any(map(is_hangul, wording.text)),
        claim.statement.is_reply,
        bool(claim.statement.in_full),
        figures.stated,
        len(figures.missing),
        figures.missing_loose,
        figures.conflicting,
        figures.from_user,
        figures.derived,
        len(claim.source.places) / 10,
        figures.displacement,
        figures.clause_displacement,
        novel_weight(claim, free_terms),
        *_novelty(claim, sequence),
        *_coverage(claim, sequence),
        *count_edits(sequence, best.sequence, claim.source),
        negation_differs(claim),
        wording.is_negated != claim.statement.is_denial,
        count_opposites(wording, best),
        len(added & ABSOLUTES),
        len(added & HEDGES),
        fields.agreeing,
        fields.opposed,
        fields.unknown,
        fields.unbacked,
        fields.wrong_days,
        *[0] * len(MODEL_FEATURES),
    ]


def _novelty(claim: Alignment, sequence: list[str]) -> list[float]:
    """Novel terms are not in the contexts; unknown ones are not in the question, nor like any."""
    source, wording, novel = claim.source, claim.wording, claim.novel
    if not novel:
        return [0] * 7
    unknown = {
        term
        for term in novel - source.conversation.terms
        if len(term) < STEM_PREFIX or term[:STEM_PREFIX] not in source.prefixes
    }
    run = longest = 0
    for term in sequence:
        if term in unknown:
            run += 1
            longest = max(longest, run)
        elif term not in FRAMING:
            run = 0
    names = _NAME.findall(wording.text)
    size = len(claim.content)
    return [
        len(novel),
        len(novel) / size,
        len(unknown),
        len(unknown) / size,
        longest,
        max([len(unknown & each.terms) / (len(each.terms) + 1) for each in wording.clauses]),
        len(unknown.intersection(terms(" ".join(names)))) if names else 0,
    ]


def _coverage(claim: Alignment, sequence: list[str]) -> list[float]:
    content, evidence = claim.content, claim.evidence
    if not evidence:
        return [0, 0, len(content), 0, 0, 0, 0, 0]
    best, nearby = evidence[0].terms, claim.candidates[:8] or evidence
    worst_clause = 1.0
    for clause in claim.wording.clauses:
        wanted = clause.terms & content
        if len(wanted) > 1:
            found = max([len(wanted & each.terms) for each in nearby])
            worst_clause = min(worst_clause, (found + 1) / (len(wanted) + 1))
    pairs = set(pairwise(sequence))
    unmatched = pairs.difference(*[pairwise(each.wording.sequence) for each in nearby[:4]])
    return [
        len(content & best) / max(len(content), 1),
        claim.coverage,
        len(content) - len(claim.covered),
        worst_clause,
        1 - len(unmatched) / len(pairs) if pairs else claim.coverage,
        len(claim.wording.terms & best) / max(len(best), 1),
        len(evidence),
        sum([bool(each.segment.key) for each in evidence]) / len(evidence),
    ]
