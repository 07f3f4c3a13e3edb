"""Whether an answer's claims are supported by its contexts."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ragmeter.batching import batched
from ragmeter.inference import Models
from ragmeter.models.evaluation import Claim, Status, Tier, Verdict
from ragmeter.models.interaction import Interaction
from ragmeter.scoring.faithfulness import acts
from ragmeter.scoring.faithfulness.alignment import Alignment, align
from ragmeter.scoring.faithfulness.combiner import Combiner, Floats, pooled, prior_shift
from ragmeter.scoring.faithfulness.features import feature_rows
from ragmeter.scoring.faithfulness.reading import choose_for_reading, read
from ragmeter.scoring.faithfulness.verdicts import check_verdicts
from ragmeter.settings.faithfulness import FaithfulnessSettings
from ragmeter.text.quantities import ADDRESS, PLACEHOLDER

# Raise it when a change to the code changes verdicts and the parameters stay.
_REVISION = 1
_QUOTED_RISK = 0.01
_CALCULATED_RISK = 0.25
_INVENTED_IDENTIFIER_RISK = 0.97
_CONFLICTING_FIGURE_RISK = 0.65
_WRONG_VERDICT_RISK = 0.85
# The model wants many pairs a call; the screen is quickest when it holds few objects at a time.
_ANSWERS_AT_ONCE = {Tier.FULL: 64, Tier.SCREEN: 4}


@dataclass(frozen=True)
class Faithfulness:
    """Only a `scored` answer has the other fields, and on the screen only within one language."""

    status: Status
    faithful: bool | None = None
    hallucination_probability: float | None = None
    score: float | None = None
    claims: list[Claim] = field(default_factory=list)


class FaithfulnessScorer:
    def __init__(
        self, settings: FaithfulnessSettings, models: Models, combiner: Combiner | None = None
    ) -> None:
        """`combiner` replaces the shipped parameters, for cross-validation."""
        self._threshold = settings.threshold
        self._models = models
        self._combiner = combiner or Combiner.load()
        fitted = self._combiner.to_json() + acts.PARAMETERS.read_bytes()
        digest = hashlib.sha256(fitted).hexdigest()[:8]
        self.version = f"{_REVISION}.{digest}@{settings.threshold}"

    def check(self, interactions: Sequence[Interaction], tier: Tier) -> list[Faithfulness]:
        """Checks each `answer` against its `contexts`. The screen loads no model."""
        batches = batched(interactions, _ANSWERS_AT_ONCE[tier])
        return [result for batch in batches for result in self._check(batch, tier)]

    def _check(self, interactions: Sequence[Interaction], tier: Tier) -> list[Faithfulness]:
        answers = [align(interaction) for interaction in interactions]
        claims: list[Alignment] = []
        spans = []
        for answer in answers:
            start = len(claims)
            claims += answer if isinstance(answer, list) else []
            spans.append(slice(start, len(claims)))
        sizes = [span.stop - span.start for span in spans]
        shifts = np.array([prior_shift(size) for size in sizes for _ in range(size)])
        rows = feature_rows(claims, self._combiner.free_terms)
        risks = self._combiner.screen.risks(rows, shifts)
        if tier is Tier.FULL:
            chosen = [
                span.start + at
                for span in spans
                for at in choose_for_reading(claims[span], risks[span])
            ]
            if chosen:
                doubted = [claims[at] for at in chosen]
                rows[chosen, -2:], risks[chosen] = self._read(doubted, rows[chosen], shifts[chosen])
            check_verdicts([each for each in claims if each.verdict], self._models)
        return [
            self._judge(answer, risks[span], rows[span, -1], tier)
            if isinstance(answer, list)
            else Faithfulness(answer)
            for answer, span in zip(answers, spans, strict=True)
        ]

    def _read(self, claims: list[Alignment], rows: Floats, shifts: Floats) -> tuple[Floats, Floats]:
        """The model's readings, and the risks that follow from them."""
        combiner = self._combiner
        readings = read(claims, self._models)
        is_foreign = [claim.is_foreign for claim in claims]
        # Reading has found the foreign claims their evidence, and checked their figures against it.
        rows[is_foreign] = feature_rows([each for each in claims if each.is_foreign], {})
        rows[:, -2:] = readings
        risks = combiner.foreign.risks(rows, shifts), combiner.full.risks(rows, shifts)
        return readings, np.where(is_foreign, *risks)

    def _judge(
        self, claims: list[Alignment], risks: Floats, contradictions: Floats, tier: Tier
    ) -> Faithfulness:
        if tier is Tier.SCREEN and any(claim.is_foreign for claim in claims):
            return Faithfulness(Status.SCORED)
        risks = np.array(list(map(settled, claims, risks.tolist())))
        decay = self._combiner.full_decay if tier is Tier.FULL else self._combiner.screen_decay
        probability = round(pooled(risks, decay), 4)
        faithful = probability < self._threshold
        # Where doubts add up to an unfaithful answer, the most doubtful claim carries the verdict.
        failing = 2 if faithful else min(self._threshold, risks.max())
        failed = (risks >= failing).tolist()
        judged = list(map(_claim, claims, risks.tolist(), failed, contradictions.tolist()))
        score = failed.count(False) / len(failed)
        return Faithfulness(Status.SCORED, faithful, probability, score, judged)


def settled(claim: Alignment, risk: float) -> float:
    """The risk, bounded by the exact checks, which no reading by the model may overrule."""
    if claim.has_wrong_verdict:
        return max(risk, _WRONG_VERDICT_RISK)
    if claim.is_quoted:
        return min(risk, _QUOTED_RISK)
    missing = claim.figures.missing
    if any(each.kind == ADDRESS or each.kind.startswith(PLACEHOLDER) for each in missing):
        return max(risk, _INVENTED_IDENTIFIER_RISK)
    if claim.true_cell or (missing and claim.figures.conflicting):
        return max(risk, _CONFLICTING_FIGURE_RISK)
    # The model can neither calculate nor read "resolved: no".
    fields = claim.fields
    is_flag = fields.agreeing == len(claim.evidence) == 1 and not (fields.opposed or fields.unknown)
    is_worked_out = claim.figures.derived or (is_flag and claim.covered == claim.content)
    if is_worked_out and not missing and claim.novel <= claim.source.conversation.terms:
        return min(risk, _CALCULATED_RISK)
    return risk


def _claim(claim: Alignment, risk: float, has_failed: bool, contradiction: float) -> Claim:
    verdict, evidence = Verdict.SUPPORTED, next(iter(claim.evidence), None)
    if has_failed:
        flag = claim.fields.evidence if claim.fields.opposed else None
        opposed = claim.true_cell or claim.figures.rival or flag
        # The model often calls a claim on another subject a contradiction.
        is_on_subject = claim.is_foreign or bool(claim.covered)
        is_contradicted = opposed is not None or (is_on_subject and contradiction > 0.5)
        verdict = Verdict.CONTRADICTED if is_contradicted else Verdict.UNSUPPORTED
        evidence = opposed or claim.fields.evidence or evidence
    start = claim.statement.start
    if has_failed and claim.has_wrong_verdict and claim.verdict:
        verdict, start = Verdict.CONTRADICTED, claim.verdict.statement.start
        evidence = next(iter(claim.verdict.evidence), evidence)
    return Claim(
        start=start,
        end=claim.statement.end,
        verdict=verdict,
        unsupported_probability=round(risk, 4),
        context_id=evidence.context_id if evidence else None,
        evidence_start=evidence.segment.start if evidence else None,
        evidence_end=evidence.segment.end if evidence else None,
    )
