"""Faithfulness: an answer's claims, their evidence and their verdicts. See docs/faithfulness.md."""

from ragmeter.scoring.faithfulness.scorer import Faithfulness, FaithfulnessScorer

__all__ = ["Faithfulness", "FaithfulnessScorer"]
