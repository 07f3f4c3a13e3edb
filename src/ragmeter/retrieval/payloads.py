"""Reads chunks out of Qdrant payloads: LangChain's, LlamaIndex's, or any with named fields."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from ragmeter.errors import BadInput
from ragmeter.models.replay import Chunk
from ragmeter.settings.retrieval import CorpusSettings

Payload = Mapping[str, Any]
FieldPath = tuple[str, ...]

# LlamaIndex keeps the whole node, as JSON, in this field.
_NODE = "_node_content"
_TEXT_FIELDS = ("page_content", "text", "content")
_TENANT_FIELDS = ("tenant", "tenant_id")


@dataclass(slots=True)
class Point:
    key: str | int
    chunk: Chunk
    payload: Payload
    owners: list[str]
    parent_owners: list[str]
    passes_filter: bool = True


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def values_at(payload: Payload, path: FieldPath | None) -> list[str]:
    """A field's values as text, so that the tenant "7" owns a chunk whose field is 7 or [7, 8]."""
    if path is None:
        return []
    value: Any = payload
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    values = value if isinstance(value, list) else [value]
    return [as_text(each) for each in values if each is not None and each != ""]


def _first(payload: Payload, path: FieldPath | None) -> str | None:
    return next(iter(values_at(payload, path)), None)


def titled_text(chunk: Chunk) -> str:
    """What is embedded and searched."""
    is_repeated = not chunk.title or chunk.text.startswith(chunk.title)
    return chunk.text if is_repeated else f"{chunk.title}\n{chunk.text}"


class Layout:
    """Where each part of a chunk is kept: as the settings say, or else as `sample` shows."""

    def __init__(self, settings: CorpusSettings, sample: Sequence[Payload]) -> None:
        self._sample = sample
        self._top_level = {name for payload in sample for name in payload}
        self._is_nested = any(isinstance(payload.get("metadata"), dict) for payload in sample)
        self.text = self._field(settings.text_field, *_TEXT_FIELDS)
        self.id = self._field(settings.id_field, "chunk_id", "id")
        if settings.id_field is None and settings.collection and not self._is_unique(self.id):
            self.id = None
        self.document = self._field(settings.document_field, "document_id", "doc_id", "source")
        self.tenant = self._field(settings.tenant_field, *_TENANT_FIELDS)
        self._title = self._field(None, "title")
        self._version = self._field(None, "document_version", "version")
        self._parent_tenant = self.path(settings.parent_tenant_field or "document_tenant")
        # A sample can miss the first chunks to have an owner. They must not pass for unowned.
        is_guessed = settings.tenant_field is None and self.tenant is None
        self._owner_paths = [*map(self.path, _TENANT_FIELDS)] if is_guessed else [self.tenant]
        self._is_isolated = settings.tenant_field != ""

    def path(self, name: str) -> FieldPath:
        """A field may be named as the app's code names it, without LangChain's `metadata.`."""
        path = tuple(name.split("."))
        return ("metadata", *path) if self._is_nested and path[0] not in self._top_level else path

    def has(self, path: FieldPath | None) -> bool:
        return any(values_at(payload, path) for payload in self._sample)

    def require_text(self, collection: str) -> None:
        if self._sample and not self.has(self.text) and _NODE not in self._top_level:
            raise BadInput(
                f"found no text in the collection {collection}: set corpus.text_field to one of "
                f"its fields ({', '.join(sorted(self._top_level)[:20])})"
            )

    def point(self, key: str | int, payload: Payload) -> Point:
        node = _node(payload)
        owners = [owner for path in self._owner_paths for owner in values_at(payload, path)]
        source = node.get("relationships", {}).get("1") or {}
        parent_owners = values_at(payload, self._parent_tenant) or values_at(
            source.get("metadata", {}), self.tenant
        )
        document_id = _first(payload, self.document)
        chunk = Chunk(
            id=_first(payload, self.id) or str(key),
            text=_first(payload, self.text) or _node_text(node),
            document_id=None if node and document_id == "None" else document_id,
            document_version=_first(payload, self._version),
            title=_first(payload, self._title),
            tenant=owners[0] if owners else None,
        )
        return Point(key, chunk, payload, owners, parent_owners if self._is_isolated else [])

    def _field(self, named: str | None, *usual: str) -> FieldPath | None:
        if named is not None:
            return self.path(named) if named else None
        paths = (path for name in usual for path in ((name,), ("metadata", name)))
        return next((path for path in paths if self.has(path)), None)

    def _is_unique(self, path: FieldPath | None) -> bool:
        """A `chunk_id` that counts from 0 in each document names no chunk."""
        owners = [self.path(name) for name in _TENANT_FIELDS]
        ids = {tuple(_first(payload, at) for at in (path, *owners)) for payload in self._sample}
        return len(ids) == len(self._sample)


def _node(payload: Payload) -> dict[str, Any]:
    try:
        node = orjson.loads(payload[_NODE]) if _NODE in payload else {}
    except orjson.JSONDecodeError:
        return {}
    return node if isinstance(node, dict) else {}


def _node_text(node: dict[str, Any]) -> str:
    return node.get("text") or (node.get("text_resource") or {}).get("text") or ""


def embedded_forms(point: Point) -> Iterator[str]:
    """The texts that a chunk's stored vector may have been made from."""
    yield point.chunk.text
    yield titled_text(point.chunk)
    if node := _node(point.payload):
        hidden = node.get("excluded_embed_metadata_keys", [])
        lines = [f"{k}: {v}" for k, v in node.get("metadata", {}).items() if k not in hidden]
        yield "\n".join([*lines, "", point.chunk.text]).strip()
