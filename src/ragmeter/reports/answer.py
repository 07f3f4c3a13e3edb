"""An answer cut at its claims, and each doubtful claim with the evidence that bears on it."""

from dataclasses import dataclass

from ragmeter.models.evaluation import Claim, Evaluation, Verdict
from ragmeter.models.interaction import Context

_SURROUNDINGS = 120


@dataclass(frozen=True)
class Piece:
    text: str
    verdict: Verdict | None = None


@dataclass(frozen=True)
class Doubt:
    claim: Claim
    text: str
    # The evidence, with what stands before and after it.
    quote: tuple[str, str, str] | None


def pieces(evaluation: Evaluation) -> list[Piece]:
    """Joined, they are the answer, also where claims overlap or run past its end."""
    answer = evaluation.interaction.answer if evaluation.interaction else ""
    found: list[Piece] = []
    done = 0
    for claim in sorted(evaluation.claims, key=lambda claim: claim.start):
        start = max(claim.start, done)
        end = max(claim.end, start)
        found += Piece(answer[done:start]), Piece(answer[start:end], claim.verdict)
        done = end
    return [piece for piece in (*found, Piece(answer[done:])) if piece.text]


def doubts(evaluation: Evaluation) -> list[Doubt]:
    interaction = evaluation.interaction
    if interaction is None:
        return []
    contexts = dict(zip(interaction.context_ids(), interaction.contexts, strict=True))
    return [
        Doubt(
            claim,
            interaction.answer[claim.start : claim.end],
            _quote(contexts.get(claim.context_id or ""), claim),
        )
        for claim in evaluation.claims
        if claim.verdict is not Verdict.SUPPORTED
    ]


def _quote(context: Context | None, claim: Claim) -> tuple[str, str, str] | None:
    if context is None or not context.text or claim.evidence_end is None:
        return None
    text, start, end = context.text, claim.evidence_start or 0, claim.evidence_end
    before, after = text[:start], text[end:]
    return (
        "…" + before[-_SURROUNDINGS:] if len(before) > _SURROUNDINGS else before,
        text[start:end],
        after[:_SURROUNDINGS] + "…" if len(after) > _SURROUNDINGS else after,
    )
