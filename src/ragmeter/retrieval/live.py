"""A collection on a Qdrant server, read by queries."""

import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from qdrant_client import QdrantClient
from qdrant_client import models as qdrant

from ragmeter.errors import BadInput
from ragmeter.retrieval.access import Match, Rule
from ragmeter.retrieval.collection import SAMPLED_VECTORS, Ranked, choose_vectors
from ragmeter.retrieval.filters import fixed_filter, point_key, to_filter
from ragmeter.retrieval.payloads import Layout, Point
from ragmeter.retrieval.snapshot import Snapshot, record_key
from ragmeter.settings.retrieval import CorpusSettings

_PAGE = 1000
_SAMPLED_PAYLOADS = 256
_FRESH_SECONDS = 60
# At most this share of the time goes into reading a collection's text again.
_COPYING_SHARE = 0.05


def scroll(
    client: QdrantClient,
    name: str,
    condition: qdrant.Filter | None = None,
    fields: bool | list[str] = True,
) -> Iterator[qdrant.Record]:
    offset = None
    while True:
        records, offset = client.scroll(name, condition, _PAGE, offset=offset, with_payload=fields)
        yield from records
        if offset is None:
            return


class LiveCollection:
    def __init__(self, client: QdrantClient, name: str, settings: CorpusSettings) -> None:
        self._client, self.name, self._settings = client, name, settings
        info = client.get_collection(name)
        self._indexes = info.payload_schema
        self._fixed = fixed_filter(settings)
        self.size = info.points_count or 0
        self.vectors = choose_vectors(settings, info.config.params)
        records, _ = client.scroll(name, limit=_SAMPLED_PAYLOADS)
        if self.vectors.is_own:
            unowned = qdrant.IsEmptyCondition(is_empty=qdrant.PayloadField(key="tenant"))
            records += client.scroll(name, qdrant.Filter(must_not=[unowned]), limit=1)[0]
        self.layout = Layout(settings, [record.payload or {} for record in records])
        sampled, _ = client.scroll(name, limit=SAMPLED_VECTORS, with_vectors=self.vectors.names)
        self.samples = [self.vectors.stored(self._point(each), each) for each in sampled]
        # An empty collection shows no layout, so it is looked at again each time.
        self.fresh_until = time.monotonic() + (_FRESH_SECONDS if records else 0)
        self._copy: Snapshot | None = None
        self._copy_lock = threading.Lock()

    def search_dense(
        self, vectors: Sequence[Sequence[float]], rules: Sequence[Rule], limit: int
    ) -> list[Ranked]:
        is_distance = self.vectors.distance in (qdrant.Distance.EUCLID, qdrant.Distance.MANHATTAN)
        queries = [[float(value) for value in vector] for vector in vectors]
        return self._query(queries, self.vectors.dense, rules, limit, -1 if is_distance else 1)

    def search_lexical(
        self, texts: Sequence[str], rules: Sequence[Rule], limit: int
    ) -> list[Ranked]:
        if self.vectors.sparse is not None:
            queries = [
                qdrant.SparseVector(indices=indices, values=[1.0] * len(indices))
                for indices in map(self.vectors.sparse_query, texts)
            ]
            return self._query(queries, self.vectors.sparse, rules, limit, 1)
        ranked = self._text_copy().search_lexical(texts, rules, limit)
        # The copy may be minutes old: what it names is read again, with its present owner.
        keys = list({point.key for each in ranked for point, _ in each})
        present = {point.key: point for point in self._with_keys(keys)}
        return [
            [(present[point.key], score) for point, score in each if point.key in present]
            for each in ranked
        ]

    def with_ids(self, ids: Sequence[str]) -> list[Point]:
        keys = [key for key in map(point_key, ids) if key is not None]
        named = self._matching(Match(self.layout.id, tuple(ids))) if self.layout.id else []
        return list({point.key: point for point in (*named, *self._with_keys(keys))}.values())

    def of_documents(self, document_ids: Sequence[str]) -> list[Point]:
        path = self.layout.document
        return self._matching(Match(path, tuple(document_ids))) if path else []

    def points(self, rule: Rule = ()) -> Iterator[Point]:
        return map(self._point, scroll(self._client, self.name, self._filter(rule)))

    def _point(self, record: qdrant.Record | qdrant.ScoredPoint) -> Point:
        return self.layout.point(record_key(record), record.payload or {})

    def _filter(self, rule: Rule) -> qdrant.Filter | None:
        return to_filter(rule, self._indexes, self._fixed)

    def _query(
        self,
        queries: Sequence[list[float] | qdrant.SparseVector],
        using: str | None,
        rules: Sequence[Rule],
        limit: int,
        sign: int,
    ) -> list[Ranked]:
        requests = [
            qdrant.QueryRequest(
                query=query,
                using=using or None,
                filter=self._filter(rule),
                limit=limit,
                with_payload=True,
            )
            for query, rule in zip(queries, rules, strict=True)
        ]
        return [
            [(self._point(each), sign * each.score) for each in response.points]
            for response in self._client.query_batch_points(self.name, requests)
        ]

    def _matching(self, match: Match) -> list[Point]:
        if not match.values:
            return []
        condition = to_filter(((match,),), self._indexes, None)
        return self._marked(list(scroll(self._client, self.name, condition)))

    def _with_keys(self, keys: Sequence[str | int]) -> list[Point]:
        return self._marked(self._client.retrieve(self.name, keys)) if keys else []

    def _marked(self, records: Sequence[qdrant.Record]) -> list[Point]:
        """A chunk outside the fixed filter cannot be read, but serving it may still be a leak."""
        points = list(map(self._point, records))
        if self._fixed and points:
            these = qdrant.HasIdCondition(has_id=[point.key for point in points])
            condition = qdrant.Filter(must=[these, self._fixed])
            passing = set(map(record_key, scroll(self._client, self.name, condition, False)))
            for point in points:
                point.passes_filter = point.key in passing
        return points

    def _text_copy(self) -> Snapshot:
        with self._copy_lock:
            if self._copy is None:
                if self.size > self._settings.memory_chunks:
                    raise BadInput(
                        f"no lexical search: {self.name} has {self.size:,} chunks, more than "
                        "corpus.memory_chunks. Raise that, or set corpus.sparse_vector"
                    )
                start = time.monotonic()
                records = list(scroll(self._client, self.name, self._fixed))
                no_vectors = replace(self.vectors, dense=None, size=0)
                self._copy = Snapshot(self.name, self.layout, no_vectors, records)
                self.fresh_until += (time.monotonic() - start) / _COPYING_SHARE
            return self._copy
