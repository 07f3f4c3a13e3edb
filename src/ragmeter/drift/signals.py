"""What is watched, and how an evaluation becomes one observation of each signal."""

import zlib
from dataclasses import dataclass
from enum import StrEnum

from ragmeter.models.evaluation import Evaluation, Metric, Status, Tier
from ragmeter.models.interaction import Interaction, Traffic
from ragmeter.models.replay import Diagnosis, ReplayStatus

WHOLE_APP = "all"


class Signal(StrEnum):
    FAITHFULNESS = "faithfulness"
    FAITHFULNESS_FLOOR = "faithfulness_floor"
    ANSWER_RELEVANCE = "answer_relevance"
    CONTEXT_PRECISION = "context_precision"
    ABSTENTION = "abstention"
    MISSING_CONTEXT = "missing_context"
    RETRIEVAL_MISS = "retrieval_miss"
    UNANSWERABLE = "unanswerable"
    SCREEN_WARNING = "screen_warning"
    MIX = "mix"

    @property
    def higher_is_better(self) -> bool:
        return self in _SCORES

    def level(self, bad: float) -> float:
        """Detectors count how bad an answer is; people read a score or a rate."""
        return 1 - bad if self.higher_is_better else bad


_SCORES = {
    Signal.FAITHFULNESS,
    Signal.FAITHFULNESS_FLOOR,
    Signal.ANSWER_RELEVANCE,
    Signal.CONTEXT_PRECISION,
    Signal.SCREEN_WARNING,
}


@dataclass(slots=True)
class Observation:
    """The little that the detectors need of an evaluation. It holds no text of a user."""

    id: str
    time: float
    question_type: str
    tier: Tier
    scorer_version: str
    release: str | None
    diagnosis: Diagnosis | None
    backfill: bool
    user: int | None
    question: int | None
    # From 0, as good as can be, to 1, for each signal that applies.
    bad: dict[Signal, float]


def observe(evaluation: Evaluation, time: float) -> Observation:
    interaction = evaluation.interaction
    user = evaluation.user or (interaction and interaction.user)
    return Observation(
        id=evaluation.id,
        time=time,
        question_type=evaluation.question_type,
        tier=evaluation.tier,
        scorer_version=evaluation.scorer_version,
        release=evaluation.release or (interaction.release if interaction else None),
        diagnosis=evaluation.diagnosis,
        backfill=traffic_of(evaluation) is Traffic.BACKFILL,
        user=zlib.crc32(user.encode()) if user else None,
        question=_fingerprint(interaction) if interaction else None,
        bad=badness(evaluation),
    )


def type_name(question_type: str) -> str:
    """A caller's own type must not pass for the whole app."""
    return f"{question_type}_" if question_type == WHOLE_APP else question_type


def traffic_of(evaluation: Evaluation) -> Traffic:
    return evaluation.interaction.traffic if evaluation.interaction else Traffic.LIVE


def weight_of(evaluation: Evaluation) -> float:
    """How many interactions a `full` evaluation stands for."""
    is_sampled = evaluation.tier is Tier.FULL and 1e-9 < evaluation.inclusion_probability < 1
    return 1 / evaluation.inclusion_probability if is_sampled else 1.0


def badness(evaluation: Evaluation) -> dict[Signal, float]:
    """A signal that does not apply is absent: no score is not a score."""
    if evaluation.status is Status.ERROR:
        return {}
    bad: dict[Signal, float] = {}
    scores = evaluation.scores
    full = evaluation.tier is Tier.FULL
    faithful = evaluation.faithful
    verdict = scores.get(Metric.FAITHFULNESS) if faithful is None else faithful
    if evaluation.status is Status.SCORED and verdict is not None:
        bad[Signal.FAITHFULNESS if full else Signal.SCREEN_WARNING] = _shortfall(verdict)
    if not full:
        return bad
    for signal in (Signal.ANSWER_RELEVANCE, Signal.CONTEXT_PRECISION):
        if signal in scores:
            bad[signal] = _shortfall(scores[signal])
    bad[Signal.ABSTENTION] = float(evaluation.status is Status.ABSTAINED)
    bad[Signal.MISSING_CONTEXT] = float(evaluation.status is Status.NO_CONTEXT)
    # Without a replay no miss can be found, and a baseline of none would be false.
    replayed = evaluation.replay is None or evaluation.replay.status is ReplayStatus.REPLAYED
    if evaluation.diagnosis is not None and replayed:
        bad[Signal.RETRIEVAL_MISS] = float(evaluation.diagnosis is Diagnosis.RETRIEVAL_MISS)
    if evaluation.answerable is not None:
        bad[Signal.UNANSWERABLE] = float(not evaluation.answerable)
    return bad


def _shortfall(score: float) -> float:
    return min(1.0, max(0.0, 1.0 - score))


def _fingerprint(interaction: Interaction) -> int:
    """All that the model was given: "summarise this" is a new question for each document."""
    parts = [
        interaction.question,
        *(turn.content for turn in interaction.history),
        *(context.text or context.id or "" for context in interaction.contexts),
    ]
    return zlib.crc32("\0".join(parts).encode(errors="replace"))
