"""Whether a passage helps to answer a question, and context precision."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ragmeter.inference import Models
from ragmeter.models.evaluation import QuestionType
from ragmeter.models.interaction import Interaction
from ragmeter.scoring.calibration import chances
from ragmeter.scoring.question_type import built_in_type
from ragmeter.scoring.windows import best_logits

USEFUL = 0.5

_USER_ROLES = ("user", "human")
_EARLIER_QUESTIONS = 3
_EARLIER_LENGTH = 200


def judge_passages(models: Models, pairs: Sequence[tuple[str, str]]) -> NDArray[np.float64]:
    """For each (question, passage), the probability that the passage is useful."""
    return chances("useful", [{"logit": logit} for logit in best_logits(models, pairs)])


def standalone_question(interaction: Interaction) -> str:
    """The question; for a follow-up, after the user's questions that it leans on."""
    earlier = [turn.content for turn in interaction.history if turn.role.lower() in _USER_ROLES]
    if earlier and earlier[-1] == interaction.question:
        earlier.pop()
    chain = [interaction.question]
    is_follow_up = interaction.question_type == QuestionType.FOLLOW_UP
    for question in reversed(earlier[-_EARLIER_QUESTIONS:]):
        if not (is_follow_up or built_in_type(chain[0], True) == QuestionType.FOLLOW_UP):
            break
        chain.insert(0, question[-_EARLIER_LENGTH:])
        is_follow_up = False
    return " ".join(chain)


def average_precision(useful: Sequence[bool]) -> float:
    """The mean of precision@k over the ranks k of the useful chunks; 0 if none is useful."""
    ranks = [rank for rank, is_useful in enumerate(useful, 1) if is_useful]
    return sum(found / rank for found, rank in enumerate(ranks, 1)) / (len(ranks) or 1)
