"""How well the scorer agrees with people, and the threshold at which it agrees best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ragmeter.errors import BadInput
from ragmeter.experiments.statistics import Estimate, Floats, grouped_estimates, in_first_half

FEWEST_OF_EACH = 5
_THRESHOLDS = np.arange(1, 100) / 100


@dataclass(frozen=True)
class Judged:
    """One answer, as a person and as the scorer saw it."""

    faithful: bool
    probability: float
    group: str


@dataclass(frozen=True)
class Agreement:
    threshold: float
    on_choosing: Mapping[str, Estimate]
    on_held_out: Mapping[str, Estimate]


@dataclass(frozen=True)
class Fit:
    present: Agreement
    fitted: Agreement
    # On the half that chose, and on the other.
    answers: tuple[int, int]
    # The fitted threshold's kappa less the present one's, on the held-out half.
    gain: Estimate


def fit_threshold(judged: Sequence[Judged], present: float) -> Fit:
    """Chooses by Cohen's kappa on half of the groups. Of equals, the nearest to the present."""
    choosing = [each for each in judged if in_first_half(each.group)]
    held_out = [each for each in judged if not in_first_half(each.group)]
    for side in (choosing, held_out):
        faithful = sum(each.faithful for each in side)
        if min(faithful, len(side) - faithful) < FEWEST_OF_EACH:
            raise BadInput(
                f"too few labels: one half of the {len(judged)} scored answers has {faithful} "
                f"faithful and {len(side) - faithful} unfaithful, and needs "
                f"{FEWEST_OF_EACH} of each"
            )
    candidates = sorted([present, *_THRESHOLDS.tolist()], key=lambda each: abs(each - present))
    sums = np.array([_cells(choosing, each).sum(axis=0) for each in candidates]).T
    with np.errstate(invalid="ignore"):
        fitted = candidates[np.argmax(_measures(sums)["kappa"])]

    def agreement(threshold: float) -> Agreement:
        figures = (
            grouped_estimates(_cells(side, threshold), [each.group for each in side], _measures)
            for side in (choosing, held_out)
        )
        return Agreement(threshold, *figures)

    gains = grouped_estimates(
        np.hstack([_cells(held_out, fitted), _cells(held_out, present)]),
        [each.group for each in held_out],
        lambda sums: {"gain": _measures(sums[:4])["kappa"] - _measures(sums[4:])["kappa"]},
    )
    return Fit(agreement(present), agreement(fitted), (len(choosing), len(held_out)), gains["gain"])


def _cells(judged: Sequence[Judged], threshold: float) -> Floats:
    """Each answer's cell of the confusion matrix: passed, false alarm, missed, caught."""
    cells = [2 * (not each.faithful) + (each.probability >= threshold) for each in judged]
    return np.eye(4)[cells]


def _measures(sums: Floats) -> dict[str, Floats]:
    """Precision, recall and F1 are those of finding the unfaithful answers."""
    passed, false_alarms, missed, caught = sums
    flagged, unfaithful = caught + false_alarms, caught + missed
    total = sums.sum(axis=0)
    accuracy = (caught + passed) / total
    chance = (flagged * unfaithful + (total - flagged) * (total - unfaithful)) / total**2
    return {
        "accuracy": accuracy,
        "kappa": (accuracy - chance) / (1 - chance),
        "precision": caught / flagged,
        "recall": caught / unfaithful,
        "f1": 2 * caught / (flagged + unfaithful),
    }
