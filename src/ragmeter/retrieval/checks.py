"""Whether the settings fit the collection: its vectors, its fields and its size."""

from collections.abc import Iterator

import numpy as np

from ragmeter.errors import RagmeterError
from ragmeter.models.finding import Finding, Severity
from ragmeter.retrieval.collection import Collection
from ragmeter.retrieval.embedder import Embedder
from ragmeter.retrieval.location import LOCAL_MODE_CHUNKS, OUTGROWN
from ragmeter.retrieval.payloads import embedded_forms
from ragmeter.settings.retrieval import CorpusSettings

# Cosines between a stored vector and the same text embedded again.
_SAME_VECTOR = 0.97
_SAME_SPACE = 0.6


def _cosines(collection: Collection, embedder: Embedder) -> tuple[list[float], str | None]:
    """How near each sampled vector is to its text embedded again, or why they cannot compare."""
    cosines = []
    for point, stored, _ in collection.samples:
        if stored is None or not point.chunk.text:
            continue
        vectors = embedder.passages(sorted(set(embedded_forms(point))))
        if vectors.shape[1] != len(stored):
            return [], (
                f"the embedder {embedder.name} gives {vectors.shape[1]} dimensions and the "
                f"collection has {len(stored)}: set corpus.embedder to the model that filled it"
            )
        lengths = np.linalg.norm(vectors, axis=1) * np.linalg.norm(stored)
        cosines.append(float(np.nan_to_num(vectors @ stored / np.maximum(lengths, 1e-12)).max()))
    return cosines, None


def _other_embedder(embedder: Embedder, cosines: list[float]) -> str:
    return (
        f"the embedder {embedder.name} does not match the stored vectors (cosine at most "
        f"{max(cosines):.2f}): set corpus.embedder to the model that made them, or rebuild them"
    )


def embedder_problem(
    collection: Collection, embedder: Embedder, settings: CorpusSettings
) -> str | None:
    """Why a dense search would be noise. A named embedder is trusted, so that a run against
    damaged vectors shows the damage."""
    if collection.vectors.is_own:
        built_with = next((each.point.payload.get("embedder") for each in collection.samples), None)
        if built_with in (None, embedder.signature):
            return None
        return (
            f"the index was built with the embedder {built_with}, and the settings name "
            f"{embedder.signature}: run `ragmeter index --rebuild`"
        )
    if settings.embedder:
        return None
    cosines, problem = _cosines(collection, embedder)
    return _other_embedder(embedder, cosines) if cosines and max(cosines) < _SAME_SPACE else problem


def sparse_problem(collection: Collection) -> str | None:
    """Terms numbered by another encoder would match nothing, and pass for a gap in the corpus."""
    if collection.vectors.sparse is None or collection.vectors.is_own:
        return None
    stored = known = 0
    for point, _, indices in collection.samples:
        stored += len(indices)
        known += len(set(collection.vectors.sparse_query(point.chunk.text)).intersection(indices))
    if known * 2 > stored:
        return None
    return (
        f"the sparse vector {collection.vectors.sparse} was not made by Qdrant/bm25: unset "
        "corpus.sparse_vector, and ragmeter searches the text itself"
    )


def check_collection(
    collection: Collection, embedder: Embedder, settings: CorpusSettings
) -> Iterator[Finding]:
    def finding(rule: str, severity: Severity, message: str) -> Finding:
        return Finding(
            id=collection.name, rule=f"corpus_{rule}", severity=severity, message=message
        )

    if next(collection.points(), None) is None:
        reason = "no chunk passes corpus.filter" if collection.size else "the collection is empty"
        yield finding("size", Severity.ERROR, reason)
        return
    if not settings.url and collection.size > LOCAL_MODE_CHUNKS:
        yield finding("size", Severity.WARNING, f"{collection.size:,} chunks; {OUTGROWN}")
    else:
        yield finding("size", Severity.OK, f"{collection.size:,} chunks")
    layout = collection.layout
    fields = {"id": layout.id, "document": layout.document, "tenant": layout.tenant}
    for name, path in fields.items():
        if path and not layout.has(path):
            message = f"no chunk has the field {'.'.join(path)}, which corpus.{name}_field names"
            yield finding("fields", Severity.ERROR, message)
    if layout.tenant and layout.has(layout.tenant):
        yield finding("isolation", Severity.OK, f"tenants are divided by {'.'.join(layout.tenant)}")
    if problem := sparse_problem(collection):
        yield finding("lexical", Severity.ERROR, problem)
    elif (
        settings.url and not collection.vectors.sparse and collection.size > settings.memory_chunks
    ):
        message = (
            "too many chunks for a lexical search in memory, so `knowledge_gap` is never "
            "diagnosed: raise corpus.memory_chunks, or set corpus.sparse_vector"
        )
        yield finding("lexical", Severity.WARNING, message)
    if collection.vectors.dense is not None:
        yield finding("embedder", *_check_embedder(collection, embedder, settings))


def _check_embedder(
    collection: Collection, embedder: Embedder, settings: CorpusSettings
) -> tuple[Severity, str]:
    try:
        cosines, problem = _cosines(collection, embedder)
    except RagmeterError as error:
        return Severity.ERROR, str(error)
    if collection.vectors.is_own:
        problem = embedder_problem(collection, embedder, settings) or problem
    if problem or not cosines:
        return Severity.ERROR, problem or "none of the sampled chunks has both text and a vector"
    if max(cosines) < _SAME_SPACE:
        return Severity.ERROR, _other_embedder(embedder, cosines)
    if differing := [cosine for cosine in cosines if cosine < _SAME_VECTOR]:
        return Severity.ERROR if min(cosines) < _SAME_SPACE else Severity.WARNING, (
            f"{len(differing)} of {len(cosines)} stored vectors do not match their text under the "
            f"embedder {embedder.name} (cosine down to {min(cosines):.2f}): check corpus.pooling "
            "and corpus.passage_prefix, or whether the vectors are stale"
        )
    return Severity.OK, f"{embedder.name} matches {len(cosines)} stored vectors"
