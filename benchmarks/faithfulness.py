"""Accuracy of the faithfulness verdict, on groups that its parameters were not fitted on.

Each labelled answer goes through the whole scorer, with the parameters that were fitted without
its group's fold. MTRAG, ExpertQA and KorNLI are in no fit, and use the shipped parameters.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import faithfulness_data as data
from benchmarks.common import bootstrap_interval, print_table
from benchmarks.faithfulness_data import Labelled
from benchmarks.faithfulness_help_desk import FITTED, UNSEEN, help_desk
from ragmeter.inference import Models, shared_models
from ragmeter.models.evaluation import Tier
from ragmeter.scoring.faithfulness import Faithfulness, FaithfulnessScorer
from ragmeter.scoring.faithfulness.combiner import Combiner
from ragmeter.settings import Settings
from ragmeter.settings.faithfulness import FaithfulnessSettings

TASKS = ("QA", "Summary", "Data2txt")
# No design choice was made with these folds of RAGTruth in view.
UNSEEN_FOLDS = (3, 4)
_CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Outcomes:
    """An answer with no verdict, such as a refusal, counts as not flagged: no row is left out."""

    unfaithful: np.ndarray
    flagged: np.ndarray
    probability: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(cls, answers: Sequence[Labelled], results: Sequence[Faithfulness]) -> "Outcomes":
        return cls(
            np.array([not each.faithful for each in answers]),
            np.array([each.faithful is False for each in results]),
            np.array([each.hallucination_probability or 0.0 for each in results]),
            np.array([each.group for each in answers]),
        )

    def __getitem__(self, rows: Sequence[bool] | np.ndarray) -> "Outcomes":
        return Outcomes(*(column[rows] for column in vars(self).values()))

    def estimate(self, measure: Callable[["Outcomes"], float], digits: int = 3) -> str:
        low, high = bootstrap_interval(lambda rows: measure(self[rows]), self.groups, rounds=500)
        return f"{measure(self):.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def f1(found: Outcomes) -> float:
    caught = (found.flagged & found.unfaithful).sum()
    return 200 * caught / (found.flagged.sum() + found.unfaithful.sum())


def recall(found: Outcomes) -> float:
    return found.flagged[found.unfaithful].mean()


def false_alarms(found: Outcomes) -> float:
    return found.flagged[~found.unfaithful].mean()


def balanced_accuracy(found: Outcomes) -> float:
    return (recall(found) + 1 - false_alarms(found)) / 2


def auroc(found: Outcomes) -> float:
    return roc_auc_score(found.unfaithful, found.probability)


def calibration_error(found: Outcomes) -> float:
    bins = np.minimum(found.probability * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return abs(np.bincount(bins, found.probability - found.unfaithful)).sum() / len(bins)


def held_out(answers: Sequence[Labelled], models: Models, tier: Tier) -> list[Faithfulness]:
    results: dict[int, Faithfulness] = {}
    for fold in range(data.FOLDS):
        combiner = Combiner.load(data.fold_parameters(fold))
        scorer = FaithfulnessScorer(FaithfulnessSettings(), models, combiner)
        places = [at for at, each in enumerate(answers) if each.fold == fold]
        checked = scorer.check([answers[at].interaction for at in places], tier)
        results |= zip(places, checked, strict=True)
    return [results[at] for at in range(len(answers))]


def _cross_validated(
    answers: Sequence[Labelled], models: Models, tier: Tier = Tier.FULL
) -> Outcomes:
    return Outcomes.of(answers, held_out(answers, models, tier))


def _shipped(answers: Sequence[Labelled], models: Models, tier: Tier = Tier.FULL) -> Outcomes:
    scorer = FaithfulnessScorer(FaithfulnessSettings(), models)
    return Outcomes.of(answers, scorer.check([each.interaction for each in answers], tier))


def screen_speed(models: Models) -> None:
    """Runs first, while no word has been seen."""
    scorer, rows = FaithfulnessScorer(FaithfulnessSettings(), models), []
    answers = data.public("ragtruth")
    for task in TASKS:
        interactions = [each.interaction for each in answers if each.task == task]
        start = time.process_time()
        scorer.check(interactions, Tier.SCREEN)
        rows.append([task, round(len(interactions) / (time.process_time() - start))])
    print_table("Faithfulness on the screen", ["RAGTruth", "answers per CPU-second"], rows)


def ragtruth(models: Models) -> None:
    answers, rows = data.public("ragtruth"), []
    subsets = {"all": [True] * len(answers)}
    subsets |= {task: [each.task == task for each in answers] for task in TASKS}
    unseen = np.array([each.fold in UNSEEN_FOLDS for each in answers])
    for tier in (Tier.FULL, Tier.SCREEN):
        outcomes = _cross_validated(answers, models, tier)
        extra = {f"{name}, unseen folds": unseen & subsets[name] for name in ("all", "QA")}
        for name, chosen in (subsets | (extra if tier is Tier.FULL else {})).items():
            found = outcomes[chosen]
            intervals = (
                found.estimate(f1, 1),
                found.estimate(auroc),
                found.estimate(calibration_error),
            )
            rows.append(
                [tier, name, len(found.groups), *intervals, recall(found), false_alarms(found)]
            )
    header = [
        "tier",
        "task",
        "answers",
        "F1",
        "AUROC",
        "calibration error",
        "recall",
        "false alarms",
    ]
    print_table("RAGTruth", header, rows)


def mtrag(models: Models) -> None:
    answers = data.public("mtrag")
    judged = 1 - np.array([each.row["ragas_faithfulness_llm_judge"] for each in answers], float)
    rows = []
    for tier in (Tier.FULL, Tier.SCREEN):
        ours = _shipped(answers, models, tier)
        ragas = Outcomes(ours.unfaithful, judged > 0, judged, ours.groups)
        low, high = bootstrap_interval(
            lambda at, ours=ours, ragas=ragas: auroc(ours[at]) - auroc(ragas[at]), ours.groups
        )
        lead = f"{auroc(ours) - auroc(ragas):+.3f} ({low:+.3f} to {high:+.3f})"
        rows.append([tier, len(answers), ours.estimate(auroc), ragas.estimate(auroc), lead])
    print_table("MTRAG", ["tier", "answers", "AUROC", "Ragas's AUROC", "paired difference"], rows)


def other_sets(models: Models) -> None:
    sets = {
        "KLUE NLI": _cross_validated(data.klue(), models),
        "KorNLI, a third": _shipped(data.public("kornli")[::3], models),
        "RAGTruth, hard selection": _cross_validated(data.public("ragtruth_hard"), models),
        "SummEdits": _cross_validated(data.public("summedits"), models),
        "ExpertQA, a third": _shipped(data.public("expertqa")[::3], models),
    }
    rows = [
        [name, len(found.groups), found.estimate(balanced_accuracy), found.estimate(auroc)]
        for name, found in sets.items()
    ]
    print_table("Other sets, full tier", ["set", "answers", "balanced accuracy", "AUROC"], rows)


def joined_answers(models: Models) -> None:
    sets = [
        ("support claims", answers[0].task, size, answers)
        for pair in data.LANGUAGE_PAIRS
        for size, answers in ((1, data.support_claims(*pair)), (4, data.support_answers(*pair)))
    ]
    rows = []
    for *names, answers in [*sets, ("KLUE", "ko from ko", 4, data.klue_answers())]:
        found = _cross_validated(answers, models)
        rates = found.estimate(false_alarms, 2), found.estimate(recall, 2)
        rows.append([*names, len(answers), *rates])
    header = ["set", "languages", "sentences", "answers", "false alarms", "recall"]
    print_table("Short answers, within and across languages, full tier", header, rows)


def help_desk_answers(models: Models) -> None:
    rows = []
    for name, path, run in (("tuned on", FITTED, _cross_validated), ("unseen", UNSEEN, _shipped)):
        answers = help_desk(path)
        outcomes = run(answers, models)
        for task in sorted({each.task for each in answers}):
            found = outcomes[[each.task == task for each in answers]]
            rates = found.estimate(false_alarms, 2), found.estimate(recall, 2)
            rows.append([name, task, len(found.groups), *rates])
    header = ["set", "languages", "answers", "false alarms", "recall"]
    print_table("Help-desk answers, full tier", header, rows)


def main() -> None:
    models = shared_models(Settings().models)
    for part in (screen_speed, ragtruth, mtrag, other_sets, joined_answers, help_desk_answers):
        part(models)


if __name__ == "__main__":
    main()
