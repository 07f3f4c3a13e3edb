"""One question to a RAG app, with what it retrieved and what it answered."""

import json
from enum import StrEnum
from typing import Annotated, Any

from pydantic import AfterValidator, AliasChoices, BeforeValidator, Field, field_validator

from ragmeter.models.base import Label, Record, Time

MAX_INTERACTION_BYTES = 1 << 20
MAX_CONTEXTS = 1000
MAX_TURNS = 1000
MAX_KEYS = 256
MAX_VECTOR_SIZE = 16384
DEFAULT_APP = "default"


def _values_as_text(mapping: Any) -> Any:
    if not isinstance(mapping, dict):
        return mapping
    return {
        key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        for key, value in mapping.items()
        if value is not None
    }


TextMap = Annotated[dict[Label, str], BeforeValidator(_values_as_text), Field(max_length=MAX_KEYS)]
App = Annotated[Label, AfterValidator(lambda app: app or DEFAULT_APP)]
Count = Annotated[int, Field(ge=0, lt=1 << 31)]


class ContextKind(StrEnum):
    RETRIEVED = "retrieved"
    TOOL = "tool"
    INSTRUCTION = "instruction"
    PROFILE = "profile"

    @classmethod
    def _missing_(cls, value: object) -> "ContextKind | None":
        return cls.__members__.get(str(value).strip().upper())


class Traffic(StrEnum):
    LIVE = "live"
    # Old logs: they build baselines and never page.
    BACKFILL = "backfill"
    # Caused by `ragmeter run`: the monitor and the sampler ignore it.
    RUN = "run"


class Turn(Record):
    role: Label
    content: str = ""


class Context(Record):
    id: Label | None = None
    document_id: Annotated[str, Field(max_length=2048)] | None = None
    # A LangChain document that was dumped as it is would otherwise pass for one with no text.
    text: str = Field(default="", validation_alias=AliasChoices("text", "page_content", "content"))
    score: float | None = None
    kind: ContextKind = ContextKind.RETRIEVED


class Interaction(Record):
    id: Label = ""
    time: Time | None = None
    app: App = DEFAULT_APP
    release: Label | None = None
    tenant: Label | None = None
    user: Label | None = None
    scope: TextMap = Field(default_factory=dict)
    question: str
    history: list[Turn] = Field(default_factory=list, max_length=MAX_TURNS)
    answer: str = ""
    contexts: list[Context] = Field(default_factory=list, max_length=MAX_CONTEXTS)
    reference_answer: str | None = None
    question_type: Label | None = None
    retrieval_query: str | None = None
    query_vector: list[float] = Field(default_factory=list, max_length=MAX_VECTOR_SIZE)
    latency_seconds: Annotated[float, Field(ge=0)] | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    metadata: TextMap = Field(default_factory=dict)
    traffic: Traffic = Traffic.LIVE

    @field_validator("question")
    @classmethod
    def _not_blank(cls, question: str) -> str:
        if not question.strip():
            raise ValueError("must not be blank")
        return question

    @field_validator("contexts", mode="before")
    @classmethod
    def _strings_are_contexts(cls, contexts: Any) -> Any:
        if isinstance(contexts, str | dict):
            contexts = [contexts]
        if not isinstance(contexts, list | tuple):
            return contexts
        return [{"text": each} if isinstance(each, str) else each for each in contexts]

    def characters(self) -> int:
        """The length of its texts, which the time to redact or score it follows."""
        texts = [
            self.question,
            self.answer,
            self.reference_answer or "",
            self.retrieval_query or "",
            *[context.text for context in self.contexts],
            *[turn.content for turn in self.history],
            *self.metadata.values(),
        ]
        return sum(map(len, texts))

    def context_ids(self) -> list[str]:
        """Each context's id; one that has none goes by its position, as `#1`."""
        return [context.id or f"#{rank}" for rank, context in enumerate(self.contexts, 1)]


class FeedbackKind(StrEnum):
    THUMBS_UP = "thumbs_up"
    THUMBS_DOWN = "thumbs_down"
    HANDOFF = "handoff"


class Feedback(Record):
    """What happened after an answer. One of each kind counts for an interaction."""

    interaction_id: Label
    app: App = DEFAULT_APP
    kind: FeedbackKind
    comment: Annotated[str, Field(max_length=65536)] | None = None
    time: Time | None = None
