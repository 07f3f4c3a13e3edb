"""Turns what an app has at hand into the logger's JSON."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from ragmeter.sdk.payloads import history_in


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat()
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return list(value)
    return str(value)


_STRICT = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_plain)


def encode(fields: Mapping[str, Any]) -> bytes:
    """A snapshot as valid JSON, so that no one item can spoil its batch."""
    try:
        text = _STRICT.encode(fields)
    except ValueError:
        # JSON has no NaN or infinity: such a number is sent as absent.
        lenient = json.dumps(fields, default=_plain)
        text = _STRICT.encode(json.loads(lenient, parse_constant=lambda _: None))
    return text.encode(errors="replace")


def as_history(history: Iterable[Any]) -> list[Any]:
    """Plain turns go as they are. Messages of a framework, or in parts, are made plain."""
    turns = list(history)
    if all(isinstance(turn, dict) and isinstance(turn.get("content"), str) for turn in turns):
        return turns
    return history_in(turns)


def as_contexts(contexts: Any) -> list[Any]:
    if isinstance(contexts, str | Mapping) or hasattr(contexts, "model_dump"):
        contexts = [contexts]
    return [each if isinstance(each, str | dict) else _as_context(each) for each in contexts]


def _as_context(retrieved: Any) -> Any:
    """Reads the results of LangChain, LlamaIndex and Qdrant, without importing any of them."""
    if isinstance(retrieved, tuple):
        document, score = retrieved
        return {**_as_context(document), "score": score}
    if hasattr(retrieved, "page_content"):
        return document_context(retrieved.page_content, retrieved.metadata, retrieved.id)
    if hasattr(retrieved, "node"):
        node = retrieved.node
        return {
            "id": node.node_id,
            "document_id": node.ref_doc_id,
            "text": node.get_content(),
            "score": retrieved.score,
        }
    if hasattr(retrieved, "payload"):
        # Only the corpus settings know which payload field is the text, so the evaluator reads it.
        return {"id": retrieved.id, "score": getattr(retrieved, "score", None)}
    return retrieved


def document_context(text: Any, metadata: Mapping[str, Any], own_id: Any) -> dict[str, Any]:
    """A LangChain document as a context. Its Qdrant store puts the point's id under `_id`."""
    return {
        "id": metadata.get("_id", own_id),
        "document_id": metadata.get("document_id", metadata.get("source")),
        "text": text,
        "score": metadata.get("relevance_score"),
    }
