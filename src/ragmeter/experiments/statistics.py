"""Intervals and tests for scores, most of which are 0 or 1 and few."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, stdtrit

# Differences below this are rounding, and no change.
NO_CHANGE = 1e-6

_MAGNITUDES = 32
_MOST_EXACT_CHANGES = 1000
_BOOTSTRAP_ROUNDS = 2000

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


def mean_estimate(values: ArrayLike, bounds: tuple[float, float] | None = None) -> Estimate:
    """A t interval. Given bounds, one value at each is added for the interval alone.

    That keeps a few equal values from claiming certainty. For outcomes of 0 and 1 it is Agresti
    and Caffo's adjustment, and for their paired differences Bonett and Price's.
    """
    sample = np.asarray(values, dtype=float)
    mean = float(sample.mean())
    padded = np.append(sample, bounds or ())
    if len(padded) < 2:
        return Estimate(mean, mean, mean)
    margin = stdtrit(len(padded) - 1, 0.975) * padded.std(ddof=1) / np.sqrt(len(padded))
    low, high = min(mean, padded.mean() - margin), max(mean, padded.mean() + margin)
    if bounds:
        low, high = max(low, bounds[0]), min(high, bounds[1])
    return Estimate(mean, float(low), float(high))


def fall_p_value(gains: Floats) -> float:
    """The chance of so low a sum if each paired gain were as likely to have the other sign.

    This is the one-sided sign-flip test, which for outcomes of 0 and 1 is McNemar's exact test.
    Sizes are rounded to whole steps, so that every flip can be counted and nothing is drawn.
    """
    changes = gains[np.abs(gains) > NO_CHANGE]
    if not len(changes):
        return 1.0
    if len(changes) > _MOST_EXACT_CHANGES:
        return float(ndtr(changes.sum() / np.sqrt(np.square(changes).sum())))
    steps = np.rint(np.abs(changes) / np.abs(changes).max() * _MAGNITUDES).clip(1).astype(int)
    steps //= np.gcd.reduce(steps)
    # chances[s]: that the rises add up to s steps. Only sums up to the one observed matter.
    chances = np.zeros(steps[changes > 0].sum() + 1)
    chances[0] = 1
    for step in steps:
        chances[step:] += chances[:-step].copy()
        chances /= 2
    return min(float(chances.sum()), 1.0)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusts p-values so that alpha bounds the chance of any false rejection among them."""
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(scaled).clip(max=1)
    return [float(p) for p in adjusted]


def in_first_half(group: str) -> bool:
    """A fixed split in two: a group's side depends on its name alone."""
    return hashlib.sha256(group.encode()).digest()[0] % 2 == 0


def grouped_estimates(
    counts: ArrayLike, groups: Sequence[str], measure: Callable[[Floats], Mapping[str, Floats]]
) -> dict[str, Estimate]:
    """Measures the column sums of `counts`, with a seeded bootstrap over whole groups.

    `measure` takes the sums along its first axis. One that divides by zero is left out.
    """
    rows = np.asarray(counts, dtype=float)
    names, members = np.unique(np.array(groups, dtype=object), return_inverse=True)
    sums = np.zeros((len(names), rows.shape[1]))
    np.add.at(sums, members, rows)
    draw = np.random.default_rng(0)
    resampled = [
        np.bincount(draw.integers(len(sums), size=len(sums)), minlength=len(sums)) @ sums
        for _ in range(_BOOTSTRAP_ROUNDS)
    ]
    with np.errstate(divide="ignore", invalid="ignore"):
        measured = measure(np.array([sums.sum(axis=0), *resampled]).T)
    return {
        name: Estimate(float(values[0]), *map(float, np.nanpercentile(values, [2.5, 97.5])))
        for name, values in measured.items()
        if np.isfinite(values[0])
    }
