"""Finds a sample's evidence by its text, which outlives chunk ids."""

from collections.abc import Sequence
from functools import lru_cache

from ragmeter.models.replay import Chunk
from ragmeter.models.sample import Evidence, Sample
from ragmeter.retrieval.corpus import Corpus, Query, SearchMode
from ragmeter.text.terms import words

_CANDIDATES = 20
# A shorter piece, such as a heading, is part of too many passages to stand for one.
_SHORTEST_PIECE = 40


@lru_cache(maxsize=256)
def _plain(text: str) -> str:
    return f" {' '.join(words(text))} "


def contains(text: str, part: str) -> bool:
    """Whether the words of `part` are in `text`, in a row."""
    return _plain(part) in _plain(text)


def same_passage(first: str, second: str) -> bool:
    """Whether two texts are cuts of one passage: one holds the other, or they overlap by half.

    Case, spacing and punctuation may differ. A changed word or number makes another passage.
    """
    shorter, longer = sorted((_plain(first), _plain(second)), key=len)
    if shorter.isspace():
        return False
    if shorter in longer:
        return len(shorter) >= min(_SHORTEST_PIECE, len(longer) / 2)
    least = max(len(shorter) // 2, _SHORTEST_PIECE)
    return _runs_into(shorter, longer, least) or _runs_into(longer, shorter, least)


def _runs_into(before: str, after: str, least: int) -> bool:
    at = before.find(after[:least])
    return at >= 0 and after.startswith(before[at:])


def holds_evidence(text: str, evidence: str, answer: str | None = None) -> bool:
    """Whether a chunk holds the evidence, or the part of it that has the answer."""
    plain, quote = _plain(text), _plain(evidence)
    # Without the closing space, a Korean quote may end before its particle.
    if not quote.isspace() and (quote if quote[-2].isascii() else quote[:-1]) in plain:
        return True
    key = _plain(answer or "").rstrip()
    return (key not in quote or key in plain) and same_passage(text, evidence)


def labelled_ids(sample: Sample, retrieved: Sequence[Chunk]) -> tuple[list[str], list[str]]:
    """The retrieved chunks under the ids that the sample knows them by, and its relevant ids.

    Where both have text, text decides: after re-chunking, an old id may name another passage.
    """
    quotes = [
        (each.chunk_id or _unnamed(sample, number), each)
        for number, each in enumerate(sample.evidence)
        if each.text.strip() and each.chunk_id not in sample.hard_negatives
    ]
    quoted = {label for label, _ in quotes}
    ids: list[str] = []
    for chunk in retrieved:
        held = [label for label, each in quotes if _counts_as(chunk, each, sample)]
        if held and chunk.id not in held:
            ids.append(next((label for label in held if label not in ids), held[0]))
        elif chunk.text and chunk.id in quoted and not held:
            ids.append(f"{chunk.id} (another passage)")
        else:
            ids.append(chunk.id)
    relevant = sample.relevant_chunks or [
        label for label, _ in quotes if label not in sample.relevance_scores
    ]
    return ids, relevant


def _unnamed(sample: Sample, number: int) -> str:
    """The label of a quote without a chunk id: its chunk's, if they pair up one to one."""
    if len(sample.relevant_chunks) == 1:
        return sample.relevant_chunks[0]
    if len(sample.relevant_chunks) == len(sample.evidence):
        return sample.relevant_chunks[number]
    return f"evidence {number + 1}"


def _counts_as(chunk: Chunk, evidence: Evidence, sample: Sample) -> bool:
    if chunk.document_id and evidence.document_id and chunk.document_id != evidence.document_id:
        return False
    return holds_evidence(chunk.text, evidence.text, sample.reference_answer)


def find_evidence(corpus: Corpus, sample: Sample) -> list[list[Chunk]]:
    """For each of the sample's quotes, the chunks that hold it today, best first."""
    queries = [
        Query(each.text, sample.tenant, sample.scope, mode=SearchMode.LEXICAL)
        for each in sample.evidence
    ]
    return [
        [
            hit.chunk
            for hit in hits
            if holds_evidence(hit.chunk.text, each.text, sample.reference_answer)
        ]
        for each, hits in zip(sample.evidence, corpus.search(queries, _CANDIDATES), strict=True)
    ]
