"""Matrix products in 8-bit integers that keep the model's accuracy.

A few channels of a transformer's activations are fifty times as large as the rest, so one scale
for a whole tensor loses most of the signal. Here each channel has its own step, folded into the
weights, and what follows a GELU also has a scale for each token. No scale depends on other rows.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ragmeter.inference.runtime import Node, core, floats, ints, ops, ov

Array = NDArray[Any]

_STEPS = 255
_LARGEST_WEIGHT = 127
# Room for values beyond those seen in calibration.
_HEADROOM = 1.3
_FLOORS = (1.0, 1.4, 2.0, 2.8, 4.0)
_GELU_MINIMUM = 0.17
_GELU_ZERO = 32


@dataclass(frozen=True)
class Channels:
    """What each channel of an activation did on the calibration texts."""

    low: Array
    high: Array
    mean: Array
    variance: Array

    @classmethod
    def of(cls, tokens: Array) -> "Channels":
        return cls(tokens.min(0), tokens.max(0), tokens.mean(0), tokens.var(0))


class IntegerProduct:
    """A `Product` for the graphs."""

    def __init__(self, channels: dict[str, Channels]) -> None:
        self._channels = channels
        self._inputs: dict[str, tuple[Node, Array, Array]] = {}

    def __call__(self, name: str, x: Node, weight: Array, bias: Array) -> Node:
        seen = self._channels[name]
        if name.endswith(".activated"):
            return _scaled_by_token(x, weight, bias, seen)
        if name not in self._inputs:
            step = _best_step(seen, weight)
            low = (seen.low + seen.high - step * _STEPS) / 2
            x = ops.add(ops.multiply(x, floats(1 / step[None])), floats(-(low / step)[None]))
            # The maximum keeps OpenVINO from merging these into its slow per-channel rounding.
            self._inputs[name] = _to_bytes(ops.maximum(x, floats([0])), 0), low, step
        levels, low, step = self._inputs[name]
        rounded, constant = _round_weights(weight * step)
        # The bias takes the offset, and the mean of the error that rounding the weights makes.
        bias = bias + weight @ seen.mean - rounded @ ((seen.mean - low) / step)
        return ops.add(ops.matmul(levels, constant, False, True), floats(bias[None]))


def integers_are_faster() -> bool:
    """Without VNNI instructions OpenVINO takes a general kernel, slower than floating point."""
    x = ops.parameter([64, 64], np.float32)
    _, constant = _round_weights(np.eye(64, dtype=np.float32))
    product = ops.matmul(_to_bytes(x, 0), constant, False, True)
    model = core.compile_model(ov.Model([product], [x]), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    kernels = [
        op.rt_info["primitiveType"].astype(str) for op in model.get_runtime_model().get_ops()
    ]
    return any(kernel.startswith("brg") and kernel.lower().endswith("i8") for kernel in kernels)


def _best_step(seen: Channels, weight: Array) -> Array:
    """Coarser steps for the small channels leave more of the weights' range to them."""
    span = (seen.high - seen.low) * _HEADROOM + 1e-6
    power = (weight**2).mean(0)

    def noise(step: Array) -> float:
        weight_step = np.abs(weight * step).max(1) / _LARGEST_WEIGHT
        return float(power @ step**2 + (weight_step**2).mean() * (seen.variance / step**2).sum())

    steps: list[Array] = [np.maximum(span, np.median(span) * floor) / _STEPS for floor in _FLOORS]
    return min(steps, key=noise)


def _scaled_by_token(x: Node, weight: Array, bias: Array, seen: Channels) -> Node:
    size = np.sqrt(np.maximum(seen.high, max(float(np.median(seen.high)), _GELU_MINIMUM)))
    size /= size.min()
    top = _STEPS - _GELU_ZERO
    x = ops.multiply(x, floats(1 / size[None]))
    # A token's scale is never so fine that GELU's negative values fall below the range.
    peak = ops.reduce_max(x, ints(1), True)
    peak = ops.maximum(peak, floats([_GELU_MINIMUM * top / _GELU_ZERO]))
    x = ops.multiply(x, ops.divide(floats([top]), peak))
    rounded, constant = _round_weights(weight * size / top)
    product = ops.matmul(_to_bytes(x, _GELU_ZERO), constant, False, True)
    product = ops.add(product, floats(-_GELU_ZERO * rounded.sum(1)[None]))
    bias = bias + (weight - rounded * top / size) @ seen.mean
    return ops.add(ops.multiply(product, peak), floats(bias[None]))


def _to_bytes(x: Node, zero: int) -> Node:
    """round(x) + zero, within 0 to 255."""
    ends = (floats([end]) for end in (-zero, _STEPS - zero, 0, _STEPS))
    return ops.fake_quantize(x, *ends, _STEPS + 1)


def _round_weights(weight: Array) -> tuple[Array, Node]:
    """The weights as rounded, and their node: integers with a scale for each output."""
    scale = np.maximum(np.abs(weight).max(1, keepdims=True), 1e-12) / _LARGEST_WEIGHT
    levels = np.rint(weight / scale).astype(np.int8)
    constant = ops.multiply(ops.convert(ops.constant(levels), np.float32), floats(scale))
    return levels * scale, constant
