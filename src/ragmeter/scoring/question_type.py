"""A question's type, from the question and whether it has a history. No neural model is used."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from ragmeter.models.evaluation import QuestionType
from ragmeter.models.interaction import Interaction
from ragmeter.scoring.question_cues import question_cues
from ragmeter.settings.scoring import ScoringSettings
from ragmeter.text.terms import terms

PARAMETERS = Path(__file__).with_name("question_types.json")
TYPES = list(QuestionType)

_READ_LENGTH = 2000


class QuestionTyper:
    def __init__(self, settings: ScoringSettings) -> None:
        self._examples = Examples(settings.question_types)
        self._least_similarity = settings.example_similarity

    def assign(self, interaction: Interaction) -> str:
        """The caller's type, or else a type defined by examples, or else a built-in one."""
        if interaction.question_type:
            return interaction.question_type
        name, similarity = self._examples.nearest(interaction.question)
        if similarity >= self._least_similarity:
            return name
        has_history = any(
            turn.role.lower() != "system" and turn.content != interaction.question
            for turn in interaction.history
        )
        return built_in_type(interaction.question, has_history).value


def built_in_type(question: str, has_history: bool) -> QuestionType:
    """The choice of a linear classifier. Only a question with a history can be a follow-up."""
    weights, known_terms = _classifier()
    cues = question_cues(question, known_terms)
    scores = np.sum([weights[cue] for cue in cues if cue in weights], axis=0)
    allowed = [each for each in TYPES if has_history or each is not QuestionType.FOLLOW_UP]
    return max(allowed, key=lambda each: scores[TYPES.index(each)])


@cache
def _classifier() -> tuple[dict[str, list[int]], frozenset[str]]:
    fitted = json.loads(PARAMETERS.read_bytes())
    return fitted["weights"], frozenset(fitted["known_terms"].split())


class Examples:
    """Finds the type whose examples share the most terms with a question."""

    def __init__(self, examples: Mapping[str, Sequence[str]]) -> None:
        # Each example counts, and so does each type as a whole, which covers mixed wordings.
        self._index: dict[str, list[tuple[int, float]]] = defaultdict(list)
        self._names: list[str] = []
        for name, questions in examples.items():
            each_terms = [set(terms(question)) for question in questions]
            whole = Counter(term for own in each_terms for term in own)
            for counts in (*map(Counter, each_terms), whole):
                length = math.hypot(*counts.values())
                for term, count in counts.items():
                    self._index[term].append((len(self._names), count / length))
                self._names.append(name)

    def nearest(self, question: str) -> tuple[str, float]:
        """The type and its cosine."""
        asked = sorted(set(terms(question[:_READ_LENGTH]))) if self._names else []
        products: dict[int, float] = defaultdict(float)
        for term in asked:
            for row, weight in self._index.get(term, ()):
                products[row] += weight
        if not products:
            return "", 0.0
        row = max(products, key=products.__getitem__)
        return self._names[row], products[row] / math.sqrt(len(asked))
