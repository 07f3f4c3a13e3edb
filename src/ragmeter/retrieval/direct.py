"""The corpus, read from Qdrant by this process."""

from __future__ import annotations

import hashlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from ragmeter.batching import batched
from ragmeter.errors import BadInput, RagmeterError, Unavailable
from ragmeter.models.finding import Finding, Severity
from ragmeter.models.replay import Chunk
from ragmeter.retrieval.corpus import MAX_HITS, Corpus, Found, NoCorpus, Origin, Query, Served
from ragmeter.retrieval.location import corpus_exists
from ragmeter.settings import Settings

if TYPE_CHECKING:
    from ragmeter.inference import Models
    from ragmeter.retrieval.catalogue import Catalogue
    from ragmeter.retrieval.embedder import Embedder
    from ragmeter.retrieval.search import Searcher

_PAGE = 1000
_CHECKED_COLLECTIONS = 5
# After a timeout, so many times its length pass before Qdrant is tried again.
_REST_FACTOR = 5


class _Parts(NamedTuple):
    catalogue: Catalogue
    embedder: Embedder
    searcher: Searcher


class DirectCorpus(Corpus):
    """Imports and opens nothing until there is a corpus and something is asked of it."""

    def __init__(self, settings: Settings, models: Models) -> None:
        self.settings, self._models = settings, models
        # Called whenever the corpus is about to be read.
        self.on_read: Callable[[], None] = lambda: None
        self._parts: _Parts | None = None
        self._lock = threading.Lock()
        self._outage, self._retry_at = "", 0.0

    def exists(self) -> bool:
        return corpus_exists(self.settings)

    def explore(self, queries: Sequence[Query], limit: int) -> list[Found]:
        if not 1 <= limit <= MAX_HITS:
            raise BadInput(f"a search returns from 1 to {MAX_HITS} chunks")
        with self._reading() as parts:
            return parts.searcher.explore(queries, limit)

    def trace(self, served: Sequence[Served]) -> list[list[Origin]]:
        with self._reading() as parts:
            from ragmeter.retrieval.origins import trace

            return trace(parts.catalogue, served)

    def chunks(self, tenant: str | None = None) -> Iterator[Chunk]:
        with self._reading() as (catalogue, _, _):
            homes = {tenant: catalogue.collection_of(tenant)} if tenant else catalogue.collections()
            for home, collection in homes.items():
                if collection is None:
                    continue
                access = catalogue.access(collection, tenant, {})
                points = collection.points(access.rule if tenant else ())
                for page in batched(points, _PAGE):
                    owners = catalogue.document_owners(page) if tenant else {}
                    for point in page:
                        chunk = point.chunk
                        if catalogue.is_per_tenant:
                            chunk = chunk.model_copy(update={"tenant": home})
                        if not tenant or access.permits(point, owners.get(chunk.document_id, ())):
                            yield chunk

    def version(self) -> str:
        with self._reading() as parts:
            total = sum(each.size for each in parts.catalogue.collections().values())
        # A sum does not depend on the order. Of a very large collection, the first chunks stand
        # for the rest.
        for chunk in islice(self.chunks(), max(self.settings.corpus.memory_chunks, _PAGE)):
            total += int.from_bytes(hashlib.sha256(chunk.model_dump_json().encode()).digest())
        return f"{total % (1 << 48):012x}"

    def check(self) -> list[Finding]:
        try:
            with self._reading() as (catalogue, embedder, _):
                from ragmeter.retrieval.checks import check_collection

                collections = list(catalogue.collections().values())
                if not collections:
                    raise BadInput("no collection fits the pattern in corpus.collection")
                catalogue.document_owners([])
                return [
                    finding
                    for collection in collections[:_CHECKED_COLLECTIONS]
                    for finding in check_collection(collection, embedder, catalogue.settings)
                ]
        except RagmeterError as error:
            severity = Severity.WARNING if isinstance(error, NoCorpus) else Severity.ERROR
            return [Finding(rule="corpus", severity=severity, message=str(error))]

    def close(self) -> None:
        with self._lock:
            parts, self._parts = self._parts, None
        if parts:
            parts.catalogue.close()
            parts.embedder.close()

    @contextmanager
    def _reading(self) -> Iterator[_Parts]:
        if not self.exists():
            raise NoCorpus
        from ragmeter.retrieval.catalogue import Catalogue
        from ragmeter.retrieval.embedder import Embedder
        from ragmeter.retrieval.search import Searcher
        from ragmeter.retrieval.stores import qdrant_errors

        start = time.monotonic()
        if start < self._retry_at:
            raise Unavailable(self._outage)
        with self._lock:
            self.on_read()
            if self._parts is None:
                catalogue, embedder = (
                    Catalogue(self.settings),
                    Embedder(self.settings, self._models),
                )
                self._parts = _Parts(catalogue, embedder, Searcher(catalogue, embedder))
            parts = self._parts
        try:
            with qdrant_errors():
                yield parts
        except Unavailable as error:
            # Waiting out a timeout for every batch would stall the other scores.
            waited = min(time.monotonic() - start, self.settings.corpus.timeout_seconds)
            self._outage, self._retry_at = str(error), time.monotonic() + waited * _REST_FACTOR
            raise
