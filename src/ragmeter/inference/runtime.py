"""OpenVINO, imported so that it reports nothing to anyone."""

import sys

# `import openvino` sends a usage event unless its telemetry package fails to import.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov
import openvino.opset15 as ops

__all__ = ["ops", "ov"]
