"""The parts of `scripts/fit.py`."""
