"""What replay, runs and the console ask of a corpus."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from pydantic import Field

from ragmeter.errors import BadInput, Unavailable
from ragmeter.models.base import Record
from ragmeter.models.finding import Finding
from ragmeter.models.interaction import Context
from ragmeter.models.replay import Chunk, Hit

MAX_HITS = 1000


class NoCorpus(BadInput):
    def __init__(self) -> None:
        super().__init__(
            "there is no corpus: build one with `ragmeter index`, or name your Qdrant collection "
            "in corpus.collection"
        )


class NoTenant(BadInput):
    def __init__(self) -> None:
        super().__init__("the corpus is divided by tenant, so a question needs a `tenant`")


class SearchMode(StrEnum):
    HYBRID = "hybrid"
    DENSE = "dense"
    LEXICAL = "lexical"


@dataclass(frozen=True)
class Query:
    text: str
    tenant: str | None = None
    scope: Mapping[str, str] = field(default_factory=dict)
    # Used in place of the embedder's.
    vector: Sequence[float] = ()
    mode: SearchMode = SearchMode.HYBRID


class Found(Record):
    """The results of one query: fused, and as each kind of search gave them."""

    hits: list[Hit] = Field(default_factory=list)
    dense: list[Hit] = Field(default_factory=list)
    lexical: list[Hit] = Field(default_factory=list)
    # The corpus is divided by tenant and the query has none, so nothing was searched.
    needs_tenant: bool = False
    # Why one kind of search could not run. The other's results are still there.
    problem: str | None = None
    problem_may_pass: bool = False

    def complete_hits(self) -> list[Hit]:
        if self.needs_tenant:
            raise NoTenant
        if self.problem:
            raise (Unavailable if self.problem_may_pass else BadInput)(self.problem)
        return self.hits


@dataclass(frozen=True)
class Served:
    """The chunks that an app gave to one tenant."""

    contexts: Sequence[Context]
    tenant: str | None = None
    scope: Mapping[str, str] = field(default_factory=dict)


class Origin(Record):
    """What the corpus knows of a served chunk."""

    # Never present unless the tenant and scope may read it.
    chunk: Chunk | None = None
    # The other tenant who owns the chunk or its document.
    leaked_from: str | None = None


class Corpus(Protocol):
    """A read-only view of a collection, safe to call from several threads.

    Every method but `exists` and `check` raises NoCorpus if there is none, Unavailable while Qdrant
    is down, and BadInput if the settings do not fit the collection. Text comes back as stored:
    redact it before it is kept.
    """

    def exists(self) -> bool:
        """Whether a collection is configured or an index is built. It loads nothing."""

    def explore(self, queries: Sequence[Query], limit: int) -> list[Found]:
        """Whatever can be found for each query, within its tenant and scope."""

    def trace(self, served: Sequence[Served]) -> list[list[Origin]]:
        """An origin for each context, in order."""

    def chunks(self, tenant: str | None = None) -> Iterator[Chunk]:
        """The chunks that a tenant may read. Without one, those of all tenants."""

    def version(self) -> str:
        """A short digest that changes when the chunks do."""

    def check(self) -> list[Finding]:
        """Whether the settings fit the collection, for `ragmeter doctor`."""

    def search(self, queries: Sequence[Query], limit: int) -> list[list[Hit]]:
        """The best chunks for each query. Raises where `explore` would give partial results."""
        return [found.complete_hits() for found in self.explore(queries, limit)]

    def fetch(
        self, ids: Sequence[str], tenant: str | None = None, scope: Mapping[str, str] | None = None
    ) -> list[Chunk]:
        """The chunks with these ids that the tenant and scope may read, in order."""
        contexts = [Context.model_construct(id=chunk_id) for chunk_id in ids]
        (origins,) = self.trace([Served(contexts, tenant, scope or {})])
        return [origin.chunk for origin in origins if origin.chunk]
