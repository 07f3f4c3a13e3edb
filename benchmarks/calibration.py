"""`ragmeter calibrate` on public data, and the speed of `run` and `compare`."""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import data_folder, fold_of, print_table, read_jsonl
from benchmarks.gate import LEVEL, simulated_run
from ragmeter.formats import write_jsonl
from ragmeter.retrieval.beir import read_samples


class Commands:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.timings: list[list[str]] = []

    def file(self, name: str, rows) -> Path:
        write_jsonl(self.folder / name, rows)
        return self.folder / name

    def __call__(self, label: str, *arguments) -> str:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        result = subprocess.run(
            [sys.executable, "-m", "ragmeter", *map(str, arguments)],
            env=os.environ | {"RAGMETER_HOME": str(self.folder / "home")},
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        if result.returncode and "Gate" not in result.stdout:
            sys.exit(result.stderr)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        self.timings.append([label, f"{seconds:.1f}"])
        return result.stdout


def retriever(ragmeter: Commands) -> None:
    """A question's scope is its article. The command halves the articles."""
    beir = data_folder().resolve() / "retrieval/xquad_en"
    passages = read_jsonl("retrieval/xquad_en/corpus.jsonl")
    titles = {row["_id"]: row["title"] for row in passages}
    chunks = (row | {"metadata": {"article": row["title"]}} for row in passages)
    ragmeter(f"index, {len(passages)} passages", "index", ragmeter.file("corpus.jsonl", chunks))
    samples = [
        sample.to_json()
        | {"split": None, "language": "en", "relevant_documents": [title]}
        | {"scope": {"article": title}}
        for sample in read_samples(beir)
        for title in [titles[sample.relevant_chunks[0]]]
    ]
    golden = ragmeter.file("golden.jsonl", samples)
    label = f"calibrate retriever, {len(samples)} questions, twice"
    print(ragmeter(label, "calibrate", "retriever", golden))
    ragmeter("run against Qdrant, 20 questions", "run", ragmeter.file("few.jsonl", samples[:20]))
    ragmeter(f"run against Qdrant, {len(samples)} questions", "run", beir)


def scorer(ragmeter: Commands) -> None:
    rows = [
        row for row in read_jsonl("faithfulness/expertqa.jsonl") if not fold_of(row["group"], 3)
    ]
    labels = ragmeter.file("labels.jsonl", rows)
    print(ragmeter(f"calibrate scorer, {len(rows)} answers", "calibrate", "scorer", labels))


def compare(ragmeter: Commands) -> None:
    draw = np.random.default_rng(0)
    for size in (700, 50_000):
        runs = [
            ragmeter.file(
                name, (row.to_json() for row in simulated_run(draw, np.full(size, LEVEL), 4))
            )
            for name in ("a.jsonl", "b.jsonl")
        ]
        ragmeter(f"compare, {size} samples", "compare", *runs)


def main() -> None:
    parts = {part.__name__: part for part in (retriever, scorer, compare)}
    with tempfile.TemporaryDirectory() as folder:
        ragmeter = Commands(Path(folder))
        for name in sys.argv[1:] or parts:
            parts[name](ragmeter)
    print_table("Whole commands, start-up included", ["command", "CPU-seconds"], ragmeter.timings)


if __name__ == "__main__":
    main()
