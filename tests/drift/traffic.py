"""Made-up evaluations, a second apart."""

import itertools
import random
from datetime import UTC, datetime, timedelta

from ragmeter.models.evaluation import Evaluation

START = datetime(2026, 1, 5, tzinfo=UTC)


class Traffic:
    def __init__(self, seed=0, start=START):
        self.random = random.Random(seed)
        self._numbers = itertools.count()
        self._start = start

    def one(self, faithful, question_type="comparison", **fields):
        number = next(self._numbers)
        defaults = {
            "id": f"q-{number}",
            "time": self._start + timedelta(seconds=number),
            "app": "helpdesk",
            "status": "scored",
            "diagnosis": "ok" if faithful else "hallucination",
            "scores": {"faithfulness": 1.0 if faithful else 0.5},
        }
        return Evaluation(question_type=question_type, faithful=faithful, **defaults | fields)

    def answers(self, count, flagged, weights=None, **fields):
        """`flagged` is the chance of an unfaithful answer, or that chance for each type."""
        rates = flagged if isinstance(flagged, dict) else {"comparison": flagged}
        return [
            self.one(self.random.random() >= rates[name], name, **fields)
            for name in self.random.choices(list(rates), weights, k=count)
        ]
