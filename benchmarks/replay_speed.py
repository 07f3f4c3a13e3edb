"""What the corpus costs in CPU time, by size, beside local Qdrant's own search."""

import tempfile
import time
from pathlib import Path

from qdrant_client import models as qdrant

from benchmarks.common import data_folder, print_table
from benchmarks.retrieval_common import CachedModels, passages
from ragmeter.inference import shared_models
from ragmeter.models.evaluation import Tier
from ragmeter.models.interaction import Interaction
from ragmeter.retrieval.beir import read_samples
from ragmeter.retrieval.collection import OWN_DENSE
from ragmeter.retrieval.corpus import Query
from ragmeter.retrieval.direct import DirectCorpus
from ragmeter.retrieval.indexing import update_index
from ragmeter.retrieval.location import OWN_COLLECTION, local_folder
from ragmeter.retrieval.replay import Replayer
from ragmeter.retrieval.sources import Entry
from ragmeter.retrieval.stores import open_local
from ragmeter.scoring.scorer import Scorer
from tests.support import make_settings

TENANTS = 4
QUESTIONS = 40


def cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(copies, settings, models, rows, samples, replays):
    """Each tenant has its own copies of XQuAD's paragraphs."""
    entries = (
        Entry(id=f"{id_}-{copy}", text=row["text"], title=row["title"], tenant=f"t{tenant}")
        for tenant in range(TENANTS)
        for copy in range(copies)
        for id_, row in rows.items()
    )
    stored = cpu_seconds(lambda: update_index(settings, models, entries))
    questions = [sample.question for sample in samples]
    vectors = models.embedding.embed(questions).tolist()
    queries = [
        Query(text, "t0", vector=vector) for text, vector in zip(questions, vectors, strict=True)
    ]
    corpus = DirectCorpus(settings, models)
    loaded = cpu_seconds(lambda: corpus.search(queries[:1], 20))
    searched = cpu_seconds(lambda: corpus.search(queries, 20)) / len(queries)
    asked = [
        Interaction(
            question=sample.question,
            answer=sample.reference_answer,
            tenant="t0",
            contexts=[{"id": hit.chunk.id} for hit in hits],
        )
        for sample, hits in zip(samples, corpus.search(queries, 5), strict=True)
    ]
    replayer = Replayer(settings, corpus, models)
    resolved = [interaction for interaction, _ in replayer.resolve(asked)]
    checked = cpu_seconds(lambda: replayer.resolve(asked * 25)) / (len(asked) * 25)
    if replays:
        report_replay(settings, resolved)
    tenant = qdrant.FieldCondition(key="tenant", match=qdrant.MatchValue(value="t0"))
    with open_local(local_folder(settings)) as client:
        options = {"using": OWN_DENSE, "query_filter": qdrant.Filter(must=[tenant]), "limit": 20}
        plain = cpu_seconds(
            lambda: [client.query_points(OWN_COLLECTION, each, **options) for each in vectors[:5]]
        )
    return [
        len(rows) * copies * TENANTS,
        stored,
        loaded,
        searched * 1e3,
        plain * 200,
        checked * 1e3,
    ]


def report_replay(settings, healthy):
    models = shared_models(settings.models)
    scorer, replayer = (
        Scorer(settings, models),
        Replayer(settings, DirectCorpus(settings, models), models),
    )
    replayer.replay(scorer.score(healthy[:2], Tier.FULL))
    refusal = "I could not find that in the documents."
    traffic = {
        "healthy": healthy,
        "missed": [
            e.model_copy(update={"contexts": e.contexts[1:], "answer": refusal}) for e in healthy
        ],
        "unanswerable": [
            Interaction(
                question=sample.question, answer=refusal, tenant="t0", contexts=each.contexts
            )
            for sample, each in zip(
                read_samples(data_folder() / "retrieval/scifact"), healthy, strict=False
            )
        ],
    }
    table = []
    for name, interactions in traffic.items():
        start = time.process_time()
        evaluations = scorer.score(interactions, Tier.FULL)
        middle = time.process_time()
        replayer.replay(evaluations)
        seconds = middle - start, time.process_time() - middle
        table.append([name, *(round(each * 1e3 / len(interactions)) for each in seconds)])
    print_table("CPU ms per full evaluation", ["traffic", "scores", "replay"], table)


if __name__ == "__main__":
    paragraphs = passages("xquad_en")
    chosen = read_samples(data_folder() / "retrieval/xquad_en")[::29][:QUESTIONS]
    sizes = []
    for count in (1, 20):
        with tempfile.TemporaryDirectory() as home:
            own = make_settings(Path(home))
            sizes.append(
                measure(count, own, CachedModels(), paragraphs, chosen, replays=count == 1)
            )
    header = [
        "chunks",
        "store s",
        "load s",
        "hybrid search ms",
        "Qdrant's dense search ms",
        "resolve ms",
    ]
    print_table("CPU time in local mode, with a tenant filter and without embedding", header, sizes)
