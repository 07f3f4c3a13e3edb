"""What the search and diagnosis benchmarks share: the sets, their split, and a cache."""

import hashlib
import os
import pickle
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks.common import fold_of, read_jsonl
from ragmeter.inference import Models
from ragmeter.retrieval.indexing import update_index
from ragmeter.retrieval.sources import Entry
from ragmeter.settings import Settings, cache_folder


def passages(name):
    return {row["_id"]: row for row in read_jsonl(f"retrieval/{name}/corpus.jsonl")}


def is_for_tuning(name, title):
    """A third of the articles. KorQuAD's licence allows no fitting."""
    return name != "korquad" and fold_of(title, 3) == 0


def build_index(settings, models, rows):
    entries = (Entry(id=row["_id"], text=row["text"], title=row["title"]) for row in rows)
    return update_index(settings, models, entries)


def _replacing(model, **methods):
    public = {name: getattr(model, name) for name in dir(model) if not name.startswith("_")}
    return SimpleNamespace(**public | methods)


class CachedModels(Models):
    """Keeps each model output on disk, under BENCH_CACHE, so that a rerun embeds nothing."""

    def __init__(self):
        super().__init__(Settings().models)
        folder = Path(os.environ.get("BENCH_CACHE", cache_folder() / "benchmarks"))
        folder.mkdir(parents=True, exist_ok=True)
        self._file = folder / "retrieval.sqlite"
        self._real = Models(self.settings)
        self.pairs_judged = 0

    def embedder(self, name, pooling=None):
        def embed(texts):
            return self._real.embedder(name, pooling).embed(texts)

        return SimpleNamespace(embed=lambda texts: self._cached((name, pooling), embed, texts))

    @property
    def relevance(self):
        def score(pairs):
            self.pairs_judged += len(pairs)
            return self._cached(self.settings.relevance, self._real.relevance.score, pairs)

        return _replacing(self._real.relevance, score=score)

    @property
    def entailment(self):
        model, name = self._real.entailment, self.settings.entailment
        return _replacing(
            model, predict=lambda pairs: self._cached(name, model.predict, pairs).reshape(-1, 3)
        )

    def _cached(self, model, compute, inputs):
        keys = [hashlib.sha256(repr((model, each)).encode()).digest() for each in inputs]
        with closing(sqlite3.connect(self._file)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute("CREATE TABLE IF NOT EXISTS outputs (key BLOB PRIMARY KEY, value)")
            query = "SELECT value FROM outputs WHERE key = ?"
            known = {
                key: pickle.loads(row[0])
                for key in keys
                if (row := database.execute(query, (key,)).fetchone())
            }
            if new := {
                key: each for key, each in zip(keys, inputs, strict=True) if key not in known
            }:
                known.update(zip(new, compute(list(new.values())), strict=True))
                rows = [(key, pickle.dumps(known[key])) for key in new]
                database.executemany("INSERT OR REPLACE INTO outputs VALUES (?, ?)", rows)
        return np.array([known[key] for key in keys], np.float32)
