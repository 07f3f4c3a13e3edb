"""How often `ragmeter compare` fails equal systems, and how often it catches a real fall."""

import time

import numpy as np
from scipy.stats import binomtest

from benchmarks.common import print_table
from ragmeter.experiments.gate import Outcome, run_gate
from ragmeter.experiments.pairs import pair_up
from ragmeter.experiments.rows import RunRow
from ragmeter.models.evaluation import QuestionType
from ragmeter.settings.experiments import RunSettings

LEVEL = 0.85
TYPES = list(QuestionType)


def simulated_run(draw: np.random.Generator, means: np.ndarray, claims: int) -> list[RunRow]:
    """Seven types of equal size. With one claim an answer, each outcome is 0 or 1."""
    return [
        RunRow(id=str(number), question_type=TYPES[number % 7], scores={"faithfulness": score})
        for number, score in enumerate((draw.binomial(claims, means) / claims).tolist())
    ]


def failures(pairs: int, samples: int, claims: int, fallen_types: int, fallen_level: float) -> int:
    """Counts every outcome but a pass, since each exits 1."""
    draw = np.random.default_rng(0)
    before = np.full(samples, LEVEL)
    after = np.where(np.arange(samples) % 7 < fallen_types, fallen_level, LEVEL)
    failed = 0
    for _ in range(pairs):
        runs = simulated_run(draw, before, claims), simulated_run(draw, after, claims)
        failed += run_gate(*runs, pair_up(*runs), RunSettings()).outcome is not Outcome.PASS
    return failed


def main() -> None:
    started = time.process_time()
    rows = []
    for name, pairs, *scenario in [
        ("equal systems", 1000, 700, 1, 0, LEVEL),
        ("one type of 100 falls to 0.60", 1000, 700, 1, 1, 0.60),
        ("every type falls to 0.78", 300, 700, 1, 7, 0.78),
        ("equal systems", 1000, 700, 4, 0, LEVEL),
        ("equal systems", 1000, 140, 1, 0, LEVEL),
        ("equal systems", 1000, 35, 1, 0, LEVEL),
    ]:
        failed = failures(pairs, *scenario)
        low, high = binomtest(failed, pairs).proportion_ci()
        outcomes = "0 or 1" if scenario[1] == 1 else f"share of {scenario[1]} claims"
        rate = f"{failed / pairs:.1%} ({low:.1%} to {high:.1%})"
        rows.append([name, scenario[0], outcomes, pairs, rate])
    header = [f"from {LEVEL}", "samples", "outcomes", "pairs of runs", "gate fails (95% interval)"]
    print_table("The gate, on independent outcomes", header, rows)
    print(f"{time.process_time() - started:.0f} CPU-seconds")


if __name__ == "__main__":
    main()
