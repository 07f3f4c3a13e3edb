"""`ragmeter calibrate` on public data, and the speed of `run` and `compare`."""

import json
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

    def __call__(self, label: str, *arguments) -> list[dict]:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        result = subprocess.run(
            [sys.executable, "-m", "ragmeter", *map(str, arguments), "--format", "jsonl"],
            env=os.environ | {"RAGMETER_HOME": str(self.folder / "home")},
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        if result.returncode and "Gate" not in result.stderr:
            sys.exit(result.stderr)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        self.timings.append([label, f"{seconds:.1f}"])
        return [json.loads(line) for line in result.stdout.split("\n") if line]


def print_sides(title: str, fits: dict[str, dict], measures: list[str]) -> None:
    def figure(side: dict, measure: str) -> str:
        return "{value:.3f} ({low:.3f} to {high:.3f})".format(**side[measure])

    rows = [
        [name, measure, figure(fit["choosing"], measure), figure(fit["held_out"], measure)]
        for name, fit in fits.items()
        for measure in measures
    ]
    chose, held = (next(iter(fits.values()))[side]["samples"] for side in ("choosing", "held_out"))
    print_table(title, ["threshold", "measure", f"chose it ({chose})", f"held out ({held})"], rows)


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
    fits = {
        f"{fit['cutoff']:g}, scope filter {'on' if fit['scope_filter'] else 'off'}": fit
        for fit in ragmeter(label, "calibrate", "retriever", golden)
    }
    print_sides("A cosine cut-off on XQuAD, English", fits, ["precision", "recall", "f1"])
    ragmeter("run against Qdrant, 20 questions", "run", ragmeter.file("few.jsonl", samples[:20]))
    ragmeter(f"run against Qdrant, {len(samples)} questions", "run", beir)


def scorer(ragmeter: Commands) -> None:
    rows = [
        row for row in read_jsonl("faithfulness/expertqa.jsonl") if not fold_of(row["group"], 3)
    ]
    labels = ragmeter.file("labels.jsonl", rows)
    fits = {
        f"{fit['threshold']:g}, {'fitted' if fit['fitted'] else 'default'}": fit
        for fit in ragmeter(f"calibrate scorer, {len(rows)} answers", "calibrate", "scorer", labels)
    }
    print_sides("The scorer's threshold on a third of ExpertQA", fits, ["kappa", "accuracy", "f1"])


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
