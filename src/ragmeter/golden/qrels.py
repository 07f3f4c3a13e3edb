"""Samples from the relevance judgements of a BEIR or TREC collection."""

from pathlib import Path

from ragmeter.errors import BadInput
from ragmeter.formats import read_records
from ragmeter.golden.review import follow_grades
from ragmeter.golden.split import VALIDATION
from ragmeter.golden.trec import QRELS, TOPICS, read_trec
from ragmeter.models.base import Record
from ragmeter.models.sample import HOLDS_ANSWER, UNRELATED, Evidence, ReviewStatus, Sample
from ragmeter.retrieval import beir

# The qrels file of the samples that have no split.
UNASSIGNED = "unassigned"


class _Passage(Record):
    id: str
    text: str = ""


def read_qrels_folder(folder: Path, encoding: str) -> list[Sample]:
    if (folder / QRELS).is_file():
        return from_qrels(read_trec(folder / QRELS, folder / TOPICS, encoding), {})
    if not beir.is_beir(folder):
        raise BadInput(
            f"{folder} is neither BEIR ({beir.QUERIES_FILE} and qrels/) "
            f"nor TREC ({TOPICS} and {QRELS})"
        )
    samples = []
    for split in sorted(path.stem for path in (folder / "qrels").glob("*.tsv")):
        name = {"dev": VALIDATION, UNASSIGNED: None}.get(split, split)
        samples += [s.model_copy(update={"split": name}) for s in beir.read_samples(folder, split)]
    judged = {chunk for sample in samples for chunk in sample.relevance_scores}
    corpus = folder / beir.CORPUS_FILE
    passages = read_records(corpus, _Passage) if corpus.is_file() else ()
    return from_qrels(samples, {each.id: each.text for each in passages if each.id in judged})


def from_qrels(samples: list[Sample], texts: dict[str, str]) -> list[Sample]:
    """Puts the grades on ragmeter's scale: a collection's highest grade holds the answer."""
    top = max((grade for each in samples for grade in each.relevance_scores.values()), default=0)
    shift = max(HOLDS_ANSWER - top, 0)
    for sample in samples:
        sample.relevance_scores = {
            chunk: min(grade + shift, HOLDS_ANSWER) if grade > 0 else UNRELATED
            for chunk, grade in sample.relevance_scores.items()
        }
        sample.evidence = [
            Evidence(chunk_id=chunk, text=texts[chunk])
            for chunk in sample.relevance_scores
            if chunk in texts
        ]
        sample.relevant_chunks = follow_grades(sample).relevant_chunks
        sample.relevant_documents = list(sample.relevant_chunks)
        sample.review_status = ReviewStatus.CANDIDATE
    return samples
