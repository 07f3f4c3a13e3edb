"""The fitted curves that turn features into probabilities. `scripts/fit.py` writes them."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

CURVES = Path(__file__).with_name("curves.json")

Features = dict[str, float]


@cache
def _curves() -> dict[str, Features]:
    curves: dict[str, Features] = json.loads(CURVES.read_bytes())
    return curves


def chances(curve: str, rows: Sequence[Features]) -> NDArray[np.float64]:
    """A logistic regression's probability for each row."""
    weights = _curves()[curve]
    logits = [sum(weights[name] * value for name, value in row.items()) for row in rows]
    odds: NDArray[np.float64] = np.exp(weights["bias"] + np.array(logits, np.float64))
    return odds / (1 + odds)
