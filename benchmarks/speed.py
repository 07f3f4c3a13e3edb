"""The scorer's speed against plain NLI in transformers, its memory, and its start-up time.

Rates are answers per CPU-second on one thread, each in a fresh process. No question or passage is
scored twice. BENCH_TORCH_PYTHON names a Python with PyTorch and transformers; by default, this one.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import print_table
from benchmarks.faithfulness_data import public
from benchmarks.plain_nli import plain_pairs, qa_answers
from ragmeter.inference import shared_models
from ragmeter.models.evaluation import Metric, Status, Tier
from ragmeter.models.interaction import Interaction
from ragmeter.scoring.scorer import Scorer
from ragmeter.settings import Settings

BASELINE_ANSWERS = 6
REFERENCE_ANSWERS = 30
LARGE_LENGTH = 1_000_000
LARGE_SHAPES = ("one context", "1,000 chunks", "the answer")
ONE_THREAD = {"RAGMETER_MODELS__THREADS": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# oneDNN then keeps to the instructions of a processor with VNNI and without bf16 or AMX.
NO_BF16 = {"RAGMETER_MODELS__PRECISION": "int8", "ONEDNN_MAX_CPU_ISA": "AVX512_CORE_VNNI"}
RUNS = {
    "faithfulness": ("faithfulness, `full`", ONE_THREAD),
    "all": ("every score, `full`", ONE_THREAD),
    "faithfulness without bf16": ("faithfulness, `full`, without bf16", ONE_THREAD | NO_BF16),
    "all without bf16": ("every score, `full`, without bf16", ONE_THREAD | NO_BF16),
    "reference": ("every score, `full`, with a reference answer", ONE_THREAD),
    "screen": ("`screen`", ONE_THREAD),
}


def measure(run: str) -> dict[str, float]:
    """Runs in a process of its own, so that no run warms a cache for the next."""
    settings = Settings()
    scorer = Scorer(settings, shared_models(settings.models))
    tier = Tier.SCREEN if run == "screen" else Tier.FULL
    metrics = [Metric.FAITHFULNESS] if run.startswith("faithfulness") else None
    interactions = [each.interaction for each in qa_answers(1)]
    if run == "reference":
        # Another model's answer to the same question stands for the reference.
        references = [each.interaction.answer for each in qa_answers(2)[1::2]]
        interactions = [
            each.model_copy(update={"reference_answer": reference})
            for each, reference in zip(interactions, references, strict=True)
        ][:REFERENCE_ANSWERS]
    others = {each.group: each.interaction for each in public("ragtruth_hard") if each.task == "QA"}
    scorer.score(list(others.values())[: 100 if tier is Tier.SCREEN else 16], tier, metrics)
    start, wall = time.process_time(), time.perf_counter()
    evaluations = scorer.score(interactions, tier, metrics)
    seconds, wall = time.process_time() - start, time.perf_counter() - wall
    if any(each.status is Status.ERROR for each in evaluations):
        sys.exit("An answer failed, so the rate would mean nothing.")
    return {
        "per_cpu": len(interactions) / seconds,
        "per_second": len(interactions) / wall,
        "megabytes": peak_megabytes(),
    }


def measure_large(shape: str) -> dict[str, float]:
    """Every score of one interaction of the largest size, made of RAGTruth's different texts."""
    rows = [each.interaction for each in public("ragtruth") if each.task != "Data2txt"]
    passages = {context.text: None for each in rows for context in each.contexts}
    text = " ".join([*passages, *(each.answer for each in rows)])[:LARGE_LENGTH]
    chunks = [text[at : at + 1000] for at in range(0, len(text), 1000)]
    answer, contexts = {
        "one context": (rows[0].answer, [text]),
        "1,000 chunks": (rows[0].answer, chunks),
        "the answer": (text, rows[0].contexts),
    }[shape]
    settings = Settings()
    scorer = Scorer(settings, shared_models(settings.models))
    scorer.score(rows[-1:], Tier.FULL)
    start = time.process_time()
    large = Interaction(question=rows[0].question, answer=answer, contexts=contexts)
    if scorer.score([large], Tier.FULL)[0].status is not Status.SCORED:
        sys.exit("The large interaction was not scored.")
    return {"seconds": time.process_time() - start, "megabytes": peak_megabytes()}


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def child(command: list[str], variables: dict[str, str], job: Any = None) -> str:
    done = subprocess.run(
        command, env=os.environ | variables, input=json.dumps(job), capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def measured(run: str, variables: dict[str, str]) -> dict[str, float]:
    return json.loads(child([sys.executable, "-m", "benchmarks.speed", run], variables))


def baseline() -> float:
    """Plain NLI is timed on a few answers, and its rate scaled by tokens to all of them."""
    settings = Settings().models
    entailment = shared_models(settings).entailment
    answers = [plain_pairs(each.interaction) for each in qa_answers(1)]
    flat = [[pair for pairs in answer for pair in pairs] for answer in answers]
    tokens = np.array([sum(entailment.count_tokens([" ".join(p) for p in each])) for each in flat])
    timed = list(range(0, len(answers), len(answers) // BASELINE_ANSWERS))[:BASELINE_ANSWERS]
    python = os.environ.get("BENCH_TORCH_PYTHON", sys.executable)
    job = {"model": settings.entailment, "answers": [answers[at] for at in timed]}
    script = str(Path(__file__).with_name("plain_nli_torch.py"))
    result = json.loads(child([python, script], ONE_THREAD, job))
    token_rate = tokens[timed].sum() / result["seconds"]
    ours = entailment.predict([pair for at in timed for pair in flat[at]])[:, 0]
    exact = np.array(result["chances"])
    print(
        f"Plain NLI: {token_rate:.0f} tokens per CPU-second, {tokens.mean():.0f} an answer.\n"
        f"On its {len(exact)} pairs, ragmeter's graph differs by {abs(ours - exact).mean():.3f} on "
        f"average, and gives the same verdict on {((ours > 0.5) == (exact > 0.5)).mean():.1%}."
    )
    return token_rate / tokens.mean()


def warm_start() -> float:
    """The median time of `ragmeter evaluate` on one row, with the models compiled."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "one.jsonl")
        file.write_text(json.dumps(qa_answers(1)[0].interaction.to_json()) + "\n")
        command = [str(Path(sys.executable).with_name("ragmeter")), "evaluate", str(file)]
        seconds = []
        for _ in range(3):
            start = time.perf_counter()
            child(command, {"RAGMETER_HOME": folder})
            seconds.append(time.perf_counter() - start)
    return float(np.median(seconds))


def main() -> None:
    plain = baseline()
    rows = [["plain NLI, transformers fp32", f"{plain:.2f}", "1"]]
    for run, (title, variables) in RUNS.items():
        rate = measured(run, variables)["per_cpu"]
        rows.append([title, f"{rate:.1f}", f"{rate / plain:.1f}"])
    print_table("RAGTruth QA, one thread", ["", "answers per CPU-second", "× plain NLI"], rows)
    large = {shape: measured(shape, ONE_THREAD) for shape in LARGE_SHAPES}
    print_table(
        "Every score of one interaction of 1 MB",
        ["the bulk is", "CPU-seconds", "peak memory, MB"],
        [
            [name, f"{each['seconds']:.1f}", round(each["megabytes"])]
            for name, each in large.items()
        ],
    )
    every_core = measured("all", {"RAGMETER_MODELS__THREADS": "0"})
    print_table(
        f"Every score on {os.cpu_count()} cores",
        ["answers per second", "peak memory, MB", "warm start of `ragmeter evaluate`, s"],
        [
            [
                f"{every_core['per_second']:.1f}",
                round(every_core["megabytes"]),
                f"{warm_start():.1f}",
            ]
        ],
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        run = sys.argv[1]
        print(json.dumps(measure_large(run) if run in LARGE_SHAPES else measure(run)))
    else:
        main()
