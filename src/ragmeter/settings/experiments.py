from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, SecretStr, StringConstraints, model_validator

from ragmeter.settings.base import Section

# A name becomes a column of a report and a metric label.
Name = Annotated[str, StringConstraints(pattern=r"^[\w-]{1,64}$")]
Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
WebAddress = Annotated[str, StringConstraints(pattern=r"^https?://[^\s/]\S*$")]


class LlmSettings(Section):
    """An OpenAI-compatible endpoint. Nothing is sent to one unless it is set."""

    url: WebAddress | None = None
    """The base URL, which usually ends in `/v1`."""
    model: str | None = None
    """The model's name at that endpoint."""
    api_key: SecretStr | None = None
    """Sent as a bearer token."""
    timeout_seconds: float = Field(default=60, gt=0)
    """The longest wait for one reply."""
    retries: int = Field(default=4, ge=0)
    """Further tries after a 429, a server error, a time-out or a failed connection."""
    concurrency: int = Field(default=4, ge=1, le=256)
    """Requests in flight at once."""
    daily_tokens: int = Field(default=1_000_000, ge=0)
    """The cap on tokens, in and out, for a UTC day. A request that could pass it is not sent."""
    reply_tokens: int = Field(default=2048, ge=1)
    """The cap on one reply. A reply that reaches it is an error."""
    reply_tokens_parameter: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    """What the endpoint calls that cap."""
    reply_format: Literal["json_schema", "json_object", "text"] = "json_schema"
    """The strictest `response_format` that the endpoint accepts."""
    parameters: dict[str, JsonValue] = {"temperature": 0}
    """Further fields of each request."""


class JudgeSettings(Section):
    """The optional LLM judge."""

    enabled: bool = False
    """Whether the endpoint in `llm` also scores answers, into `judge_scores`."""
    metrics: list[
        Literal["faithfulness", "answer_relevance", "context_precision", "context_recall"]
    ] = ["faithfulness", "answer_relevance", "context_precision", "context_recall"]
    """What the judge scores."""
    sample_rate: float = Field(default=1.0, ge=0, le=1)
    """The share of the `full` tier that the judge and the rubrics see. Runs are judged whole."""


class Rule(Section):
    """Which answers a check or a rubric applies to. By default, all."""

    apps: list[str] = []
    """Only these apps."""
    question_types: list[str] = []
    """Only these question types."""
    question_has: list[Phrase] = []
    """Only questions with one of these phrases."""


class PhraseCheck(Rule):
    """Phrases that an answer must have, or must not."""

    required: list[Phrase] = []
    """Each of these must appear."""
    one_of: list[Phrase] = []
    """At least one of these must appear, such as one phrase in two languages."""
    forbidden: list[Phrase] = []
    """None of these may appear."""

    @model_validator(mode="after")
    def _has_a_phrase(self) -> Self:
        if not (self.required or self.one_of or self.forbidden):
            raise ValueError("needs `required`, `one_of` or `forbidden`")
        return self


class Rubric(Rule):
    """A criterion that the LLM judge scores 0, 1 or 2."""

    criterion: Phrase
    """What a good answer does, and if you like what earns each score."""


class ChecksSettings(Section):
    """The team's own checks and rubrics."""

    phrases: dict[Name, PhraseCheck] = {}
    """Checks by name, each with `required`, `one_of` or `forbidden` phrases."""
    rubrics: dict[Name, Rubric] = {}
    """Rubrics by name, each with a `criterion`. They need `llm`."""
    match_golden: bool = True
    """Scores a question that matches an approved sample against that sample's reference."""


class ReplyPaths(Section):
    """Where the system's reply holds each field, as a path such as `choices.0.message.content`."""

    answer: str = "answer"
    """The answer."""
    contexts: str = "contexts"
    """The list of retrieved contexts, best first."""
    context_id: str = "id"
    """Within a context: the chunk's id."""
    context_document: str = "document_id"
    """Within a context: the document's id."""
    context_text: str = "text"
    """Within a context: the text."""
    context_score: str = "score"
    """Within a context: the similarity score."""
    input_tokens: str = "input_tokens"
    """The prompt's tokens."""
    output_tokens: str = "output_tokens"
    """The answer's tokens."""


class RunSettings(Section):
    """How `ragmeter run` calls the RAG system."""

    url: WebAddress | None = None
    """The endpoint that each sample is posted to."""
    headers: dict[str, SecretStr] = {}
    """Headers of each request, such as `Authorization`."""
    request: dict[str, JsonValue] = {
        "question": "{question}",
        "history": "{history}",
        "tenant": "{tenant}",
        "scope": "{scope}",
    }
    """The JSON body. `{question}`, `{history}`, `{messages}`, `{tenant}`, `{scope}`,
    `{scope.KEY}`, `{app}` and `{id}` stand for the sample's values."""
    reply: ReplyPaths = ReplyPaths()
    concurrency: int = Field(default=4, ge=1, le=256)
    """Calls in flight at once."""
    timeout_seconds: float = Field(default=60, gt=0)
    """A call that takes longer has failed."""
    cutoffs: list[Annotated[int, Field(ge=1, le=1000)]] = Field(default=[1, 3, 5, 10], min_length=1)
    """The k of the ranking metrics."""
    gate_metrics: list[str] = []
    """What `ragmeter compare` gates on. Default: faithfulness, or nDCG without answers."""
    gate_alpha: float = Field(default=0.05, gt=0, lt=0.5)
    """The most that the gate may fail equal systems, over all its tests together."""
    gate_resolution: float = Field(default=0.2, gt=0, le=1)
    """A gate that cannot rule out an overall fall of this size has too few samples to pass."""


class CanarySettings(Section):
    """The scheduled replay of the golden dataset."""

    enabled: bool = True
    """Whether the monitor replays the latest release's validation split against the corpus."""
    interval_seconds: float = Field(default=900, gt=0)
    """The time between replays."""
