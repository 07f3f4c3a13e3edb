"""The detectors that ragmeter's is compared with. Each maps verdicts [app, answer] to alarms."""

import numpy as np
from scipy.stats import binom, hypergeom

WINDOW = 500
SAMPLE = 200
LOOK_EVERY = 50


def cusum(bad: np.ndarray, before: float, after: float) -> np.ndarray:
    steps = np.where(bad, np.log(after / before), np.log((1 - after) / (1 - before)))
    walk = steps.cumsum(axis=1)
    return walk - np.minimum(np.minimum.accumulate(walk, axis=1), 0)


def cusum_threshold(before: float, after: float, budget: int, rng: np.random.Generator) -> float:
    """The false-alarm rate falls as exp(-threshold), so a low threshold is measured and scaled."""
    low = 6.0
    statistic = cusum(rng.random((1, 5_000_000)) < before, before, after)[0]
    excursions = np.cumsum(statistic == 0)
    rate = len(np.unique(excursions[statistic >= low])) / len(statistic)
    return low + float(np.log(rate * budget))


def window_alarms(bad: np.ndarray, rate: float, budget: int) -> np.ndarray:
    """Too many bad answers among the latest WINDOW, with the healthy rate known."""
    counts = np.arange(round(WINDOW * rate) + 1, WINDOW)
    # The rate of separate crossings of a level, by the Poisson clumping heuristic.
    crossings = binom.pmf(counts, WINDOW, rate) * (counts / WINDOW - rate)
    return _latest(bad, WINDOW) >= counts[crossings > 1 / budget].max() + 1


def two_sample_alarms(baseline: np.ndarray, bad: np.ndarray, alpha: float) -> np.ndarray:
    """Fisher's one-sided test of the latest SAMPLE against the baseline, at each look."""
    size, counts = baseline.shape[1], np.arange(SAMPLE + 1)
    flagged, which = np.unique(baseline.sum(axis=1), return_inverse=True)
    p = hypergeom.sf(counts - 1, size + SAMPLE, flagged[:, None] + counts, SAMPLE)
    critical = (p < alpha).argmax(axis=1)[which, None]
    # Looks are not in step with the change.
    looks = (np.arange(bad.shape[1]) + np.arange(len(bad))[:, None]) % LOOK_EVERY == 0
    return (_latest(bad, SAMPLE) >= critical) & looks


def _latest(bad: np.ndarray, size: int) -> np.ndarray:
    total = bad.cumsum(axis=1, dtype=np.int32)
    total[:, size:] = total[:, size:] - total[:, :-size]
    return total
