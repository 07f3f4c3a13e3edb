"""What a team adds to the built-in scores: its checks, its references, and the LLM judge."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ragmeter.experiments.checks import run_checks
from ragmeter.models.evaluation import Evaluation, Tier
from ragmeter.settings import Settings

if TYPE_CHECKING:
    from ragmeter.inference import Models


class Extras:
    """Thread-safe. It loads nothing for a part that is not configured."""

    def __init__(self, settings: Settings, models: "Models") -> None:
        self._checks = settings.checks

    def apply(self, evaluations: Sequence[Evaluation], tier: Tier) -> None:
        """Fills in each evaluation that has its interaction. Checks alone run on the screen."""
        if self._checks.phrases:
            for evaluation in evaluations:
                evaluation.checks = run_checks(self._checks.phrases, evaluation)
