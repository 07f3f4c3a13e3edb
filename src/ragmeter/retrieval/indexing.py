"""Builds and updates ragmeter's own collection, embedding only the text that is new."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from uuid import NAMESPACE_URL, uuid5

from qdrant_client import QdrantClient
from qdrant_client import models as qdrant

from ragmeter.batching import batched
from ragmeter.errors import BadInput
from ragmeter.inference import Models
from ragmeter.models.base import Record
from ragmeter.models.replay import Chunk
from ragmeter.retrieval.collection import OWN_DENSE, OWN_SPARSE
from ragmeter.retrieval.embedder import Embedder
from ragmeter.retrieval.lexical import bm25_weights, term_counts
from ragmeter.retrieval.live import scroll
from ragmeter.retrieval.location import OWN_COLLECTION, corpus_exists
from ragmeter.retrieval.payloads import titled_text
from ragmeter.retrieval.sources import Entry, is_document
from ragmeter.retrieval.writer import create_collection, open_for_writing
from ragmeter.settings import Settings

_BATCH = 256


class Indexed(NamedTuple):
    """The payload fields that say whether a stored chunk is still current."""

    chunk_id: str
    document_id: str | None
    document_version: str | None
    tenant: str | None
    file: str | None
    embedder: str
    digest: str
    text_digest: str
    term_count: int


class Changes(Record):
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    deleted: int = 0
    # Of the added and updated, those whose text had no vector yet.
    embedded: int = 0
    chunks: int = 0
    # Chunks without a tenant in an index where others have one.
    unowned: int = 0


def update_index(
    settings: Settings,
    models: Models,
    entries: Iterable[Entry],
    is_gone: Callable[[Indexed], bool] = lambda chunk: False,
    rebuild: bool = False,
) -> Changes:
    """Stores the entries, then deletes their documents' other versions and each chunk that is not
    among them and for which `is_gone` holds. `rebuild` starts from an empty index."""
    embedder = Embedder(settings, models)
    with open_for_writing(settings, afresh=rebuild) as client:
        stored = {} if rebuild else _indexed(client)
        if built_with := {chunk.embedder for chunk in stored.values()} - {embedder.signature}:
            raise BadInput(
                f"the index was built with the embedder {min(built_with)}, and the settings name "
                f"{embedder.signature}: index the whole corpus again with --rebuild"
            )
        update = _Update(client, embedder, stored, on_server=bool(settings.corpus.url))
        for batch in batched(entries, _BATCH):
            update.write(batch)
        embedder.close()
        return update.finish(is_gone)


def remove_from_index(
    settings: Settings, ids: Collection[str] = (), tenant: str | None = None
) -> int:
    """Deletes the chunks with these chunk or document ids, or without ids all of a tenant's."""
    if settings.corpus.collection or not corpus_exists(settings) or not (ids or tenant):
        return 0
    with open_for_writing(settings) as client:
        keys = [
            key
            for key, chunk in _indexed(client).items()
            if tenant in (None, chunk.tenant)
            and (not ids or chunk.chunk_id in ids or chunk.document_id in ids)
        ]
        _delete(client, keys)
    return len(keys)


def _indexed(client: QdrantClient) -> dict[str, Indexed]:
    if not client.collection_exists(OWN_COLLECTION):
        return {}
    records = scroll(client, OWN_COLLECTION, fields=list(Indexed._fields))
    return {str(record.id): _summary(record.payload or {}) for record in records}


def _summary(payload: dict[str, Any]) -> Indexed:
    return Indexed._make(map(payload.get, Indexed._fields))


def _delete(client: QdrantClient, keys: Sequence[str]) -> None:
    for batch in batched(keys, _BATCH):
        client.delete(OWN_COLLECTION, qdrant.PointIdsList(points=[*batch]))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


