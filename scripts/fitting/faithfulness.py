"""Fits the shipped faithfulness parameters, and for the benchmark a set without each fold."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from sklearn.metrics import log_loss

from benchmarks import faithfulness_data as data
from benchmarks.faithfulness_data import Labelled
from benchmarks.faithfulness_help_desk import FITTED, has_wrong_verdict, help_desk
from ragmeter.inference import Models
from ragmeter.scoring.faithfulness.alignment import Alignment, align
from ragmeter.scoring.faithfulness.combiner import PARAMETERS, Combiner, Floats, pooled, prior_shift
from ragmeter.scoring.faithfulness.features import (
    EXACT_FEATURES,
    FEATURES,
    MODEL_FEATURES,
    OVERLAP_FEATURES,
    feature_rows,
    novel_weight,
)
from ragmeter.scoring.faithfulness.reading import choose_for_reading, is_readable, read
from ragmeter.scoring.faithfulness.scorer import settled
from scripts.fitting.network import fit_network

# What a supported and an unsupported claim of each set weigh. Two in three of KLUE's pairs are
# unsupported, which no RAG application is; the joined answers repeat their true claims.
WEIGHTS = {
    "ragtruth": (1.0, 1.0),
    "ragtruth_hard": (1.0, 1.0),
    "summedits": (0.3, 0.3),
    "klue": (0.4, 0.14),
    "klue_answers": (0.15, 0.18),
    "support": (2.0, 0.8),
    "support_answers": (0.4, 0.6),
    "help_desk": (0.3, 0.25),
    "stray": (0.05, 0.3),
}
_LEAST_SUBJECTS = 2
_DECAYS = np.arange(1, 10) / 10


@dataclass
class Example:
    answer: Labelled
    claim: Alignment
    # None where the answer's label does not say which of its claims is at fault.
    is_unsupported: bool | None
    source: str
    shift: float


def fit(models: Models) -> None:
    sets = {name: data.public(name) for name in ("ragtruth", "ragtruth_hard", "summedits")}
    sets["klue"] = data.klue()
    sets["support"] = [each for pair in data.LANGUAGE_PAIRS for each in data.support_claims(*pair)]
    sets["klue_answers"] = data.klue_answers(2) + data.klue_answers(4)
    sets["support_answers"] = [
        each
        for pair in data.LANGUAGE_PAIRS
        for sentences in (2, 3, 4, 6)
        for each in data.support_answers(*pair, sentences)
    ]
    # A wrong opening "Yes." is no fault of the claim after it, and has a check of its own.
    sets["help_desk"] = [each for each in help_desk(FITTED) if not has_wrong_verdict(each)]
    sets["stray"] = data.with_stray_sentence()
    examples = [each for name, answers in sets.items() for each in _examples(name, answers)]
    rows = _rows([each.claim for each in examples], models)
    PARAMETERS.write_bytes(_fit(examples, rows).to_json())
    for fold in range(data.FOLDS):
        kept = [at for at, each in enumerate(examples) if each.answer.fold != fold]
        combiner = _fit([examples[at] for at in kept], rows[kept])
        data.fold_parameters(fold).write_bytes(combiner.to_json())


def _examples(source: str, answers: list[Labelled]) -> list[Example]:
    aligned = [(each, align(each.interaction)) for each in answers]
    scored = [(answer, claims) for answer, claims in aligned if isinstance(claims, list)]
    cleared = {
        (answer.group, claim.statement.text)
        for answer, claims in scored
        for claim in claims
        if answer.faithful
    }
    examples = []
    for answer, claims in scored:
        labels = _labels(answer, claims, cleared)
        shift = prior_shift(len(claims))
        examples += [
            Example(answer, *each, source, shift) for each in zip(claims, labels, strict=True)
        ]
    return examples


def _labels(
    answer: Labelled, claims: list[Alignment], cleared: set[tuple[str, str]]
) -> list[bool | None]:
    if answer.faithful or len(claims) == 1:
        return [not answer.faithful] * len(claims)
    statements = [claim.statement for claim in claims]
    if spans := answer.row.get("unsupported_spans"):
        return [
            any(min(end, each.end) - max(start, each.start) > 1 for start, end in spans)
            for each in statements
        ]
    # An edited summary: the sentence that no faithful version of it has is the one at fault.
    suspects = [(answer.group, each.text) not in cleared for each in statements]
    return [is_suspect and (sum(suspects) == 1 or None) for is_suspect in suspects]


def _rows(claims: list[Alignment], models: Models) -> Floats:
    """The features as the scorer would see them; the readings of a claim it never reads are 0."""
    rows = feature_rows(claims, {})
    readable = [at for at, claim in enumerate(claims) if is_readable(claim)]
    readings = read([claims[at] for at in readable], models)
    foreign = [at for at, claim in enumerate(claims) if claim.is_foreign]
    rows[foreign] = feature_rows([claims[at] for at in foreign], {})
    rows[readable, -2:] = readings
    return rows


def _fit(examples: list[Example], rows: Floats) -> Combiner:
    rows = rows.copy()
    free_terms, rows[:, list(FEATURES).index("novel_weight")] = _free_terms(examples)
    shifts = np.array([each.shift for each in examples])
    labels = np.array([bool(each.is_unsupported) for each in examples])
    weights = np.array([WEIGHTS[each.source][bool(each.is_unsupported)] for each in examples])
    known = np.array(
        [each.is_unsupported is not None and not each.claim.is_quoted for each in examples]
    )
    foreign = np.array([each.claim.is_foreign for each in examples])
    was_read = rows[:, -2:].any(axis=1)
    screen, full, across = (
        fit_network(rows[used], shifts[used], labels[used], weights[used], list(names))
        for used, names in (
            (known & ~foreign, EXACT_FEATURES | OVERLAP_FEATURES),
            (known & ~foreign & was_read, FEATURES),
            (known & was_read, EXACT_FEATURES | MODEL_FEATURES),
        )
    )
    decays = _decays(examples, screen.risks(rows, shifts), full.risks(rows, shifts))
    return Combiner(screen, full, across, *decays, free_terms)


def _free_terms(examples: list[Example]) -> tuple[dict[str, int], list[float]]:
    """The terms' counts, and each example's novel weight as if its own group had not been seen."""
    used: dict[str, set[str]] = defaultdict(set)
    for each in examples:
        if each.is_unsupported is False and not each.claim.is_foreign:
            used[each.answer.group] |= each.claim.novel
    counts = Counter(term for terms in used.values() for term in terms)
    weights = []
    for each in examples:
        others = {
            term: counts[term] - (term in used[each.answer.group]) for term in each.claim.novel
        }
        common = {term: count for term, count in others.items() if count >= _LEAST_SUBJECTS}
        weights.append(novel_weight(each.claim, common))
    return {
        term: counts[term] for term in sorted(counts) if counts[term] >= _LEAST_SUBJECTS
    }, weights


def _decays(examples: list[Example], screen: Floats, full: Floats) -> tuple[float, float]:
    """For each tier, the pooling under which RAGTruth's labels are likeliest."""
    labels, screen_risks, full_risks = [], [], []
    for _, group in groupby(range(len(examples)), key=lambda at: id(examples[at].answer)):
        places = list(group)
        if not examples[places[0]].source.startswith("ragtruth"):
            continue
        claims, risks = [examples[at].claim for at in places], screen[places]
        labels.append(not examples[places[0]].answer.faithful)
        screen_risks.append(np.array(list(map(settled, claims, risks))))
        chosen = choose_for_reading(claims, risks)
        risks[chosen] = full[places][chosen]
        full_risks.append(np.array(list(map(settled, claims, risks))))

    def likeliest(answers: list[Floats]) -> float:
        losses = [log_loss(labels, [pooled(each, decay) for each in answers]) for decay in _DECAYS]
        return float(_DECAYS[np.argmin(losses)])

    return likeliest(screen_risks), likeliest(full_risks)
