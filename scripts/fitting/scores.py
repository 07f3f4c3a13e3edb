"""Fits the curves of passage usefulness, answer relevance and context use."""

import json
from collections.abc import Iterator

from sklearn.linear_model import LogisticRegression

from benchmarks.score_data import Case, answer_pairs, cases, passage_pairs
from ragmeter.inference import Models
from ragmeter.scoring.answer_relevance import read_answers
from ragmeter.scoring.calibration import CURVES, Features
from ragmeter.scoring.context_use import borrowing
from ragmeter.scoring.windows import best_logits
from ragmeter.text.sentences import split_sentences

Example = tuple[str, Features, bool]

# The share of true cases that each curve assumes, whatever the share in the data made for it.
_PRIORS = {"useful": 0.4, "addresses": 0.7, "fits": 0.7, "on_topic": 0.7, "draws_on": 0.5}


def fit(models: Models) -> None:
    xquad, mtrag, ragtruth = (
        cases(name, held_out=False) for name in ("xquad_en", "mtrag_retrieval", "ragtruth")
    )
    examples = [
        *_passages(models, xquad + mtrag),
        *_answers(models, answer_pairs(xquad + mtrag + ragtruth)),
        *_answers(models, answer_pairs(xquad, "short_answer")),
        *_sentences(models, mtrag + ragtruth),
        *_borrowings(mtrag + ragtruth),
    ]
    curves = {
        name: _curve([each[1:] for each in examples if each[0] == name], prior)
        for name, prior in _PRIORS.items()
    }
    CURVES.write_text(json.dumps(curves, indent=2) + "\n", encoding="utf-8")


def _passages(models: Models, chosen: list[Case]) -> Iterator[Example]:
    pairs = passage_pairs(chosen)
    logits = best_logits(models, [(case.question, passage) for case, passage, _ in pairs])
    for logit, (*_, label) in zip(logits, pairs, strict=True):
        yield "useful", {"logit": logit}, label


def _answers(models: Models, pairs: list[tuple[Case, str, bool]]) -> Iterator[Example]:
    readings = read_answers(models, [(case.question, answer) for case, answer, _ in pairs])
    for reading, (*_, label) in zip(readings, pairs, strict=True):
        if reading:
            yield from ((curve, features, label) for curve, features in reading.ways.items())


def _sentences(models: Models, chosen: list[Case]) -> Iterator[Example]:
    plain = read_answers(models, [(case.question, case.answer) for case in chosen])
    padded = read_answers(models, [(case.question, case.padded_answer) for case in chosen])
    for before, after in zip(plain, padded, strict=True):
        if before and after:
            yield from (("on_topic", row, True) for row in before.others)
            yield from (("on_topic", row, False) for row in after.others[len(before.others) :])


def _borrowings(chosen: list[Case]) -> Iterator[Example]:
    for case in chosen:
        sentences = [case.answer[start:end] for start, end in split_sentences(case.answer)]
        for passages, label in ((case.passages, True), (case.near_misses, False)):
            yield "draws_on", borrowing(case.question, sentences, passages), label


def _curve(examples: list[tuple[Features, bool]], prior: float) -> Features:
    names = list(examples[0][0])
    labels = [label for _, label in examples]
    share = sum(labels) / len(labels)
    model = LogisticRegression(
        C=3, class_weight={True: prior / share, False: (1 - prior) / (1 - share)}, max_iter=1000
    ).fit([[row[name] for name in names] for row, _ in examples], labels)
    weights = zip(["bias", *names], [*model.intercept_, *model.coef_[0]], strict=True)
    return {name: round(float(weight), 3) for name, weight in weights}
