"""Checks the "Yes." or "No." that opens an answer of further claims."""

from collections.abc import Sequence

from ragmeter.inference import Models
from ragmeter.scoring.faithfulness.alignment import Alignment
from ragmeter.scoring.faithfulness.reading import premise

# By how much the readings must speak against a verdict, more than for it. A question made into a
# statement reads badly, so a verdict that they merely fail to confirm stands.
_SURE_ENOUGH = 0.6


def check_verdicts(claims: Sequence[Alignment], models: Models) -> None:
    """Reads each verdict against the contexts, and against the claim given as its reason."""
    opened = [(claim, claim.verdict) for claim in claims if claim.verdict]
    if not opened:
        return
    pairs = []
    for claim, verdict in opened:
        is_cell = any(each.segment.key for each in verdict.evidence)
        asked = verdict.evidence if is_cell else verdict.evidence[:1]
        verdict.evidence = list(dict.fromkeys([*asked, *claim.evidence[: not is_cell]]))
        reason, question = claim.statement.text, verdict.statement.text
        pairs += [(premise(verdict) if verdict.evidence else reason, question), (reason, question)]
    readings = models.entailment.predict(pairs).reshape(len(opened), 2, -1).max(axis=1)
    for (claim, verdict), (yes, _, no) in zip(opened, readings.tolist(), strict=True):
        # The question's words fit another row of a table better than the row that it names.
        lead = -1 if verdict.true_cell else yes - no
        claim.has_wrong_verdict = (lead if verdict.statement.is_denial else -lead) > _SURE_ENOUGH
