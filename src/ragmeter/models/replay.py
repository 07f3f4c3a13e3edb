"""What a corpus holds, and what replaying a question against it found."""

from enum import StrEnum

from pydantic import Field

from ragmeter.models.base import Record


class Chunk(Record):
    id: str
    text: str = ""
    document_id: str | None = None
    document_version: str | None = None
    title: str | None = None
    tenant: str | None = None


class Hit(Record):
    chunk: Chunk
    # The search's own score, which only orders one result list.
    score: float
    # The relevance model's reading of the chunk against the question, from 0 to 1.
    relevance: float | None = None


class ReplayStatus(StrEnum):
    REPLAYED = "replayed"
    NO_CORPUS = "no_corpus"
    NO_TENANT = "no_tenant"
    UNAVAILABLE = "unavailable"


class Replay(Record):
    status: ReplayStatus
    # The share of production's chunks that the replay found too.
    overlap: float | None = None
    # Useful chunks that production did not retrieve, best first.
    missed: list[Hit] = Field(default_factory=list)
    # Chunks that rank high and do not answer: hard-negative candidates.
    near_misses: list[Hit] = Field(default_factory=list)


class Leak(Record):
    """A chunk that production served to a tenant who does not own it."""

    context_id: str
    owner: str = ""


class Diagnosis(StrEnum):
    OK = "ok"
    UNDETERMINED = "undetermined"
    RETRIEVAL_MISS = "retrieval_miss"
    BAD_RANKING = "bad_ranking"
    KNOWLEDGE_GAP = "knowledge_gap"
    IGNORED_CONTEXT = "ignored_context"
    HALLUCINATION = "hallucination"
    OFF_TOPIC = "off_topic"
