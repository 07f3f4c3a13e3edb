"""What Ragas and DeepEval do with their columns, beyond naming them."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from ragmeter.formats.cells import read_structure

_DEEPEVAL_SOURCE = re.compile(r"deepeval_source=(.*?),deepeval_context=(.*)", re.DOTALL)
_DEEPEVAL_OUTPUTS = ("actual_output", "expected_output")


def tools_columns(columns: Mapping[str, Any]) -> dict[str, Any]:
    """Those columns, as ragmeter would have written them. Raises ValueError, naming one."""
    changed = {}
    for column, read in _READERS.items():
        if column in columns:
            try:
                changed[column] = read(_listed(columns[column]), columns)
            except ValueError as error:
                raise ValueError(f"{column}: {error}") from None
    return changed


def _listed(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    is_list = isinstance(value, str) and value.lstrip().startswith("[")
    return read_structure(value) if is_list else value


def _split(joined: Any) -> Any:
    """In CSV and JSONL, DeepEval joins a list with `|` and escapes nothing."""
    if not isinstance(joined, str) or "|" not in joined or joined.startswith("{"):
        return joined
    parts = joined.split("|")
    if " | " in joined or not all(part.strip() for part in parts):
        raise ValueError(
            "a `|` could divide two contexts or belong to the text: write the contexts as a JSON "
            'list, as DeepEval\'s save_as("json") does'
        )
    return parts


def _deepeval_retrieved(value: Any, _: Mapping[str, Any]) -> Any:
    contexts = _split(value)
    return [_sourced(each) for each in contexts] if type(contexts) is list else _sourced(contexts)


def _sourced(context: Any) -> Any:
    marked = isinstance(context, str) and _DEEPEVAL_SOURCE.fullmatch(context)
    return {"document_id": marked[1], "text": marked[2]} if marked else context


def _deepeval_context(value: Any, columns: Mapping[str, Any]) -> Any:
    is_deepeval = "input" in columns and any(name in columns for name in _DEEPEVAL_OUTPUTS)
    return _split(value) if is_deepeval and "retrieval_context" not in columns else value


def _ragas_retrieved(texts: Any, columns: Mapping[str, Any]) -> Any:
    ids = _listed(columns.get("retrieved_context_ids"))
    if not (isinstance(texts, list) and isinstance(ids, list) and ids):
        return texts
    if len(ids) != len(texts):
        raise ValueError(f"it has {len(texts)} texts, and retrieved_context_ids {len(ids)} ids")
    return [{"id": id, "text": text} for id, text in zip(ids, texts, strict=True)]


_READERS: dict[str, Callable[[Any, Mapping[str, Any]], Any]] = {
    "retrieval_context": _deepeval_retrieved,
    "context": _deepeval_context,
    "retrieved_contexts": _ragas_retrieved,
    "ground_truths": lambda truths, _: truths,
}
