"""The sampler's speed with the real model; with `memory`, its size over a long run."""

import os
import sys
import tempfile
import time
from itertools import islice

import numpy as np
import psutil

from benchmarks.common import print_table, read_jsonl
from benchmarks.sampling import evaluation
from ragmeter.inference import shared_models
from ragmeter.sampling.live import LiveSampler
from ragmeter.settings import Settings, load_settings
from ragmeter.store.database import open_database
from ragmeter.streams.topics import EVALUATIONS

BATCH = 500
RATE = 300
UNREPEATED = 8000
MILLION = 1_000_000


class NoisyCache:
    """Stands in for the model: its vector for the question's first word, which is a number."""

    def __init__(self, vectors: np.ndarray) -> None:
        self.dimension = vectors.shape[1]
        self._vectors = vectors
        self._random = np.random.default_rng(0)

    def embed(self, texts: list[str]) -> np.ndarray:
        vectors = self._vectors[[int(text.partition(" ")[0]) for text in texts]]
        vectors += 0.01 * self._random.standard_normal(vectors.shape, np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def feed(sampler: LiveSampler, batch: list, number: int) -> None:
    """What the service does with a batch, on a clock at which traffic comes at RATE."""
    sampler.observe(batch, number / RATE)
    if candidates := sampler.propose(number / RATE):
        sampler.mark_sent(candidates)


def speed(settings: Settings) -> None:
    passages = [row["text"] for row in read_jsonl("retrieval/xquad_en/corpus.jsonl")]
    rows = []
    for name in ("banking77", "parakqc_ko"):
        settings.home = settings.home / name
        questions = dict.fromkeys(row["question"] for row in read_jsonl(f"questions/{name}.jsonl"))
        records = [
            EVALUATIONS.encode(evaluation(n, question, f"u{n}", contexts=passages[n % 200 :][:4]))
            for n, question in enumerate(islice(questions, UNREPEATED))
        ]
        embedder = shared_models(settings.models).embedding
        sampler = LiveSampler(settings.sampler, open_database(settings), embedder)
        wall, cpu = time.perf_counter(), time.process_time()
        for start in range(0, len(records), BATCH):
            feed(sampler, list(map(EVALUATIONS.decode, records[start : start + BATCH])), start)
        spent = time.perf_counter() - wall, time.process_time() - cpu
        size = sum(map(len, records)) // len(records)
        rows.append([name, len(records), size, *(round(len(records) / each) for each in spent)])
    header = ["questions", "interactions", "bytes each", "a second", "a CPU-second"]
    print_table("Unrepeated questions, with the real model", header, rows)


def memory(settings: Settings) -> None:
    questions = [row["question"] for row in read_jsonl("questions/banking77.jsonl")][::5]
    embedder = NoisyCache(shared_models(settings.models).embedding.embed(questions))
    sampler = LiveSampler(settings.sampler, open_database(settings), embedder)
    random, rows = np.random.default_rng(0), []
    for start in range(0, MILLION, BATCH):
        batch = []
        for number, draw in enumerate((random.zipf(1.2, BATCH) % len(questions)).tolist(), start):
            # Every user is new, and so is every fifth question, which forces an eviction.
            novelty = f" order {number}" if number % 5 == 0 else ""
            batch.append(evaluation(number, f"{draw} {questions[draw]}{novelty}", f"u{number}"))
        feed(sampler, batch, start)
        if (start + BATCH) % (MILLION // 10) == 0:
            sizes = (
                psutil.Process().memory_info().rss,
                (settings.home / "ragmeter.db").stat().st_size,
            )
            rows.append([start + BATCH, sampler.topic_count, *(size >> 20 for size in sizes)])
    header = ["interactions", "topics", "resident MiB", "database MiB"]
    print_table("Cached embeddings with noise", header, rows)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["RAGMETER_HOME"] = folder
        (memory if sys.argv[1:] == ["memory"] else speed)(load_settings())


if __name__ == "__main__":
    main()
