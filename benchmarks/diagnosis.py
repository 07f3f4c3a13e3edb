"""The confusion matrix of diagnosis. With --tune, on the articles that set its thresholds."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.common import bootstrap_interval, print_table
from benchmarks.faults import Injector
from benchmarks.retrieval_common import CachedModels
from ragmeter.models.evaluation import Tier
from ragmeter.models.replay import Diagnosis
from ragmeter.retrieval.replay import Replayer
from ragmeter.scoring.scorer import Scorer

QUESTIONS = 150
FAULTS = [each for each in Diagnosis if each not in (Diagnosis.OK, Diagnosis.UNDETERMINED)]


def evaluated(name, models, folder, tuning):
    """The cases, their evaluations, and how many chunks replay had the relevance model read."""
    cases = list(Injector(name, models, folder, tuning, QUESTIONS).cases())
    scorer = Scorer(cases[0].corpus.settings, models)
    evaluations = scorer.score([case.interaction for case in cases], Tier.FULL)
    pairs = Counter()
    for case, evaluation in zip(cases, evaluations, strict=True):
        before = models.pairs_judged
        Replayer(case.corpus.settings, case.corpus, models).replay([evaluation])
        pairs[case.truth] += models.pairs_judged - before
    return cases, evaluations, pairs


def report(name, cases, evaluations, pairs):
    truth = np.array([case.truth.value for case in cases])
    said = np.array([evaluation.diagnosis.value for evaluation in evaluations])
    labels = [each.value for each in (Diagnosis.OK, *FAULTS)]
    columns = [*labels, Diagnosis.UNDETERMINED.value]
    f1 = f1_score(truth, said, labels=labels, average=None)
    print_table(
        f"{name}: injected (rows) against diagnosed",
        ["", *columns, "F1", "model reads"],
        [
            [
                label,
                *(int(np.sum((truth == label) & (said == column))) for column in columns),
                float(score),
                f"{pairs[label] / np.sum(truth == label):.1f}",
            ]
            for label, score in zip(labels, f1, strict=True)
        ],
    )
    variants = np.array([f"{case.truth}: {case.variant}" for case in cases])
    print_table(
        f"{name}: by variant",
        ["variant", "cases", "right"],
        [
            [each, int(np.sum(variants == each)), float(np.mean((truth == said)[variants == each]))]
            for each in sorted(set(variants))
        ],
    )

    def macro(rows):
        return f1_score(truth[rows], said[rows], labels=labels[1:], average="macro")

    low, high = bootstrap_interval(macro, [case.article for case in cases], rounds=200)
    blamed = np.isin(said[truth == Diagnosis.OK.value], labels[1:]).mean()
    print(
        f"{name}: macro F1 of the six faults {f1[1:].mean():.3f} ({low:.3f} to {high:.3f}), "
        f"with ok {f1.mean():.3f}; healthy cases blamed {blamed:.1%}"
    )


if __name__ == "__main__":
    is_tuning = "--tune" in sys.argv
    cached = CachedModels()
    for data_set in ["xquad_en"] if is_tuning else ["xquad_en", "korquad"]:
        with tempfile.TemporaryDirectory() as temporary:
            report(data_set, *evaluated(data_set, cached, Path(temporary), is_tuning))
