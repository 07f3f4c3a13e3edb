"""The neural models, run on the CPU by OpenVINO."""

from ragmeter.inference.models import Models, shared_models

__all__ = ["Models", "shared_models"]
