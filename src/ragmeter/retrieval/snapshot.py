"""A collection held in arrays. Local Qdrant would test every payload in Python for each query."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from qdrant_client import models as qdrant

from ragmeter.retrieval.access import Match, Rule
from ragmeter.retrieval.collection import SAMPLED_VECTORS, Ranked, Vectors
from ragmeter.retrieval.lexical import Postings, Sparse, bm25_vectors
from ragmeter.retrieval.payloads import FieldPath, Layout, Point, titled_text, values_at

Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]

_INDEXED_FIELDS = 64
# No value is ever empty, so this can stand for having none.
_NO_VALUE = ""


class Snapshot:
    def __init__(
        self,
        name: str,
        layout: Layout,
        vectors: Vectors,
        records: Sequence[qdrant.Record],
        passing: set[str] | None = None,
    ) -> None:
        """`passing` holds the ids of the points that pass the fixed filter, if there is one."""
        self.name, self.layout, self.vectors, self.size = name, layout, vectors, len(records)
        self._points = [layout.point(record_key(each), each.payload or {}) for each in records]
        for point in self._points:
            point.passes_filter = passing is None or str(point.key) in passing
        self._passing = np.array([point.passes_filter for point in self._points], bool)
        self._rows_by_key = {str(point.key): row for row, point in enumerate(self._points)}
        self._fields: dict[FieldPath, dict[str, list[int]]] = {}
        self._matrix = np.zeros((self.size, vectors.size), np.float32)
        self._has_vector = np.zeros(self.size, bool)
        self._sparse: list[Sparse] = []
        for row, record in enumerate(records):
            dense, sparse = vectors.of(record)
            if dense:
                self._matrix[row], self._has_vector[row] = dense, True
            if vectors.sparse is not None:
                indices, values = (sparse.indices, sparse.values) if sparse else ([], [])
                self._sparse.append(
                    Sparse(np.array(indices, np.uint32), np.array(values, np.float32))
                )
        spread = range(0, self.size, max(self.size // SAMPLED_VECTORS, 1))[:SAMPLED_VECTORS]
        self.samples = [vectors.stored(self._points[row], records[row]) for row in spread]

    def search_dense(
        self, vectors: Sequence[Sequence[float]], rules: Sequence[Rule], limit: int
    ) -> list[Ranked]:
        ranked = []
        for vector, rule in zip(vectors, rules, strict=True):
            rows = np.flatnonzero(self._allowed(rule) & self._has_vector)
            ranked.append(
                self._best(rows, self._closeness(np.asarray(vector, np.float32), rows), limit)
            )
        return ranked

    def search_lexical(
        self, texts: Sequence[str], rules: Sequence[Rule], limit: int
    ) -> list[Ranked]:
        ranked = []
        for text, rule in zip(texts, rules, strict=True):
            allowed = self._allowed(rule)
            scores = self._postings.scores(self.vectors.sparse_query(text), allowed)
            rows = np.flatnonzero(allowed & (scores > 0))
            ranked.append(self._best(rows, scores[rows], limit))
        return ranked

    def with_ids(self, ids: Sequence[str]) -> list[Point]:
        rows = {self._rows_by_key[id_] for id_ in ids if id_ in self._rows_by_key}
        if self.layout.id:
            rows.update(self._rows(Match(self.layout.id, tuple(ids))))
        return [self._points[row] for row in sorted(rows)]

    def of_documents(self, document_ids: Sequence[str]) -> list[Point]:
        path = self.layout.document
        rows = self._rows(Match(path, tuple(document_ids))) if path else []
        return [self._points[row] for row in rows]

    def points(self, rule: Rule = ()) -> Iterator[Point]:
        return (self._points[row] for row in np.flatnonzero(self._allowed(rule)))

    @cached_property
    def _postings(self) -> Postings:
        return Postings(self._sparse or bm25_vectors(titled_text(p.chunk) for p in self._points))

    def _closeness(self, query: Floats, rows: NDArray[np.intp]) -> Floats:
        distance = self.vectors.distance
        if distance == qdrant.Distance.COSINE:  # Qdrant stores these vectors at unit length.
            query = query / (np.linalg.norm(query) or 1)
        if distance in (qdrant.Distance.EUCLID, qdrant.Distance.MANHATTAN):
            order = 2 if distance == qdrant.Distance.EUCLID else 1
            scores = -np.linalg.norm(self._matrix[rows] - query, order, axis=1)
        elif len(rows) * 4 < self.size:  # Copying the allowed rows out pays only when they are few.
            scores = self._matrix[rows] @ query
        else:
            scores = (self._matrix @ query)[rows]
        return np.asarray(scores, np.float32)

    def _best(self, rows: NDArray[np.intp], scores: Floats, limit: int) -> Ranked:
        finite = np.isfinite(scores)
        rows, scores = rows[finite], scores[finite]
        top = np.argpartition(-scores, limit)[:limit] if len(rows) > limit else np.arange(len(rows))
        top = top[np.lexsort((rows[top], -scores[top]))]
        return [
            (self._points[row], score)
            for row, score in zip(rows[top].tolist(), scores[top].tolist(), strict=True)
        ]

    def _allowed(self, rule: Rule) -> Mask:
        allowed = self._passing
        for clause in rule:
            meeting = np.zeros(self.size, bool)
            for match in clause:
                meeting[self._rows(match)] = True
            allowed = allowed & meeting
        return allowed

    def _rows(self, match: Match) -> list[int]:
        index = self._fields.get(match.path)
        if index is None:
            index = defaultdict(list)
            for row, point in enumerate(self._points):
                for value in values_at(point.payload, match.path) or [_NO_VALUE]:
                    index[value].append(row)
            # Callers name the fields of a scope, so there may be no end to them.
            if len(self._fields) >= _INDEXED_FIELDS:
                self._fields = {}
            self._fields[match.path] = index
        values = [_NO_VALUE] if match.values is None else filter(None, match.values)
        return [row for value in values for row in index.get(value, ())]


def record_key(record: qdrant.Record | qdrant.ScoredPoint) -> str | int:
    return record.id if isinstance(record.id, int) else str(record.id)