class _Update:
    def __init__(
        self, client: QdrantClient, embedder: Embedder, stored: dict[str, Indexed], on_server: bool
    ) -> None:
        self._client, self._embedder, self._stored = client, embedder, stored
        self._on_server = on_server
        self._is_created = bool(stored)
        self._by_text = {chunk.text_digest: key for key, chunk in stored.items()}
        self._term_total = sum(chunk.term_count for chunk in stored.values())
        self._current: set[str] = set()
        self._withdrawn: set[str] = set()
        self._versions: dict[tuple[str | None, str | None], set[str | None]] = {}
        self._changes = Changes()

    def write(self, entries: Sequence[Entry]) -> None:
        changed: dict[str, Entry] = {}
        for entry in entries:
            # Two tenants may each have a chunk with this id.
            key = str(uuid5(NAMESPACE_URL, f"{entry.tenant or ''}\x00{entry.id}"))
            if entry.deleted:
                self._withdrawn.add(key)
                continue
            self._current.add(key)
            if entry.document_id and entry.document_version:
                versions = self._versions.setdefault((entry.tenant, entry.document_id), set())
                versions.add(entry.document_version)
            old = self._stored.get(key)
            if old and old.digest == _digest(entry.model_dump_json()):
                self._changes.unchanged += 1
                continue
            if old:
                _refuse_a_clash(old, entry)
                self._changes.updated += 1
            else:
                self._changes.added += 1
            changed[key] = entry
        if changed:
            self._upsert(changed)

    def finish(self, is_gone: Callable[[Indexed], bool]) -> Changes:
        if not (self._current or self._withdrawn):
            raise BadInput("found no chunk to index, so the index stays as it was")

        def is_replaced(chunk: Indexed) -> bool:
            versions = self._versions.get((chunk.tenant, chunk.document_id))
            return versions is not None and chunk.document_version not in versions

        gone = [
            key
            for key, chunk in self._stored.items()
            if key not in self._current
            and (key in self._withdrawn or is_replaced(chunk) or is_gone(chunk))
        ]
        _delete(self._client, gone)
        for key in gone:
            del self._stored[key]
        changes = self._changes
        changes.deleted, changes.chunks = len(gone), len(self._stored)
        changes.unowned = sum(not chunk.tenant for chunk in self._stored.values())
        if changes.unowned == changes.chunks:
            changes.unowned = 0
        return changes

    def _upsert(self, entries: dict[str, Entry]) -> None:
        texts = [titled_text(Chunk(id="", text=e.text, title=e.title)) for e in entries.values()]
        dense = self._vectors(texts)
        if not self._is_created:
            create_collection(self._client, len(dense[0]), self._on_server)
            self._is_created = True
        counts = list(map(term_counts, texts)) if self._on_server else []
        points = []
        for row, (key, entry) in enumerate(entries.items()):
            payload = entry.model_dump(exclude={"id", "deleted"}) | {
                "chunk_id": entry.id,
                "embedder": self._embedder.signature,
                "digest": _digest(entry.model_dump_json()),
                "text_digest": _digest(texts[row]),
                "term_count": int(counts[row].values.sum()) if counts else 0,
            }
            points.append(
                qdrant.PointStruct(id=key, vector={OWN_DENSE: dense[row]}, payload=payload)
            )
            self._remember(key, _summary(payload))
        for point, counted in zip(points, counts, strict=False):
            indices, weights = bm25_weights(counted, self._term_total / len(self._stored))
            sparse = qdrant.SparseVector(indices=indices.tolist(), values=weights.tolist())
            point.vector[OWN_SPARSE] = sparse  # type: ignore[index, call-overload]
        self._client.upsert(OWN_COLLECTION, points)

    def _remember(self, key: str, chunk: Indexed) -> None:
        if old := self._stored.get(key):
            self._term_total -= old.term_count
            if self._by_text.get(old.text_digest) == key:
                del self._by_text[old.text_digest]
        self._term_total += chunk.term_count
        self._stored[key], self._by_text[chunk.text_digest] = chunk, key

    def _vectors(self, texts: Sequence[str]) -> list[list[float]]:
        """A text that only moved to another id or version keeps its vector."""
        known = {self._by_text[d]: text for text in texts if (d := _digest(text)) in self._by_text}
        vectors: dict[str, Any] = {}
        if known:
            records = self._client.retrieve(OWN_COLLECTION, list(known), False, [OWN_DENSE])
            for record in records:
                if isinstance(record.vector, dict):
                    vectors[known[str(record.id)]] = record.vector[OWN_DENSE]
        if new := [text for text in dict.fromkeys(texts) if text not in vectors]:
            vectors.update(zip(new, self._embedder.passages(new).tolist(), strict=True))
            self._changes.embedded += len(new)
        return [vectors[text] for text in texts]


def _refuse_a_clash(old: Indexed, entry: Entry) -> None:
    """Two folders may each have a README.md, and one must not overwrite the other."""
    if old.file and entry.file and old.file != entry.file:
        first = Path(old.file)
        if is_document(first) and is_document(Path(entry.file)) and first.exists():
            raise BadInput(
                f"{old.file} and {entry.file} would both be the document {entry.document_id}: "
                "index a folder that holds both, or first remove the old one with --delete"
            )
