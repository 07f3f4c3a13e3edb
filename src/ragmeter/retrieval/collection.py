"""What the two ways of reading a Qdrant collection share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from qdrant_client import models as qdrant

from ragmeter.errors import BadInput
from ragmeter.retrieval.access import Rule
from ragmeter.retrieval.lexical import own_query, qdrant_bm25_query
from ragmeter.retrieval.payloads import Layout, Point
from ragmeter.settings.retrieval import CorpusSettings

OWN_DENSE = "dense"
OWN_SPARSE = "bm25"
SAMPLED_VECTORS = 8

# Best first, and a higher score is better whatever the distance.
Ranked = list[tuple[Point, float]]


class Stored(NamedTuple):
    """A point with its vectors, to check the encoders against."""

    point: Point
    dense: Sequence[float] | None
    sparse_indices: Sequence[int]


@dataclass(frozen=True)
class Vectors:
    """Which of a collection's vectors are searched."""

    dense: str | None
    size: int
    distance: qdrant.Distance
    sparse: str | None
    is_own: bool

    @property
    def names(self) -> list[str]:
        return [name for name in (self.dense, self.sparse) if name is not None]

    def sparse_query(self, text: str) -> list[int]:
        return own_query(text) if self.is_own or self.sparse is None else qdrant_bm25_query(text)

    def of(self, record: qdrant.Record) -> tuple[list[float] | None, qdrant.SparseVector | None]:
        named = record.vector if isinstance(record.vector, dict) else {"": record.vector}
        by_name: dict[str | None, object] = dict(named.items())
        dense, sparse = by_name.get(self.dense), by_name.get(self.sparse)
        return (
            dense if isinstance(dense, list) else None,
            sparse if isinstance(sparse, qdrant.SparseVector) else None,
        )

    def stored(self, point: Point, record: qdrant.Record) -> Stored:
        dense, sparse = self.of(record)
        return Stored(point, dense, sparse.indices if sparse else [])


def choose_vectors(settings: CorpusSettings, params: qdrant.CollectionParams) -> Vectors:
    named = params.vectors if isinstance(params.vectors, dict) else {"": params.vectors}
    dense = {name: each for name, each in named.items() if each and not each.multivector_config}
    sparse = params.sparse_vectors or {}
    is_own = settings.collection is None
    dense_name, sparse_name = settings.dense_vector, settings.sparse_vector
    if is_own:
        dense_name, sparse_name = OWN_DENSE, OWN_SPARSE if OWN_SPARSE in sparse else None
    elif dense_name is None and len(dense) == 1:
        (dense_name,) = dense
    if dense_name not in dense and (dense or dense_name):
        raise BadInput(f"set corpus.dense_vector to one of the dense vectors {sorted(dense)}")
    if sparse_name is not None and sparse_name not in sparse:
        raise BadInput(f"corpus.sparse_vector is none of the sparse vectors {sorted(sparse)}")
    if dense_name is None:
        return Vectors(None, 0, qdrant.Distance.COSINE, sparse_name, is_own)
    return Vectors(
        dense_name, dense[dense_name].size, dense[dense_name].distance, sparse_name, is_own
    )


class Collection(Protocol):
    name: str
    layout: Layout
    vectors: Vectors
    size: int
    samples: list[Stored]

    def search_dense(
        self, vectors: Sequence[Sequence[float]], rules: Sequence[Rule], limit: int
    ) -> list[Ranked]: ...

    def search_lexical(
        self, texts: Sequence[str], rules: Sequence[Rule], limit: int
    ) -> list[Ranked]: ...

    def with_ids(self, ids: Sequence[str]) -> list[Point]:
        """Every tenant's points whose chunk id or own id is one of these."""

    def of_documents(self, document_ids: Sequence[str]) -> list[Point]:
        """Every tenant's points of these documents."""

    def points(self, rule: Rule = ()) -> Iterator[Point]:
        """The points that pass the rule and the fixed filter."""
