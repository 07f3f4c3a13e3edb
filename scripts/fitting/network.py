"""Fits the small networks that give a claim's risk."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ragmeter.scoring.faithfulness.combiner import Floats, Network, inputs
from ragmeter.scoring.faithfulness.features import FEATURES

_HIDDEN = 8
_MEMBERS = 6
_PENALTY = 1.0
_STEPS = 250


def fit_network(
    rows: Floats, shifts: Floats, labels: Floats, weights: Floats, names: list[str]
) -> Network:
    """The mean of a few networks on the features `names`, each feature held to its direction."""
    columns = [list(FEATURES).index(name) for name in names]
    values = inputs(rows)[:, columns]
    mean = values.mean(axis=0)
    signs = np.array([FEATURES[name] for name in names])
    data = [each.astype(np.float32) for each in (values - mean, shifts, labels, weights)]
    members = [_fit_member(*data, signs, seed) for seed in range(_MEMBERS)]
    first, biases, outputs, intercepts = (np.hstack(part) for part in zip(*members, strict=True))
    every_weight = np.zeros((len(FEATURES), first.shape[1]))
    every_weight[columns] = first
    return Network(
        every_weight.round(4),
        (biases - mean @ first).round(4),
        (outputs / _MEMBERS).round(4),
        round(float(intercepts.mean()), 4),
    )


def _fit_member(
    values: Floats, shifts: Floats, labels: Floats, weights: Floats, signs: Floats, seed: int
) -> tuple[Floats, ...]:
    def unpack(flat: Floats) -> tuple[Floats, ...]:
        first, *rest = np.split(flat, [-2 * _HIDDEN - 1, -_HIDDEN - 1, -1])
        return first.reshape(-1, _HIDDEN), *rest

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        first, biases, outputs, intercept = unpack(flat.astype(np.float32))
        hidden = np.tanh(values @ first + biases)
        logits = hidden @ outputs + intercept + shifts
        errors = weights * (expit(logits) - labels)
        hidden_errors = errors[:, None] * outputs * (1 - hidden**2)
        loss = (weights * (np.logaddexp(0, logits) - labels * logits)).sum(dtype=float)
        gradient = [
            (values.T @ hidden_errors + _PENALTY * first).ravel(),
            hidden_errors.sum(axis=0),
            errors @ hidden + _PENALTY * outputs,
            errors.sum(),
        ]
        penalty = _PENALTY / 2 * float((first**2).sum() + outputs @ outputs)
        return loss + penalty, np.hstack(gradient).astype(float)

    draw = np.random.default_rng(seed)
    # With no negative output, the sign of a first-layer weight is the direction of its feature.
    directions = np.hstack([signs.repeat(_HIDDEN), np.zeros(_HIDDEN), np.ones(_HIDDEN), 0])
    start = np.hstack([draw.normal(0, 0.3, len(signs) * _HIDDEN), draw.normal(0, 0.7, _HIDDEN)])
    start = np.hstack([start, np.full(_HIDDEN, 0.5), -1])
    result = minimize(
        loss_and_gradient,
        np.where(directions, abs(start) * directions, start),
        jac=True,
        method="L-BFGS-B",
        bounds=[(0 if each > 0 else None, 0 if each < 0 else None) for each in directions],
        options={"maxiter": _STEPS},
    )
    return unpack(result.x)
