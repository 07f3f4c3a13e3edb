"""How many of traffic's intents the sampler's 100 candidates cover, against random picks."""

import io
import json
import os
import tempfile
from collections import Counter, defaultdict
from contextlib import closing, redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np

from benchmarks.common import fold_of, print_table, read_jsonl
from ragmeter.cli.app import run
from ragmeter.formats import write_jsonl
from ragmeter.inference import shared_models
from ragmeter.models.evaluation import Evaluation
from ragmeter.sampling.live import LiveSampler
from ragmeter.sampling.topics import DAY
from ragmeter.settings import load_settings
from ragmeter.store.database import open_database

QUESTIONS = 5000
BUDGET = 100
SEEDS = 3
STEPS = 200


def held_out(name: str, label: str, split_by: str) -> dict[str, list[str]]:
    """Each intent's questions. The sampler's constants were chosen on fold 0."""
    intents = defaultdict(list)
    for row in read_jsonl(f"questions/{name}.jsonl"):
        if fold_of(row[split_by], 5):
            intents[row[label]].append(row["question"])
    return intents


def zipf_traffic(intents: dict[str, list[str]], count: int, seed: int) -> list[tuple[str, str]]:
    """(question, intent) pairs from `count` intents, the nth of them asked 1/n as often."""
    random = np.random.default_rng(seed)
    ranked = random.permutation(sorted(intents))[:count].tolist()
    odds = 1 / np.arange(1, len(ranked) + 1)
    drawn = random.choice(ranked, QUESTIONS, p=odds / odds.sum()).tolist()
    return [(intents[name][random.integers(len(intents[name]))], name) for name in drawn]


def evaluation(number: int, question: str, user: str | None = None, **asked: object) -> Evaluation:
    interaction = {"id": number, "question": question, "user": user, **asked}
    fields = {"question_type": "single_hop_fact", "status": "no_context"}
    return Evaluation(id=str(number), interaction=interaction, **fields)


def streamed(questions: list[str], embedder: object) -> list[int]:
    """One day's traffic through the service's sampler and store, with default settings."""
    settings, picks = load_settings(), []
    with closing(open_database(settings)) as database:
        sampler = LiveSampler(settings.sampler, database, embedder)
        for step, numbers in enumerate(np.array_split(np.arange(len(questions)), STEPS)):
            now = step * DAY / STEPS
            sampler.observe([evaluation(n, questions[n]) for n in numbers.tolist()], now)
            if candidates := sampler.propose(now):
                sampler.mark_sent(candidates)
                picks += [int(each.source_interactions[0]) for each in candidates]
    return picks


def from_file(questions: list[str], folder: Path) -> list[int]:
    path = folder / "traffic.jsonl"
    write_jsonl(path, ({"id": n, "question": question} for n, question in enumerate(questions)))
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()):
        assert run(["sample", str(path), "--budget", str(BUDGET), "--format", "jsonl"]) == 0
    lines = output.getvalue().split("\n")[:-1]
    return [int(json.loads(line)["source_interactions"][0]) for line in lines]


def measure(traffic: list[tuple[str, str]]) -> list[object]:
    questions, intents = map(list, zip(*traffic, strict=True))
    commonest = {name for name, _ in Counter(intents).most_common(10)}
    random = np.random.default_rng(0)
    row: list[object] = [len(set(intents))]
    for size in (BUDGET, 2 * BUDGET):
        draws = [random.choice(len(intents), size, replace=False) for _ in range(200)]
        row.append(f"{np.mean([len({intents[n] for n in draw}) for draw in draws]):.1f}")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["RAGMETER_HOME"] = folder
        embedder = shared_models(load_settings().models).embedding
        for picks in (from_file(questions, Path(folder)), streamed(questions, embedder)):
            assert len(picks) <= BUDGET
            covered = {intents[n] for n in picks}
            row += [len(covered), len(covered & commonest)]
    return row


def main() -> None:
    banking = held_out("banking77", "source_label", split_by="question")
    korean = held_out("parakqc_ko", "group", split_by="group")
    rows = [
        [name, seed, *measure(zipf_traffic(intents, count, seed))]
        for name, intents, count, seeds in (
            ("Banking77", banking, 77, SEEDS),
            ("paraKQC, 77 groups", korean, 77, SEEDS),
            ("paraKQC, all groups", korean, len(korean), 1),
        )
        for seed in range(seeds)
    ]
    header = ["traffic", "seed", "intents asked", "100 random", "200 random"]
    header += ["`sample`", "of top 10", "streaming", "of top 10"]
    print_table(f"Intents covered, of {QUESTIONS} questions", header, rows)


if __name__ == "__main__":
    main()
