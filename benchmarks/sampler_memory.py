"""The sampler's size over a million interactions, every one of them counted."""

import tempfile
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import print_table, read_jsonl
from benchmarks.sampling import evaluation
from ragmeter.inference import shared_models
from ragmeter.sampling.live import LiveSampler
from ragmeter.settings import Settings
from ragmeter.store.database import open_database
from tests.support import make_settings

BATCH = 500
RATE = 300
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


def measure(settings: Settings) -> None:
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
        sampler.observe(batch, start / RATE)
        if candidates := sampler.propose(start / RATE):
            sampler.mark_sent(candidates)
        if (start + BATCH) % (MILLION // 5) == 0:
            sizes = (
                psutil.Process().memory_info().rss,
                (settings.home / "ragmeter.db").stat().st_size,
            )
            rows.append([start + BATCH, sampler.topic_count, *(size >> 20 for size in sizes)])
    header = ["interactions", "topics", "resident MiB", "database MiB"]
    print_table("Cached embeddings with noise", header, rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        unthrottled = {"new_questions_per_second": RATE}
        measure(make_settings(Path(folder), sampler=unthrottled))
