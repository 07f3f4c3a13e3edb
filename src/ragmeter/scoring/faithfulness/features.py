"""What can be seen of a claim's support without a model, as numbers.

A claim's features depend on the claim and the contexts, never on the answer's length or task.
"""

import re
from itertools import pairwise

from ragmeter.scoring.faithfulness.alignment import Alignment
from ragmeter.scoring.faithfulness.source import STEM_PREFIX
from ragmeter.scoring.faithfulness.vocabulary import ABSOLUTES, FRAMING, HEDGES, OPPOSITES
from ragmeter.scoring.faithfulness.wording import Wording
from ragmeter.text.terms import terms

# Each feature, with the way it may move the risk: up (1), down (-1) or either (0).
EXACT_FEATURES = {
    "words": 0,
    "is_fragment": 0,
    "figures_stated": 0,
    "figures_missing": 1,
    "figures_missing_loose": 1,
    "figures_conflicting": 1,
    "figures_from_user": 0,
    "figures_derived": 0,
}
OVERLAP_FEATURES = {
    "figure_displacement": 1,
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

_NAME = re.compile(r"(?<=[a-z,] )[A-Z][A-Za-z]+")
_NOTHING = Wording("")


def describe(claim: Alignment) -> list[float]:
    """The values of EXACT_FEATURES and OVERLAP_FEATURES, in order."""
    figures, fields, wording = claim.figures, claim.fields, claim.wording
    best = claim.evidence[0].wording if claim.evidence else _NOTHING
    return [
        len(wording.words),
        bool(claim.statement.in_full),
        figures.stated,
        len(figures.missing),
        figures.missing_loose,
        figures.conflicting,
        figures.from_user,
        len(figures.derived),
        figures.displacement,
        *_novelty(claim),
        *_coverage(claim),
        *_edits(claim, best),
        *_polarity(claim, best),
        fields.agreeing,
        fields.opposed,
        fields.unknown,
        fields.unbacked,
        fields.wrong_days,
    ]


def _novelty(claim: Alignment) -> list[float]:
    """Novel terms are not in the contexts; unknown ones are not in the question or near it either."""
    source, wording = claim.source, claim.wording
    novel = {term for term in claim.content if term not in source.places and term[0] != "#"}
    if not novel:
        return [0] * 7
    unknown = {
        term
        for term in novel - source.conversation.terms
        if len(term) < STEM_PREFIX or term[:STEM_PREFIX] not in source.prefixes
    }
    run = longest = 0
    for term in wording.sequence:
        if term not in FRAMING:
            run = run + 1 if term in unknown else 0
            longest = max(longest, run)
    names = terms(" ".join(_NAME.findall(wording.text))) if unknown else ()
    in_clause = max(
        (len(unknown & each.terms) / (len(each.terms) + 1) for each in wording.clauses), default=0
    )
    size = len(claim.content)
    return [
        len(novel),
        len(novel) / size,
        len(unknown),
        len(unknown) / size,
        longest,
        in_clause,
        len(unknown.intersection(names)),
    ]


def _coverage(claim: Alignment) -> list[float]:
    content, evidence = claim.content, claim.evidence
    if not evidence:
        return [0, 0, len(content), 0, 0, 0, 0, 0]
    best = evidence[0].terms
    worst_clause = 1.0
    for clause in claim.wording.clauses:
        wanted = clause.terms & content
        if len(wanted) > 1:
            found = max(len(wanted & each.terms) for each in claim.candidates or evidence)
            worst_clause = min(worst_clause, (found + 1) / (len(wanted) + 1))
    pairs = list(pairwise(claim.wording.sequence))
    return [
        len(content & best) / max(len(content), 1),
        claim.coverage,
        len(content) - len(claim.covered),
        worst_clause,
        sum(map(claim.source.pairs.__contains__, pairs)) / len(pairs) if pairs else claim.coverage,
        len(claim.wording.terms & best) / max(len(best), 1),
        len(evidence),
        sum(bool(each.segment.key) for each in evidence) / len(evidence),
    ]


def _edits(claim: Alignment, best: Wording) -> list[float]:
    """Signs that the claim is its evidence with a word replaced, or with two exchanged."""
    position = {term: at for at, term in enumerate(best.sequence)}
    substitutions = borrowed = inversions = 0
    last = -1
    gap: list[str] = []
    for term in (*claim.wording.sequence, None):
        at = len(best.sequence) if term is None else position.get(term)
        if at is None:
            gap += [term] if term and term not in FRAMING else []
            continue
        inversions += at < last
        replaced = best.sequence[last + 1 : at]
        if (
            0 < len(gap) <= 2
            and 0 < len(replaced) <= 2
            and claim.wording.terms.isdisjoint(replaced)
        ):
            substitutions += 1
            borrowed += all(each in claim.source.places for each in gap)
        last, gap = at, []
    return [substitutions, borrowed, inversions / max(len(claim.wording.sequence), 1)]


def _polarity(claim: Alignment, best: Wording) -> list[float]:
    wording = claim.wording
    is_negated = wording.is_negated != claim.statement.is_denial
    # A long passage may negate something else: the clause that shares the most decides.
    differs = 0.0
    if is_negated or best.is_negated:
        for clause in wording.clauses:
            match = max(best.clauses, key=lambda each: len(each.terms & clause.terms), default=best)
            if (clause.is_negated != claim.statement.is_denial) != match.is_negated:
                differs = max(differs, len(match.terms & clause.terms) / (len(clause.terms) + 1))
    said = set(wording.words)
    added = said.difference(*(each.wording.words for each in claim.evidence))
    dropped = set(best.words) - said
    return [
        differs,
        is_negated,
        sum(not OPPOSITES[word].isdisjoint(dropped) for word in added & OPPOSITES.keys()),
        len(added & ABSOLUTES),
        len(added & HEDGES),
    ]
