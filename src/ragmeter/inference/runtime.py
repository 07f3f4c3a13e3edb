"""OpenVINO, imported so that it reports nothing to anyone."""

import sys
from typing import Any

import numpy as np

# `import openvino` sends a usage event unless its telemetry package fails to import.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402
import openvino.opset15 as ops  # noqa: E402

__all__ = ["Node", "core", "floats", "ints", "ops", "ov"]

Node = Any
core = ov.Core()


def ints(*values: int) -> Node:
    return ops.constant(np.array(values, np.int64))


def floats(values: Any) -> Node:
    return ops.constant(np.ascontiguousarray(values, np.float32))
