"""Finds which of today's chunks hold a quote, word for word, however the document is now cut."""

from collections import defaultdict
from collections.abc import Sequence

from ragmeter.models.replay import Chunk
from ragmeter.retrieval.evidence import spaced_words
from ragmeter.text.sentences import split_sentences
from ragmeter.text.terms import terms

# A chunk with this share of a lost quote's terms is its edited form.
_EDITED_OVERLAP = 0.5


def holders(quote: str, candidates: Sequence[Chunk]) -> list[Chunk]:
    """The chunks of one document that hold every sentence of the quote. Empty if one has changed.

    This is stricter than what a run counts as a hit, where half of a passage is enough.
    """
    documents: dict[str | None, list[Chunk]] = defaultdict(list)
    for chunk in candidates:
        if _holds(chunk, quote):
            return [chunk]
        documents[chunk.document_id].append(chunk)
    sentences = [quote[start:end] for start, end in split_sentences(quote)]
    sentences = [sentence for sentence in sentences if spaced_words(sentence).strip()]
    for chunks in documents.values():
        pieces = [_pieces(sentence, chunks) for sentence in sentences]
        if all(pieces):
            return list({chunk.id: chunk for found in pieces for chunk in found}.values())
    return []


def edited_form(quote: str, candidates: Sequence[Chunk]) -> Chunk | None:
    """The chunk that a quote with no `holders` seems to have become."""
    wanted = set(terms(quote))
    shared = [len(wanted.intersection(terms(chunk.text))) for chunk in candidates]
    if not shared or max(shared) < _EDITED_OVERLAP * len(wanted):
        return None
    return candidates[shared.index(max(shared))]


def answering(pieces: list[Chunk], answer: str) -> list[Chunk]:
    """Of the pieces of one quote, as few as hold what the answer takes from them."""
    wanted = set(terms(answer))
    held = {piece.id: wanted.intersection(terms(piece.text)) for piece in pieces}
    kept: list[Chunk] = []
    for piece in sorted(pieces, key=lambda piece: -len(held[piece.id])):
        new = held[piece.id] & wanted
        if not kept or len(new) > 1 or any(term[0].isdigit() for term in new):
            kept.append(piece)
            wanted -= new
    return kept if held[kept[0].id] else pieces


def _holds(chunk: Chunk, text: str) -> bool:
    # A quote may begin or end inside a word, but 30 is not in 300.
    phrase = spaced_words(text)
    start, end = (0 if phrase[1].isdigit() else 1), (None if phrase[-2].isdigit() else -1)
    return bool(phrase.strip()) and phrase[start:end] in spaced_words(chunk.text)


def _pieces(sentence: str, chunks: list[Chunk]) -> list[Chunk]:
    for chunk in chunks:
        if _holds(chunk, sentence):
            return [chunk]
    # A cut by length falls anywhere: one chunk ends with the start, and the next goes on.
    rest = spaced_words(sentence).replace(" ", "")
    texts = [spaced_words(chunk.text).replace(" ", "") for chunk in chunks]
    found: list[Chunk] = []
    while len(found) < len(chunks):
        last = next((at for at, text in enumerate(texts) if rest in text), None)
        if last is not None:
            return [*found, chunks[last]]
        lengths = [_shared_end(text, rest) for text in texts]
        if not max(lengths):
            break
        found.append(chunks[lengths.index(max(lengths))])
        rest = rest[max(lengths) :]
    return []


def _shared_end(text: str, following: str) -> int:
    """The length of the longest end of `text` with which `following` begins."""
    at = text.find(following[0], max(0, len(text) - len(following)))
    while at >= 0 and not following.startswith(text[at:]):
        at = text.find(following[0], at + 1)
    return len(text) - at if at >= 0 else 0
