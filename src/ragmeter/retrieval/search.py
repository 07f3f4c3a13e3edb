"""Dense, lexical and fused search within each query's tenant and scope."""

from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

from ragmeter.batching import batched
from ragmeter.errors import BadInput, Unavailable
from ragmeter.models.replay import Hit
from ragmeter.retrieval.access import Access
from ragmeter.retrieval.catalogue import Catalogue
from ragmeter.retrieval.checks import embedder_problem, sparse_problem
from ragmeter.retrieval.collection import Collection, Ranked
from ragmeter.retrieval.corpus import Found, Query, SearchMode
from ragmeter.retrieval.embedder import Embedder
from ragmeter.retrieval.fusion import POOL, fuse

_BATCH = 64
# Terms past this add time and no precision.
_QUERY_CHARACTERS = 4000


class Searcher:
    def __init__(self, catalogue: Catalogue, embedder: Embedder) -> None:
        self._catalogue, self._embedder = catalogue, embedder
        self._problems: WeakKeyDictionary[Collection, str | None] = WeakKeyDictionary()

    def explore(self, queries: Sequence[Query], limit: int) -> list[Found]:
        catalogue = self._catalogue
        found = [Found() for _ in queries]
        rows_by_home: dict[str | None, list[int]] = {}
        for row, query in enumerate(queries):
            rows_by_home.setdefault(query.tenant if catalogue.is_per_tenant else None, []).append(
                row
            )
        for home, rows in rows_by_home.items():
            collection = catalogue.collection_of(home)
            for row in rows:
                found[row].needs_tenant = (
                    catalogue.is_divided(collection) and not queries[row].tenant
                )
            rows = [row for row in rows if not found[row].needs_tenant]
            if collection is None or not collection.size:
                continue
            for batch in batched(rows, _BATCH):
                self._fill(
                    collection, [queries[r] for r in batch], [found[r] for r in batch], limit
                )
        return found

    def _fill(
        self, collection: Collection, queries: Sequence[Query], found: Sequence[Found], limit: int
    ) -> None:
        catalogue = self._catalogue
        accesses = [catalogue.access(collection, query.tenant, query.scope) for query in queries]
        depth = max(limit, POOL)
        vectors = self._vectors(collection, queries, found)
        dense: dict[int, Ranked] = {}
        if vectors:
            rules = [accesses[row].rule for row in vectors]
            ranked = collection.search_dense(list(vectors.values()), rules, depth)
            dense = dict(zip(vectors, ranked, strict=True))
        lexical = _lexical(collection, queries, accesses, found, depth)
        owners = catalogue.document_owners(
            point for ranked in (*dense.values(), *lexical.values()) for point, _ in ranked
        )
        for row, (result, access) in enumerate(zip(found, accesses, strict=True)):
            pools = dense.get(row, []), lexical.get(row, [])
            points = {point.key: point for pool in pools for point, _ in pool}
            # The search has filtered by the chunk's fields. This adds its document's owner, and
            # does not take the search's word for the rest.
            chunks = {
                key: point.chunk
                for key, point in points.items()
                if access.permits(point, owners.get(point.chunk.document_id, ()))
            }
            by_meaning, by_terms = (
                {point.key: score for point, score in pool if point.key in chunks} for pool in pools
            )
            fused = fuse(by_meaning, by_terms, catalogue.settings.dense_weight)
            result.hits, result.dense, result.lexical = (
                [Hit(chunk=chunks[key], score=score) for key, score in list(ranking)[:limit]]
                for ranking in (fused, by_meaning.items(), by_terms.items())
            )

    def _vectors(
        self, collection: Collection, queries: Sequence[Query], found: Sequence[Found]
    ) -> dict[int, Sequence[float]]:
        """The vector of each query that has a dense search to make."""
        if collection.vectors.dense is None:
            return {}
        rows = [row for row, query in enumerate(queries) if query.mode != SearchMode.LEXICAL]
        vectors = {row: queries[row].vector for row in rows if len(queries[row].vector)}
        unembedded = [row for row in rows if row not in vectors]

        def embed() -> None:
            if collection not in self._problems:
                self._problems[collection] = embedder_problem(
                    collection, self._embedder, self._catalogue.settings
                )
            if problem := self._problems[collection]:
                raise BadInput(problem)
            texts = [queries[row].text[:_QUERY_CHARACTERS] for row in unembedded]
            vectors.update(zip(unembedded, self._embedder.queries(texts), strict=True))

        _attempt(embed, [found[row] for row in unembedded])
        size = collection.vectors.size
        for row in [row for row, vector in vectors.items() if len(vector) != size]:
            found[row].problem = (
                f"the query's vector has {len(vectors.pop(row))} dimensions and the collection's "
                f"have {size}"
            )
        return vectors


def _lexical(
    collection: Collection,
    queries: Sequence[Query],
    accesses: Sequence[Access],
    found: Sequence[Found],
    depth: int,
) -> dict[int, Ranked]:
    rows = [row for row, query in enumerate(queries) if query.mode != SearchMode.DENSE]
    ranked: dict[int, Ranked] = {}

    def search() -> None:
        if problem := sparse_problem(collection):
            raise BadInput(problem)
        texts = [queries[row].text[:_QUERY_CHARACTERS] for row in rows]
        rules = [accesses[row].rule for row in rows]
        ranked.update(zip(rows, collection.search_lexical(texts, rules, depth), strict=True))

    _attempt(search, [found[row] for row in rows])
    return ranked


def _attempt(step: Callable[[], None], affected: Sequence[Found]) -> None:
    """One kind of search failing leaves the other's results standing."""
    try:
        if affected:
            step()
    except (BadInput, Unavailable) as error:
        for found in affected:
            found.problem, found.problem_may_pass = str(error), isinstance(error, Unavailable)
