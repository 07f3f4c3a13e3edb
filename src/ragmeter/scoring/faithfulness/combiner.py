"""The fitted parameters: boosted trees for a claim's risk, and the pooling of an answer's claims."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

PARAMETERS = Path(__file__).with_name("parameters.npz")
Floats = NDArray[np.float64]
_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class Forest:
    """Full binary trees of one depth: the children of node i are 2i + 1 and 2i + 2."""

    features: NDArray[np.int16]
    thresholds: NDArray[np.float32]
    leaves: NDArray[np.float32]

    def risks(self, rows: Floats) -> Floats:
        risks = np.empty(len(rows))
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            block = slice(start, start + _ROWS_AT_ONCE)
            risks[block] = expit(self._logits(rows[block].astype(np.float32)))
        return risks

    def _logits(self, rows: NDArray[np.float32]) -> Floats:
        trees, splits = self.features.shape
        row_starts = np.arange(len(rows))[:, None] * rows.shape[1]
        nodes = np.zeros((len(rows), trees), dtype=np.intp)
        for _ in range(splits.bit_length()):
            at = nodes + np.arange(trees) * splits
            values = rows.take(row_starts + self.features.take(at))
            nodes = 2 * nodes + 1 + (values > self.thresholds.take(at))
        leaves = self.leaves.take(nodes - splits + np.arange(trees) * (splits + 1))
        return np.asarray(leaves.sum(axis=1, dtype=np.float64))


def pooled(risks: Floats, decay: float) -> float:
    """The chance that any claim is unsupported.

    An answer's errors come together, so each claim counts `decay` times the riskier one before it.
    """
    weights = decay ** np.arange(len(risks))
    return float(-np.expm1(weights @ np.log1p(-np.sort(risks)[::-1].clip(max=1 - 1e-6))))


@dataclass(frozen=True)
class Combiner:
    # From word overlap and exact checks; from those and the model; and without word overlap.
    screen: Forest
    full: Forest
    foreign: Forest
    screen_decay: float
    full_decay: float

    @classmethod
    def load(cls, path: Path = PARAMETERS) -> "Combiner":
        with np.load(path) as arrays:
            screen, full, foreign = (
                Forest(*(arrays[f"{name}_{part}"] for part in ("features", "thresholds", "leaves")))
                for name in ("screen", "full", "foreign")
            )
            return cls(screen, full, foreign, *arrays["decays"].tolist())

    def save(self, path: Path) -> None:
        arrays = {
            f"{name}_{part}": array
            for name in ("screen", "full", "foreign")
            for part, array in vars(getattr(self, name)).items()
        }
        np.savez_compressed(path, decays=[self.screen_decay, self.full_decay], **arrays)
