"""The built-in index against BM25, by nDCG@10. With --tune, sweeps the fusion weight instead."""

import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import Stemmer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from benchmarks.common import bootstrap_interval, data_folder, print_table, read_jsonl
from benchmarks.retrieval_common import CachedModels, build_index, is_for_tuning, passages
from ragmeter.models.sample import Sample
from ragmeter.retrieval.beir import read_samples
from ragmeter.retrieval.corpus import Query
from ragmeter.retrieval.direct import DirectCorpus
from ragmeter.retrieval.fusion import POOL, fuse
from ragmeter.retrieval.ranking import ranking_scores
from tests.support import make_settings

WEIGHTS = (0, 0.1, 0.2, 0.25, 0.35, 0.5, 1)
_stemmer = Stemmer.Stemmer("english")


def english_stems(text):
    words = re.findall(r"\w+", text.lower())
    return _stemmer.stemWords([word for word in words if word not in ENGLISH_STOP_WORDS])


def character_bigrams(text):
    words = re.findall(r"\w+", text.lower())
    return [word[at : at + 2] for word in words for at in range(max(len(word) - 1, 1))]


def bm25_rankings(rows, questions, analyzer, k1=1.2, b=0.75):
    """Lucene's BM25 over title and text, sharing no code with ragmeter's."""
    vectorizer = CountVectorizer(analyzer=analyzer, dtype=np.float64)
    counts = vectorizer.fit_transform(f"{row['title']} {row['text']}" for row in rows).tocoo()
    lengths = np.bincount(counts.row, counts.data, len(rows))
    having = np.bincount(counts.col)
    idf = np.log1p((len(rows) - having + 0.5) / (having + 0.5))
    saturation = counts.data + k1 * (1 - b + b * lengths[counts.row] / lengths.mean())
    counts.data = idf[counts.col] * counts.data / saturation
    scores = (vectorizer.transform(questions) @ counts.T).toarray()
    return [[rows[at]["_id"] for at in np.argsort(-each)[:10]] for each in scores]


def ndcg(samples, rankings):
    pairs = zip(samples, rankings, strict=True)
    return np.array([ranking_scores(ids, s.relevance_scores, [10])["ndcg@10"] for s, ids in pairs])


def beir_part(name, tuning):
    rows = passages(name)
    samples = read_samples(data_folder() / "retrieval" / name)
    return rows, [
        sample
        for sample in samples
        if is_for_tuning(name, rows[sample.relevant_chunks[0]]["title"]) == tuning
    ]


def korean_pairs(name):
    """A Korean set to tune on: premises are joined into passages, and what they entail is asked."""
    pairs = read_jsonl(f"faithfulness/{name}.jsonl")
    texts, homes = [""], {}
    for premise in dict.fromkeys(pair["contexts"][0] for pair in pairs):
        if len(texts[-1]) > 450:
            texts.append("")
        texts[-1] = f"{texts[-1]} {premise}".strip()
        homes[premise] = str(len(texts) - 1)
    rows = {str(at): {"_id": str(at), "title": "", "text": text} for at, text in enumerate(texts)}
    return rows, [
        Sample(question=pair["answer"], relevance_scores={homes[pair["contexts"][0]]: 1})
        for pair in pairs
        if pair["faithful"]
    ][:1000]


def search(rows, samples, models, limit):
    with tempfile.TemporaryDirectory() as home:
        settings = make_settings(Path(home))
        build_index(settings, models, rows.values())
        return DirectCorpus(settings, models).explore([Query(s.question) for s in samples], limit)


def tune(models):
    sets = {name: beir_part(name, tuning=True) for name in ("scifact", "xquad_en")}
    sets |= {name: korean_pairs(name) for name in ("klue_nli", "kornli")}
    table = []
    for name, (rows, samples) in sets.items():
        found = search(rows, samples, models, POOL)
        pools = [
            [{hit.chunk.id: hit.score for hit in hits} for hits in (each.dense, each.lexical)]
            for each in found
        ]
        rankings = ([[id_ for id_, _ in fuse(*pool, w)] for pool in pools] for w in WEIGHTS)
        table.append([name, len(samples), *(ndcg(samples, each).mean() for each in rankings)])
    print_table(
        "nDCG@10 by dense weight, tuning part", ["set", "queries", *map(str, WEIGHTS)], table
    )


def report(models):
    table = []
    for name in ("scifact", "xquad_en", "korquad"):
        rows, samples = beir_part(name, tuning=False)
        found = search(rows, samples, models, 10)
        titles = [rows[sample.relevant_chunks[0]]["title"] for sample in samples]
        analyzer = character_bigrams if name == "korquad" else english_stems
        baseline = ndcg(
            samples, bm25_rankings([*rows.values()], [s.question for s in samples], analyzer)
        )
        dense, lexical, hybrid = (
            ndcg(samples, [[hit.chunk.id for hit in getattr(each, kind)] for each in found])
            for kind in ("dense", "lexical", "hits")
        )
        gain = hybrid - baseline
        low, high = bootstrap_interval(lambda picked, gain=gain: gain[picked].mean(), titles)
        means = [each.mean() for each in (baseline, dense, lexical, hybrid)]
        table.append(
            [name, len(samples), *means, f"{gain.mean():+.3f} ({low:+.3f} to {high:+.3f})"]
        )
    header = ["set", "queries", "BM25", "dense", "lexical", "hybrid", "hybrid - BM25 (95%)"]
    print_table("nDCG@10, held-out part", header, table)


if __name__ == "__main__":
    (tune if "--tune" in sys.argv else report)(CachedModels())
