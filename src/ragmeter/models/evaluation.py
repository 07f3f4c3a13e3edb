"""The evaluator's findings on one interaction."""

from enum import StrEnum

from pydantic import Field

from ragmeter.models.base import Label, Record, Time
from ragmeter.models.interaction import DEFAULT_APP, App, Interaction
from ragmeter.models.replay import Diagnosis, Leak, Replay


class Status(StrEnum):
    """Why faithfulness has a score, or has none."""

    SCORED = "scored"
    ABSTAINED = "abstained"
    NO_CLAIMS = "no_claims"
    NO_CONTEXT = "no_context"
    ERROR = "error"


class Tier(StrEnum):
    SCREEN = "screen"
    FULL = "full"


class Verdict(StrEnum):
    SUPPORTED = "supported"
    UNSUPPORTED = "unsupported"
    CONTRADICTED = "contradicted"


class Metric(StrEnum):
    """The keys of `Evaluation.scores`."""

    FAITHFULNESS = "faithfulness"
    ANSWER_RELEVANCE = "answer_relevance"
    CONTEXT_PRECISION = "context_precision"
    CONTEXT_RECALL = "context_recall"
    CONTEXT_USE = "context_use"
    ANSWER_CORRECTNESS = "answer_correctness"


class QuestionType(StrEnum):
    """The built-in types. Fields hold plain strings, since callers may bring their own."""

    SINGLE_HOP_FACT = "single_hop_fact"
    CONDITIONAL = "conditional"
    COMPARISON = "comparison"
    MULTI_HOP = "multi_hop"
    TABLE_NUMERIC = "table_numeric"
    PARAPHRASE = "paraphrase"
    FOLLOW_UP = "follow_up"


class Claim(Record):
    """A span of the answer, in code points, and the span of a context that bears on it most."""

    start: int
    end: int
    verdict: Verdict
    unsupported_probability: float | None = None
    context_id: str | None = None
    evidence_start: int | None = None
    evidence_end: int | None = None


class ChunkVerdict(Record):
    """Whether one retrieved context helps to answer the question."""

    context_id: str
    useful: bool
    relevance: float


class Evaluation(Record):
    id: Label = ""
    time: Time | None = None
    app: App = DEFAULT_APP
    release: Label | None = None
    user: Label | None = None
    question_type: Label
    language: str | None = None
    status: Status
    tier: Tier = Tier.FULL
    faithful: bool | None = None
    hallucination_probability: float | None = None
    scores: dict[str, float] = Field(default_factory=dict)
    claims: list[Claim] = Field(default_factory=list)
    chunks: list[ChunkVerdict] = Field(default_factory=list)
    answerable: bool | None = None
    diagnosis: Diagnosis | None = None
    diagnosis_evidence: str | None = None
    replay: Replay | None = None
    leaks: list[Leak] = Field(default_factory=list)
    # The LLM judge's scores stand apart, so that they never mix with the local scorer's.
    judge_scores: dict[str, float] = Field(default_factory=dict)
    # `error` if any call to the judge failed; the local scores and their status are untouched.
    judge_status: Status | None = None
    judge_error: str | None = None
    judge_version: str | None = None
    # The approved golden sample whose reference answer this question was scored against.
    matched_sample: str | None = None
    checks: dict[str, bool] = Field(default_factory=dict)
    rubrics: dict[str, int] = Field(default_factory=dict)
    error: str | None = None
    scorer_version: str = ""
    # The chance that this interaction had of reaching the `full` tier.
    inclusion_probability: float = 1.0
    interaction: Interaction | None = None
