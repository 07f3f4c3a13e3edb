"""Writes samples in the forms that other tools read."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any

from ragmeter.errors import BadInput
from ragmeter.formats import replacing, write_csv, write_jsonl
from ragmeter.formats.writers import json_line
from ragmeter.golden.files import METADATA
from ragmeter.golden.qrels import UNASSIGNED
from ragmeter.golden.split import SPLITS, TEST, VALIDATION
from ragmeter.golden.trec import grades_of, write_trec
from ragmeter.models.sample import Sample


class Target(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"
    RAGAS = "ragas"
    DEEPEVAL = "deepeval"
    BEIR = "beir"
    TREC = "trec"


def sample_row(sample: Sample) -> dict[str, Any]:
    """The public fields always, and the others where they say something."""
    public = ("relevant_documents", "relevant_chunks", "relevance_scores", "hard_negatives")
    fields = sample.to_json()
    return {
        name: value for name, value in fields.items() if name in public or value not in ([], {})
    }


def export(samples: Sequence[Sample], target: Target, path: Path) -> None:
    """BEIR and TREC are folders; the others are one file."""
    match target:
        case Target.JSONL:
            write_jsonl(path, map(sample_row, samples))
        case Target.CSV:
            rows = [sample_row(sample) for sample in samples]
            used = {name for row in rows for name in row}
            write_csv(path, [name for name in Sample.model_fields if name in used], rows)
        case Target.RAGAS:
            write_jsonl(path, _rows(samples, "user_input", "reference", "reference_contexts"))
        case Target.DEEPEVAL:
            lines = map(json_line, _rows(samples, "input", "expected_output", "context"))
            with replacing(path) as file:
                file.write(f"[\n{','.join(lines)}]\n")
        case Target.BEIR:
            _write_beir(samples, path)
        case Target.TREC:
            write_trec(samples, path)


def _rows(
    samples: Sequence[Sample], question: str, reference: str, contexts: str
) -> Iterator[dict[str, Any]]:
    for sample in samples:
        rest = sample_row(sample)
        yield {
            question: rest.pop("question"),
            reference: rest.pop("reference_answer", None),
            contexts: [each.text for each in sample.relevant_evidence()],
            METADATA: rest,
        }


def _write_beir(samples: Sequence[Sample], folder: Path) -> None:
    """The corpus file holds the chunks that the samples quote, and not the whole corpus."""
    judged: dict[str, list[tuple[str, str, int]]] = defaultdict(list)
    passages: dict[str, dict[str, Any]] = {}
    owners: dict[str, str | None] = {}
    for sample in samples:
        if sample.split not in (None, *SPLITS, "dev"):
            raise BadInput(f"sample {sample.id}: BEIR's splits are {', '.join(SPLITS)}")
        split = "dev" if sample.split == VALIDATION else sample.split or UNASSIGNED
        judged[split] += [(sample.id, *grade) for grade in grades_of(sample).items()]
        for each in sample.evidence:
            if each.chunk_id is None:
                continue
            row = {"_id": each.chunk_id, "title": "", "text": each.text}
            first = passages.setdefault(each.chunk_id, row)
            if owners.setdefault(each.chunk_id, sample.tenant) != sample.tenant and first != row:
                raise BadInput(f"two tenants have a chunk {each.chunk_id}: export one, by --tenant")
    if judged.keys() == {UNASSIGNED}:
        judged = {TEST: judged[UNASSIGNED]}
    write_jsonl(folder / "corpus.jsonl", passages.values())
    write_jsonl(folder / "queries.jsonl", map(_beir_query, samples))
    for split, rows in judged.items():
        with replacing(folder / "qrels" / f"{split}.tsv") as file:
            writer = csv.writer(file, delimiter="\t", lineterminator="\n")
            writer.writerows([("query-id", "corpus-id", "score"), *rows])


def _beir_query(sample: Sample) -> dict[str, Any]:
    answers = [sample.reference_answer] if sample.reference_answer else []
    metadata = {"answers": answers, "question_type": sample.question_type}
    return {"_id": sample.id, "text": sample.question, "metadata": metadata}
