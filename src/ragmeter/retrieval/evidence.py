"""Finds a sample's evidence by its text, which outlives chunk ids."""

from collections.abc import Sequence
from functools import lru_cache

from ragmeter.models.replay import Chunk
from ragmeter.models.sample import Evidence, Sample
from ragmeter.text.terms import words

# A shorter piece, such as a heading, is part of too many passages to stand for one.
_SHORTEST_PIECE = 40


@lru_cache(maxsize=1024)
def spaced_words(text: str) -> str:
    """The text's words between single spaces, for looking a phrase up in it."""
    return f" {' '.join(words(text))} "


def contains(text: str, part: str) -> bool:
    """Whether the words of `part` are in `text`, in a row."""
    return spaced_words(part) in spaced_words(text)


def same_passage(first: str, second: str) -> bool:
    """Whether two texts are cuts of one passage: one holds the other, or they overlap by half.

    Case, spacing and punctuation may differ. A changed word or number makes another passage.
    """
    shorter, longer = sorted((spaced_words(first), spaced_words(second)), key=len)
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
    plain, quote = spaced_words(text), spaced_words(evidence)
    # Without the closing space, a Korean quote may end before its particle.
    if not quote.isspace() and (quote if quote[-2].isascii() else quote[:-1]) in plain:
        return True
    key = spaced_words(answer or "").rstrip()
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
