"""What a team adds to the built-in scores: its checks, its references, and the LLM judge."""

from collections.abc import Sequence

from ragmeter.experiments.checks import run_checks
from ragmeter.experiments.references import References
from ragmeter.inference import Models
from ragmeter.models.evaluation import Evaluation, Tier
from ragmeter.settings import Settings


class Extras:
    """Thread-safe. It loads nothing for a part that is not configured."""

    def __init__(self, settings: Settings, models: Models) -> None:
        self._phrases = settings.checks.phrases
        self._full_tier = []
        if settings.checks.match_golden:
            self._full_tier.append(References(settings, models).score)
        if settings.judge.enabled or settings.checks.rubrics:
            from ragmeter.experiments.judging import Judging

            self._full_tier.append(Judging(settings, models).score)

    def apply(self, evaluations: Sequence[Evaluation], tier: Tier) -> None:
        """Fills in each evaluation that has its interaction. Checks alone run on the screen."""
        for evaluation in evaluations if self._phrases else ():
            evaluation.checks = run_checks(self._phrases, evaluation)
        for score in self._full_tier if tier is Tier.FULL else ():
            score(evaluations)
