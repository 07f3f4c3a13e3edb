"""Plain NLI's accuracy beside ragmeter's, on the same RAGTruth QA answers.

Plain NLI reads each answer sentence against each passage. Here it runs on ragmeter's own graph,
which is several times as fast; benchmarks.speed shows how closely that follows transformers.
"""

import numpy as np
from sklearn.metrics import precision_recall_curve, roc_auc_score

from benchmarks.common import bootstrap_interval, print_table
from benchmarks.faithfulness_data import FOLDS, Labelled, fold_parameters, public
from ragmeter.inference import Models, shared_models
from ragmeter.models.evaluation import Tier
from ragmeter.models.interaction import Interaction
from ragmeter.scoring.faithfulness import FaithfulnessScorer
from ragmeter.scoring.faithfulness.combiner import Combiner
from ragmeter.settings import Settings
from ragmeter.text.sentences import split_sentences


def qa_answers(each_question: int) -> list[Labelled]:
    """That many answers to each question, taking the answering models in turn."""
    by_group: dict[str, list[Labelled]] = {}
    for each in public("ragtruth"):
        if each.task == "QA":
            by_group.setdefault(each.group, []).append(each)
    return [
        answers[(turn + offset * len(answers) // each_question) % len(answers)]
        for turn, answers in enumerate(by_group.values())
        for offset in range(each_question)
    ]


def plain_pairs(interaction: Interaction) -> list[list[tuple[str, str]]]:
    """For each passage, its pair with each sentence. Batched so, they need little padding."""
    sentences = [interaction.answer[a:b] for a, b in split_sentences(interaction.answer)]
    return [[(context.text, each) for each in sentences] for context in interaction.contexts]


def _sentence_support(models: Models, interaction: Interaction) -> np.ndarray:
    by_passage = plain_pairs(interaction)
    chances = models.entailment.predict([pair for pairs in by_passage for pair in pairs])
    return chances[:, 0].reshape(len(by_passage), -1).max(0)


def _held_out_risks(models: Models, answers: list[Labelled]) -> np.ndarray:
    risks = np.zeros(len(answers))
    for fold in range(FOLDS):
        combiner = Combiner.load(fold_parameters(fold))
        scorer = FaithfulnessScorer(Settings().faithfulness, models, combiner)
        places = [at for at, each in enumerate(answers) if each.fold == fold]
        checks = scorer.check([answers[at].interaction for at in places], Tier.FULL)
        risks[places] = [check.hallucination_probability or 0 for check in checks]
    return risks


def report(models: Models) -> None:
    answers = qa_answers(2)
    unfaithful = np.array([not each.faithful for each in answers])
    support = [_sentence_support(models, each.interaction) for each in answers]
    ours = _held_out_risks(models, answers)
    methods = {
        "ragmeter": ours,
        "plain NLI, least supported sentence": np.array([1 - each.min() for each in support]),
        "plain NLI, mean of sentences": np.array([1 - each.mean() for each in support]),
    }
    rows = []
    for name, risks in methods.items():

        def lead(at: np.ndarray, risks: np.ndarray = risks) -> float:
            return roc_auc_score(unfaithful[at], ours[at]) - roc_auc_score(
                unfaithful[at], risks[at]
            )

        precision, recall, _ = precision_recall_curve(unfaithful, risks)
        best_f1 = (2 * precision * recall / (precision + recall + 1e-9)).max()
        low, high = bootstrap_interval(lead, [each.group for each in answers], 300)
        interval = "" if risks is ours else f"{low:+.2f} to {high:+.2f}"
        rows.append([name, roc_auc_score(unfaithful, risks), best_f1, interval])
    print_table(
        f"{len(answers)} RAGTruth QA answers, {unfaithful.sum()} of them unfaithful",
        ["method", "AUROC", "F1 at the best threshold", "ragmeter's lead in AUROC (95%)"],
        rows,
    )


if __name__ == "__main__":
    report(shared_models(Settings().models))
