"""A BEIR folder: corpus.jsonl, queries.jsonl and qrels/SPLIT.tsv."""

from pathlib import Path

from pydantic import Field

from ragmeter.errors import BadInput
from ragmeter.formats import read_records
from ragmeter.models.base import Record
from ragmeter.models.interaction import Turn
from ragmeter.models.sample import ReviewStatus, Sample

CORPUS_FILE = "corpus.jsonl"
QUERIES_FILE = "queries.jsonl"


class _Judgement(Record):
    query_id: str
    corpus_id: str
    score: int


class _Metadata(Record):
    answers: list[str] = Field(default_factory=list)
    history: list[Turn] = Field(default_factory=list)


class _Query(Record):
    id: str
    text: str
    metadata: _Metadata = _Metadata()


def is_beir(path: Path) -> bool:
    return (path / QUERIES_FILE).is_file() and (path / "qrels").is_dir()


def read_samples(folder: Path, split: str = "test") -> list[Sample]:
    """The queries that have a relevant passage in this split, as approved samples."""
    splits = sorted(path.stem for path in (folder / "qrels").glob("*.tsv"))
    if split not in splits:
        raise BadInput(f"{folder} has no qrels/{split}.tsv. It has: {', '.join(splits) or 'none'}")
    grades: dict[str, dict[str, int]] = {}
    for each in read_records(folder / "qrels" / f"{split}.tsv", _Judgement):
        grades.setdefault(each.query_id, {})[each.corpus_id] = max(each.score, 0)
    samples = []
    for query in read_records(folder / QUERIES_FILE, _Query):
        judged = grades.pop(query.id, {})
        if relevant := [id_ for id_, grade in judged.items() if grade > 0]:
            samples.append(
                Sample(
                    id=query.id,
                    question=query.text,
                    history=query.metadata.history,
                    reference_answer=next(iter(query.metadata.answers), None),
                    relevant_chunks=relevant,
                    relevance_scores=judged,
                    review_status=ReviewStatus.APPROVED,
                    split=split,
                )
            )
    if grades:
        raise BadInput(f"qrels/{split}.tsv judges the query {min(grades)}, not in {QUERIES_FILE}")
    return samples
