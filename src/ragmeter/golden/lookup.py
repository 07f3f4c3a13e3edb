"""What today's corpus holds for the chunks that samples name."""

from collections import defaultdict
from collections.abc import Sequence

from ragmeter.batching import batched
from ragmeter.models.replay import Chunk
from ragmeter.models.sample import Sample, newest_version
from ragmeter.retrieval.corpus import Corpus

_IDS_PER_CALL = 500


def current_chunks(corpus: Corpus, samples: Sequence[Sample]) -> list[dict[str, Chunk]]:
    """For each sample, the chunks that its tenant may read, by id. Samples may share a dict."""
    wanted: dict[tuple[str | None, tuple[tuple[str, str], ...]], set[str]] = defaultdict(set)
    audiences = [(sample.tenant, tuple(sorted(sample.scope.items()))) for sample in samples]
    for audience, sample in zip(audiences, samples, strict=True):
        quoted = (each.chunk_id for each in sample.evidence if each.chunk_id)
        wanted[audience].update(sample.relevant_chunks, sample.hard_negatives, quoted)
    found = {}
    for (tenant, scope), names in wanted.items():
        found[tenant, scope] = {
            chunk.id: chunk
            for ids in batched(sorted(names), _IDS_PER_CALL)
            for chunk in corpus.fetch(ids, tenant, dict(scope))
        }
    return [found[audience] for audience in audiences]


def newest_versions(corpus: Corpus) -> dict[tuple[str | None, str | None], str]:
    """By tenant and document. A corpus may keep a document's old versions beside the new one."""
    newest: dict[tuple[str | None, str | None], str] = {}
    for chunk in corpus.chunks():
        key, version = (chunk.tenant, chunk.document_id), chunk.document_version
        if version and chunk.document_id and version != newest.get(key):
            newest[key] = newest_version([version, newest.get(key)]) or version
    return newest
