"""How well the scores other than faithfulness tell good from bad, on groups not fitted on."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.common import bootstrap_interval, print_table
from benchmarks.score_data import NAMES, Case, answer_pairs, cases, passage_pairs
from ragmeter.inference import Models, shared_models
from ragmeter.models.evaluation import Metric, Tier
from ragmeter.models.interaction import Context
from ragmeter.scoring.answer_relevance import answer_relevance
from ragmeter.scoring.calibration import chances
from ragmeter.scoring.context_use import borrowing
from ragmeter.scoring.scorer import Scorer
from ragmeter.scoring.usefulness import judge_passages
from ragmeter.settings import Settings
from ragmeter.text.sentences import split_sentences

SHORT = ("xquad_en", "korquad")
LONG = ("mtrag_retrieval", "ragtruth")
# These scores run the entailment model, which is three times as slow.
REFERENCE_CASES = 40

Labelled = Sequence[tuple[Case, Any, bool]]


def summary(score: str, name: str, pairs: Labelled, values: Sequence[float | None]) -> list[Any]:
    kept = [(pair, value) for pair, value in zip(pairs, values, strict=True) if value is not None]
    good = np.array([pair[2] for pair, _ in kept])
    scores = np.array([value for _, value in kept])
    groups = [pair[0].group for pair, _ in kept]
    low, high = bootstrap_interval(lambda at: roc_auc_score(good[at], scores[at]), groups, 200)
    return [
        score,
        NAMES[name],
        f"{good.sum()} / {(~good).sum()}",
        f"{roc_auc_score(good, scores):.2f} ({low:.2f} to {high:.2f})",
        f"{(scores[good] >= 0.5).mean():.0%}",
        f"{(scores[~good] < 0.5).mean():.0%}",
        f"{scores[good].mean():.2f} / {scores[~good].mean():.2f}",
    ]


def usefulness(models: Models) -> Iterator[list[Any]]:
    for name in (*SHORT, "mtrag_retrieval"):
        pairs = passage_pairs(cases(name, held_out=True))
        values = judge_passages(models, [(case.question, text) for case, text, _ in pairs])
        yield summary("useful chunk", name, pairs, values)


def relevance(models: Models) -> Iterator[list[Any]]:
    forms = [("answer relevance", name, "answer") for name in SHORT + LONG]
    forms += [("answer relevance, a few words", name, "short_answer") for name in SHORT]
    for score, name, form in forms:
        pairs = answer_pairs(cases(name, held_out=True), form)
        values = answer_relevance(models, [(case.question, text) for case, text, _ in pairs])
        yield summary(score, name, pairs, values)


def use() -> Iterator[list[Any]]:
    """The shared-terms rule alone. A supported claim counts as use besides."""
    for name in (*LONG, "korquad"):
        pairs = _with_passages(cases(name, held_out=True))
        rows = [
            borrowing(
                case.question, [case.answer[a:b] for a, b in split_sentences(case.answer)], texts
            )
            for case, texts, _ in pairs
        ]
        yield summary("context use", name, pairs, chances("draws_on", rows) >= 0.5)


def references(scorer: Scorer) -> Iterator[list[Any]]:
    def scored(metric: Metric, changes: list[tuple[Case, dict[str, Any]]]) -> list[float | None]:
        interactions = [case.asked.model_copy(update=fields) for case, fields in changes]
        return [each.scores.get(metric) for each in scorer.score(interactions, Tier.FULL, [metric])]

    for name in (*SHORT, "mtrag_retrieval"):
        chosen = cases(name, held_out=True)[:REFERENCE_CASES]
        pairs = _with_passages(chosen)
        changes = [
            (case, {**_reference(case), "contexts": [Context(text=text) for text in texts]})
            for case, texts, _ in pairs
        ]
        yield summary("context recall", name, pairs, scored(Metric.CONTEXT_RECALL, changes))
    for name in SHORT:
        pairs = answer_pairs(cases(name, held_out=True)[:REFERENCE_CASES])
        changes = [(case, {**_reference(case), "answer": text}) for case, text, _ in pairs]
        yield summary("answer correctness", name, pairs, scored(Metric.ANSWER_CORRECTNESS, changes))


def _reference(case: Case) -> dict[str, str]:
    return {"reference_answer": case.short_answer or case.answer}


def _with_passages(chosen: list[Case]) -> Labelled:
    return [
        (case, passages, label)
        for case in chosen
        for passages, label in ((case.passages, True), (case.near_misses, False))
    ]


def padding(models: Models) -> Iterator[list[Any]]:
    for name in SHORT + LONG:
        chosen = cases(name, held_out=True)
        plain = answer_relevance(models, [(case.question, case.answer) for case in chosen])
        padded = answer_relevance(models, [(case.question, case.padded_answer) for case in chosen])
        both = np.array([pair for pair in zip(plain, padded, strict=True) if None not in pair])
        before, after = both.mean(0)
        lowered = (both[:, 1] < both[:, 0]).mean()
        yield [NAMES[name], len(both), f"{before:.2f}", f"{after:.2f}", f"{lowered:.0%}"]


def report(models: Models) -> None:
    print_table(
        "Good cases against bad ones",
        [
            "score",
            "set",
            "good / bad",
            "AUROC (95%)",
            "good at 0.5 or more",
            "bad under 0.5",
            "means",
        ],
        [*usefulness(models), *relevance(models), *use(), *references(Scorer(Settings(), models))],
    )
    print_table(
        "Answer relevance, with two sentences of other answers added",
        ["set", "answers", "plain", "padded", "lowered"],
        padding(models),
    )


if __name__ == "__main__":
    report(shared_models(Settings().models))
