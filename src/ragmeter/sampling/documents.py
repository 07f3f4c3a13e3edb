"""Adds what the corpus knows of a candidate's chunks, and an app's log seldom says."""

import logging
from collections.abc import Mapping

from ragmeter.errors import RagmeterError
from ragmeter.golden.lookup import current_chunks
from ragmeter.golden.review import follow_grades
from ragmeter.models.replay import Chunk
from ragmeter.models.sample import Evidence, Sample, newest_version
from ragmeter.privacy import PLACEHOLDER
from ragmeter.retrieval.corpus import Corpus
from ragmeter.retrieval.evidence import contains

log = logging.getLogger(__name__)


def with_documents(candidates: list[Sample], corpus: Corpus) -> list[Sample]:
    """`split` groups by document, and `validate` needs the version to see that it is retired."""
    try:
        today = current_chunks(corpus, candidates) if corpus.exists() else None
    except RagmeterError as error:
        log.warning("drafting without the corpus's documents and versions: %s", error)
        return candidates
    return list(map(_placed, candidates, today)) if today else candidates


def _placed(candidate: Sample, chunks: Mapping[str, Chunk]) -> Sample:
    evidence = [_filled(each, chunks.get(each.chunk_id or "")) for each in candidate.evidence]
    versions = (e.document_version for e in evidence if e.chunk_id in candidate.relevant_chunks)
    changes = {
        "evidence": evidence,
        "relevant_documents": [],
        "source_version": newest_version(versions),
    }
    return follow_grades(candidate.model_copy(update=changes))


def _filled(quote: Evidence, chunk: Chunk | None) -> Evidence:
    # Production may have served an older text under the same id.
    if chunk is None or not all(contains(chunk.text, part) for part in _unredacted(quote.text)):
        return quote
    # A chunk that was logged without its document stands for one.
    is_named = quote.document_id != quote.chunk_id
    changes = {
        "document_id": quote.document_id if is_named else chunk.document_id or chunk.id,
        "document_version": chunk.document_version,
    }
    return quote.model_copy(update=changes)


def _unredacted(text: str) -> list[str]:
    return [part for part in PLACEHOLDER.sub("\0", text).split("\0") if any(map(str.isalnum, part))]
