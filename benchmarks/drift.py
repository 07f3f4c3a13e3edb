"""Detection delay and false alarms: `python -m benchmarks.drift [--verdicts FILE]`.

The last part scores RAGTruth answers with the models. FILE spares that: it has held-out verdicts
from an earlier run of the scorer, as rows of `model`, `task`, `label` and `faithful`.
"""

import argparse
import copy
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import drift_rivals as rivals
from benchmarks.common import print_table
from benchmarks.drift_fleet import Fleet
from ragmeter.models.evaluation import Tier
from ragmeter.settings import Settings
from ragmeter.settings.drift import DriftSettings

HEALTHY = 0.10
RISES = (0.25, 0.50)
BUDGET = DriftSettings().false_alarm_answers
# The first type is the one that breaks.
MIX = np.array([0.05, 0.35, 0.20, 0.15, 0.10, 0.10, 0.05])
ALONE = np.array([1.0])
GOOD, BAD = ("gpt-",), ("llama-2-7b", "mistral-7B")
Rate = Callable[[int, int], float]


def first_alarms(
    fleet: Fleet, mix: np.ndarray, rate: Rate, answers: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each app: answers until any alarm, the same in answers of the first type, and answers
    of that type until its own alarm. `rate(type, step)` is the chance of a flagged answer."""
    until_any, in_type, until_own = np.full((3, fleet.apps), np.inf)
    of_type = 0
    for step, question_type in enumerate(rng.choice(len(mix), answers, p=mix), 1):
        bad = (rng.random(fleet.apps) < rate(question_type, step)).astype(float)
        own, whole = fleet.add(question_type, bad)
        of_type += question_type == 0
        if (alarmed := own | whole).any():
            first = alarmed & np.isinf(until_any)
            until_any[first], in_type[first] = step, of_type
            if question_type == 0:
                until_own[own & np.isinf(until_own)] = of_type
                if np.isfinite(until_own).all():
                    break
    return until_any, in_type, until_own


def learned(
    mix: np.ndarray, answers: int, rng: np.random.Generator, apps: int, rate: float = HEALTHY
) -> tuple[Fleet, np.ndarray]:
    """A fleet after that many answers of its first type, and the apps that had no false alarm."""
    fleet = Fleet(apps, len(mix))
    until_any = first_alarms(fleet, mix, lambda *_: rate, round(answers / mix[0]), rng)[0]
    return fleet, np.isinf(until_any)


def delays(
    start: tuple[Fleet, np.ndarray], mix: np.ndarray, rise: float, rng: np.random.Generator
) -> np.ndarray:
    fleet, quiet = start

    def rate(question_type: int, step: int) -> float:
        return HEALTHY if question_type else rise

    answers = round((2000 if len(mix) == 1 else 500) / mix[0])
    return first_alarms(copy.deepcopy(fleet), mix, rate, answers, rng)[2][quiet]


def spread(delay: np.ndarray) -> str:
    """The median, and in brackets the 90th percentile."""
    median, slow = np.quantile(delay, [0.5, 0.9], method="inverted_cdf")
    return f"{median:,.0f} ({slow:,.0f})".replace("inf", "missed")


def until_first(alarms: np.ndarray) -> np.ndarray:
    return np.where(alarms.any(axis=1), alarms.argmax(axis=1) + 1, np.inf)


def per_million(until: np.ndarray, answers: int) -> str:
    """Apps count until their first alarm."""
    alarms, exposure = np.isfinite(until).sum(), np.minimum(until, answers).sum() / 1e6
    return f"{alarms / exposure:,.2f} ({alarms:,} in {exposure:,.1f} M)"


def compare(rng: np.random.Generator) -> None:
    rows = []
    for name, mix, apps in [("the only type", ALONE, 4000), ("5% of traffic", MIX, 1000)]:
        start = learned(mix, 1000, rng, apps)
        found = [spread(delays(start, mix, rise, rng)) for rise in RISES]
        fresh = first_alarms(Fleet(2000, len(mix)), mix, lambda *_: HEALTHY, 50_000, rng)[0]
        rows.append([f"ragmeter, {name}", *found, per_million(fresh, 50_000)])

    def verdicts(apps: int, answers: int, rate: float | np.ndarray) -> np.ndarray:
        return rng.random((apps, answers), np.float32) < rate

    def stream(rise: float) -> np.ndarray:
        return np.hstack([verdicts(1000, 500, HEALTHY), verdicts(1000, 2000, rise)])

    def false_alarms(detect: Callable[[np.ndarray], np.ndarray]) -> str:
        until = [until_first(detect(verdicts(100, 50_000, HEALTHY))) for _ in range(10)]
        return per_million(np.concatenate(until), 50_000)

    limit = {rise: rivals.cusum_threshold(HEALTHY, rise, BUDGET, rng) for rise in RISES}
    found = [
        spread(until_first(rivals.cusum(stream(rise), HEALTHY, rise)[:, 500:] >= limit[rise]))
        for rise in RISES
    ]
    wrong = false_alarms(lambda bad: rivals.cusum(bad, HEALTHY, RISES[0]) >= limit[RISES[0]])
    rows.append(["CUSUM that knows both rates", *found, wrong])

    def window_delay(rise: float) -> np.ndarray:
        is_type = rng.random(600_000) < MIX[0]
        rate = np.where(is_type & (np.arange(len(is_type)) >= rivals.WINDOW), rise, HEALTHY)
        alarms = rivals.window_alarms(verdicts(5, len(rate), rate), HEALTHY, BUDGET)
        until = until_first(alarms[:, rivals.WINDOW :])
        return np.array(
            [is_type[rivals.WINDOW :][: int(n)].sum() if n < np.inf else n for n in until]
        )

    found = [spread(np.concatenate([window_delay(rise) for _ in range(30)])) for rise in RISES]
    wrong = false_alarms(lambda bad: rivals.window_alarms(bad, HEALTHY, BUDGET))
    rows.append([f"window of {rivals.WINDOW} over all traffic, type is 5%", *found, wrong])

    for alpha in (0.05, rivals.LOOK_EVERY / BUDGET):

        def test(bad: np.ndarray, alpha: float = alpha) -> np.ndarray:
            return rivals.two_sample_alarms(verdicts(len(bad), 1000, HEALTHY), bad, alpha)

        found = [spread(until_first(test(stream(rise))[:, 500:])) for rise in RISES]
        rows.append([f"repeated two-sample test, p < {alpha:g}", *found, false_alarms(test)])
    header = ["detector", "10% to 25%", "10% to 50%", "false alarms per million answers"]
    print_table("Answers of the type until the alarm: median (90th percentile)", header, rows)


def by_baseline_size(rng: np.random.Generator) -> None:
    rises = (0.15, 0.20, *RISES, 0.90)
    rows = []
    for size in (50, 200, 500, 1000):
        start = learned(ALONE, size, rng, 1000)
        rows.append([size, *(spread(delays(start, ALONE, rise, rng)) for rise in rises)])
    header = ["baseline answers", *(f"to {rise:.0%}" for rise in rises)]
    print_table("By baseline size; missed is no alarm in 2,000 answers", header, rows)


def other_conditions(rng: np.random.Generator) -> None:
    def cycle(swing: float) -> Rate:
        return lambda _, step: HEALTHY + swing * np.sin(2 * np.pi * step / 2000)

    conditions = [
        ("a steady 2%", ALONE, lambda *_: 0.02, 1000, 20_000),
        ("a steady 30%", ALONE, lambda *_: 0.30, 1000, 20_000),
        ("10%, the first 2,000 answers only", ALONE, lambda *_: HEALTHY, 25_000, 2000),
        ("10% ± 2 points, in cycles of 2,000 answers", MIX, cycle(0.02), 1000, 20_000),
        ("10% ± 4 points, in cycles of 2,000 answers", MIX, cycle(0.04), 1000, 20_000),
    ]
    rows = [
        [
            name,
            per_million(first_alarms(Fleet(apps, len(mix)), mix, rate, answers, rng)[0], answers),
        ]
        for name, mix, rate, apps, answers in conditions
    ]
    print_table("False alarms in other conditions", ["flagged", "per million answers"], rows)

    fleet, quiet = learned(ALONE, 1000, rng, 500)
    slow = first_alarms(fleet, ALONE, lambda _, step: HEALTHY + step * 1e-5, 20_000, rng)[2][quiet]
    level = HEALTHY + np.quantile(slow, [0.5, 1], method="inverted_cdf") * 1e-5
    print(f"A rise of a point in 1,000 answers alarms at {level[0]:.1%}, at worst {level[1]:.1%}.")

    fleet, quiet = learned(MIX, 350, rng, 500)
    broad = first_alarms(fleet, MIX, lambda *_: RISES[0], 2000, rng)[0][quiet]
    print(f"A rise to 25% in all seven types alarms after {spread(broad)} answers of the app.")


def held_out_verdicts() -> list[dict[str, Any]]:
    """Each answer is scored with parameters that were fitted without its group."""
    from benchmarks.faithfulness import held_out
    from benchmarks.faithfulness_data import public
    from ragmeter.inference import shared_models

    answers = [each for each in public("ragtruth") if each.row["model"].startswith(GOOD + BAD)]
    results = held_out(answers, shared_models(Settings().models), Tier.FULL)
    return [
        {**each.row, "label": each.faithful, "faithful": result.faithful}
        for each, result in zip(answers, results, strict=True)
    ]


def real_scores(verdicts: list[dict[str, Any]], rng: np.random.Generator) -> None:
    """Draws each model's answers with replacement, which makes its verdicts a coin."""
    # An answer with no verdict, such as a refusal, never reaches the faithfulness detector.
    scored = [row for row in verdicts if row["faithful"] is not None]
    rows = []
    for task in ("every task", "QA", "Summary", "Data2txt"):
        own = [row for row in scored if task in ("every task", row["task"])]
        sides = [[row for row in own if row["model"].startswith(names)] for names in (GOOD, BAD)]
        for judge, field in [("people's labels", "label"), ("ragmeter's verdicts", "faithful")]:
            good, bad = (np.mean([not row[field] for row in side]) for side in sides)
            delay = delays(learned(ALONE, 1000, rng, 2000, good), ALONE, bad, rng)
            sizes = " + ".join(str(len(side)) for side in sides)
            rows.append([task, sizes, judge, f"{good:.1%}", f"{bad:.1%}", spread(delay)])
    header = ["RAGTruth", "answers", "flagged by", "GPT-4, GPT-3.5", "Llama 2 7B, Mistral 7B"]
    print_table("From good models to bad ones", [*header, "delay"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--verdicts", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    # An app's evidence grows without end after its alarm, where nothing reads it.
    with np.errstate(over="ignore", invalid="ignore"):
        for number, part in enumerate([compare, by_baseline_size, other_conditions]):
            part(np.random.default_rng([arguments.seed, number]))
        if arguments.verdicts:
            verdicts = list(map(json.loads, arguments.verdicts.read_bytes().splitlines()))
        else:
            verdicts = held_out_verdicts()
        real_scores(verdicts, np.random.default_rng(arguments.seed))


if __name__ == "__main__":
    main()
