"""The rules that set a sample against its chunks: its own evidence, and any corpus."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import repeat

from ragmeter.golden.grounding import copies, unsupported
from ragmeter.golden.lookup import current_chunks, newest_versions
from ragmeter.golden.review import error, warning
from ragmeter.models.finding import Finding
from ragmeter.models.replay import Chunk
from ragmeter.models.sample import Sample
from ragmeter.privacy import Redactor
from ragmeter.retrieval.corpus import Corpus
from ragmeter.scoring.faithfulness import FaithfulnessScorer

_SCORED_TOGETHER = 16


def check_chunks(
    samples: Sequence[Sample],
    corpus: Corpus | None,
    retired: Collection[str],
    redactor: Redactor,
    scorer: FaithfulnessScorer | None,
    progress: Callable[[range], Iterable[int]],
) -> Iterator[Finding]:
    today = current_chunks(corpus, samples) if corpus else []
    has_versions = any(
        chunks[name].document_version
        for sample, chunks in zip(samples, today, strict=False)
        for name in sample.relevant_chunks
        if name in chunks
    )
    newest = newest_versions(corpus) if corpus and has_versions else {}
    checkable = []
    for sample, chunks in zip(samples, today or repeat(None), strict=False):
        yield from _check_places(sample, chunks)
        yield from _check_versions(sample, chunks or {}, newest, retired)
        texts = _texts(sample, chunks or {})
        if any(copies(sample.question, text) for text in texts):
            yield warning(sample, "copies_chunk", "the question copies its chunk's wording")
        if texts and sample.reference_answer and sample.expects_answer:
            checkable.append((sample, texts))
    if scorer:
        for start in progress(range(0, len(checkable), _SCORED_TOGETHER)):
            yield from _check_support(checkable[start : start + _SCORED_TOGETHER], redactor, scorer)


def _texts(sample: Sample, chunks: Mapping[str, Chunk]) -> list[str]:
    """Today's text of each relevant chunk, or else the text that the sample quotes."""
    texts = [chunks[name].text for name in sample.relevant_chunks if name in chunks]
    texts += [each.text for each in sample.relevant_evidence() if each.chunk_id not in chunks]
    return [text for text in texts if text.strip()]


def _check_places(sample: Sample, chunks: Mapping[str, Chunk] | None) -> Iterator[Finding]:
    quoted = {each.chunk_id: each for each in sample.evidence}
    for name in sample.relevant_chunks:
        known = (chunks or {}).get(name) or quoted.get(name)
        document = known.document_id if known else None
        # A chunk that was logged without its document stands for one.
        listed = {*sample.relevant_documents}
        if document and listed and listed.isdisjoint((document, name)):
            message = f"chunk {name} is in document {document}, which is not listed as relevant"
            yield error(sample, "chunk_not_in_document", message)
        if chunks is not None and name not in chunks:
            if sample.relevant_evidence():
                message = f"chunk {name} is not in the corpus: `refresh` looks for it by its text"
                yield warning(sample, "unknown_chunk", message)
            else:
                yield error(sample, "unknown_chunk", f"chunk {name} is not in the corpus")


def _check_versions(
    sample: Sample,
    chunks: Mapping[str, Chunk],
    newest: Mapping[tuple[str | None, str | None], str],
    retired: Collection[str],
) -> Iterator[Finding]:
    quoted = {each.chunk_id: each.document_version for each in sample.relevant_evidence()}
    used = [(each.document_id, each.document_version) for each in sample.relevant_evidence()]
    used += [(name, sample.source_version) for name in sample.relevant_documents]
    problems, current = {}, set()
    for chunk in (chunks[name] for name in sample.relevant_chunks if name in chunks):
        version = quoted.get(chunk.id) or chunk.document_version
        used.append((chunk.document_id or chunk.id, version))
        latest = newest.get((chunk.tenant, chunk.document_id))
        current.add(latest)
        if latest and version and version != latest:
            problems[chunk.document_id] = f"has version {latest}, and the sample rests on {version}"
    for document, version in used:
        if not {document, version, f"{document}@{version}"}.isdisjoint(retired):
            problems[document] = f"is retired at version {version}" if version else "is retired"
    for document, problem in problems.items():
        yield error(sample, "retired_version", f"document {document} {problem}")
    current.discard(None)
    # A source version may also name a snapshot of the whole corpus, so this is no sure error.
    is_unsure = not problems and not any(quoted.values()) and sample.source_version
    if is_unsure and current and sample.source_version not in current:
        message = f"its source version {sample.source_version} is not its documents' current one"
        yield warning(sample, "retired_version", message)


def _check_support(
    batch: Sequence[tuple[Sample, list[str]]], redactor: Redactor, scorer: FaithfulnessScorer
) -> Iterator[Finding]:
    # A contact may be a placeholder on one side and written out on the other.
    redacted = []
    for sample, texts in batch:
        reference, *passages = redactor.texts([sample.reference_answer or "", *texts])
        redacted.append((sample.model_copy(update={"reference_answer": reference}), passages))
    for (sample, _), is_unsupported in zip(batch, unsupported(scorer, redacted), strict=True):
        if is_unsupported:
            message = "the relevant chunks do not seem to support the reference answer"
            yield warning(sample, "unsupported_reference", message)
