"""The fitted parameters: small networks for a claim's risk, and the pooling of those risks."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orjson
from numpy.typing import NDArray

from ragmeter.scoring.faithfulness.features import FEATURES, MODEL_FEATURES

PARAMETERS = Path(__file__).with_name("parameters.json")
Floats = NDArray[np.float64]
_LARGEST_COUNT = 60
_SUREST_READING = 0.998
_SHARED_DOUBT = 0.2
_MOST_SHARERS = 8


def inputs(rows: Floats) -> Floats:
    """Rows of FEATURES on the networks' scale: counts as logarithms, readings as log-odds."""
    counts, readings = rows[:, : -len(MODEL_FEATURES)], rows[:, -len(MODEL_FEATURES) :]
    readings = readings.clip(1 - _SUREST_READING, _SUREST_READING)
    return np.hstack(
        [np.log1p(counts.clip(0, _LARGEST_COUNT)), np.log(readings / (1 - readings)) / 4]
    )


def prior_shift(claims: int) -> float:
    """What is added to a claim's log-odds in an answer of this many claims.

    Without it, a faithful answer would be flagged ever more often just for being long.
    """
    return -_SHARED_DOUBT * math.log(min(claims, _MOST_SHARERS))


def pooled(risks: Floats, decay: float) -> float:
    """The chance that any claim is unsupported.

    An answer's errors come together, so each claim counts `decay` times the riskier one before it.
    """
    ranked = sorted(risks.tolist(), reverse=True)
    return 1 - math.prod((1 - risk) ** decay**rank for rank, risk in enumerate(ranked))


@dataclass(frozen=True)
class Network:
    """One hidden layer. A feature that it does not use has weights of 0."""

    weights: Floats
    biases: Floats
    outputs: Floats
    intercept: float

    def risks(self, rows: Floats, shifts: Floats) -> Floats:
        # einsum, unlike BLAS, starts no threads and gives a row the same sum in any batch.
        hidden = np.tanh(np.einsum("rf,fh->rh", inputs(rows), self.weights) + self.biases)
        logits = (hidden * self.outputs).sum(axis=1) + self.intercept + shifts
        return np.asarray(1 / (1 + np.exp(-logits)))


@dataclass(frozen=True)
class Combiner:
    # From word overlap and exact checks; from those and the model; and without word overlap.
    screen: Network
    full: Network
    foreign: Network
    screen_decay: float
    full_decay: float
    # For a term, on how many subjects supported claims used it though their contexts did not.
    free_terms: dict[str, int]

    @classmethod
    def load(cls, path: Path = PARAMETERS) -> "Combiner":
        fields = orjson.loads(path.read_bytes())
        for name in ("screen", "full", "foreign"):
            saved = fields[name]
            weights = np.array([saved["weights"][feature] for feature in FEATURES])
            arrays = np.array(saved["biases"]), np.array(saved["outputs"])
            fields[name] = Network(weights, *arrays, saved["intercept"])
        return cls(**fields)

    def to_json(self) -> bytes:
        fields = {
            name: vars(value) | {"weights": dict(zip(FEATURES, value.weights, strict=True))}
            if isinstance(value, Network)
            else value
            for name, value in vars(self).items()
        }
        return orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)
