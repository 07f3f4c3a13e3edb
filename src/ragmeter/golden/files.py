"""Reads samples from a file in ragmeter's, Ragas's or DeepEval's shape."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from ragmeter.errors import BadInput
from ragmeter.formats import BadRow, Row, read_rows, to_record
from ragmeter.formats.cells import read_structure
from ragmeter.formats.names import plain_name
from ragmeter.golden.split import SPLITS, VALIDATION
from ragmeter.models.base import Record
from ragmeter.models.evaluation import QuestionType
from ragmeter.models.sample import HOLDS_ANSWER, UNANSWERABLE, Evidence, Sample
from ragmeter.sampling.draft import text_id

# Where an export keeps the fields that Ragas and DeepEval have no name for.
METADATA = "additional_metadata"

_ID_LISTS = ("relevant_documents", "relevant_chunks", "hard_negatives")
_ID_SEPARATOR = re.compile(r"[;|\n]")
# The usual values of each label, by their plain names. Other values stay the user's own.
_KEYWORDS: dict[str, dict[str, str]] = {
    "question_type": {str(name): str(name) for name in (*QuestionType, UNANSWERABLE)},
    "difficulty": {name: name for name in ("easy", "medium", "hard")},
    "split": {name: name for name in SPLITS} | {"dev": VALIDATION},
    "app": {},
    "tenant": {},
    "persona": {},
    "source_version": {},
}


class _Passages(Record):
    """How other tools give a sample's sources."""

    reference_contexts: list[str] = Field(default_factory=list)
    reference_context_ids: list[str] = Field(default_factory=list)
    source_file: str | None = None
    document_id: str | None = None
    persona_name: str | None = None


def read_sample_file(
    path: Path,
    on_bad: Callable[[BadRow], None] | None = None,
    encoding: str = "utf-8",
    mapping: Sequence[str] | None = None,
) -> list[Sample]:
    """A sample without an id gets one from its question, which holds when rows are reordered."""
    samples = []
    made: Counter[str] = Counter()
    for row in read_rows(path, encoding, mapping):
        try:
            if isinstance(row, BadRow):
                raise BadInput(row.reason)
            sample = _to_sample(row)
        except ValueError as error:
            if on_bad is None:
                raise BadInput(f"{row.place}: {error}") from None
            on_bad(BadRow(row.place, str(error)))
            continue
        if not sample.id:
            name = question_id("s", sample)
            made[name] += 1
            sample.id = name if made[name] == 1 else f"{name}-{made[name]}"
        samples.append(sample)
    return samples


def question_id(prefix: str, sample: Sample) -> str:
    turns = [turn.content for turn in sample.history]
    asked = repr((sample.app, sample.tenant, sorted(sample.scope.items()), turns, sample.question))
    return f"{prefix}-{hashlib.sha256(asked.encode()).hexdigest()[:12]}"


def _to_sample(row: Row) -> Sample:
    fields = {name: value for name, value in row.fields.items() if value not in ("", None)}
    extra = fields.get(METADATA)
    extra = read_structure(extra) if isinstance(extra, str) else extra
    if isinstance(extra, dict):
        fields = extra | fields
    for name in _ID_LISTS:
        if isinstance(cell := fields.get(name), str):
            fields[name] = _typed_ids(name, cell)
    sample = to_record(fields, Sample)
    _tidy_labels(sample)
    if fields.keys() <= Sample.model_fields.keys():
        return sample
    return _with_passages(sample, fields)


def _typed_ids(name: str, cell: str) -> Any:
    """A list as JSON, or as people type one into a cell."""
    if not isinstance(ids := read_structure(cell), str):
        return ids
    if "," in cell and not _ID_SEPARATOR.search(cell):
        raise BadInput(
            f'{name}: a comma may part two ids or be in one: write a;b or a list, as ["a, b"]'
        )
    return [part.strip() for part in _ID_SEPARATOR.split(cell) if part.strip()]


def _tidy_labels(sample: Sample) -> None:
    """`Test` would be a split of its own, and `acme ` another tenant."""
    for name, known in _KEYWORDS.items():
        if text := getattr(sample, name):
            setattr(sample, name, known.get(plain_name(text), text.strip() or None))


def _with_passages(sample: Sample, fields: dict[str, Any]) -> Sample:
    if sample.evidence or sample.relevant_chunks:
        return sample
    # Beside an answer, old Ragas's `contexts` are what was retrieved, and not the truth.
    truth = fields.get("context") or (None if "answer" in fields else fields.get("contexts"))
    given = to_record({"reference_contexts": truth, **fields}, _Passages)
    texts, ids = given.reference_contexts, given.reference_context_ids
    if texts and len(ids) != len(texts):
        ids = [text_id(text) for text in texts]
    document = given.source_file or given.document_id
    sample.evidence = [
        Evidence(chunk_id=chunk, document_id=document, text=text)
        for chunk, text in zip(ids, texts, strict=False)
    ]
    sample.relevant_chunks = list(dict.fromkeys(ids))
    sample.relevance_scores = sample.relevance_scores or dict.fromkeys(ids, HOLDS_ANSWER)
    if not sample.relevant_documents:
        sample.relevant_documents = [document] if document else list(sample.relevant_chunks)
    sample.persona = sample.persona or given.persona_name
    return sample
