"""The scores that need a reference answer: context recall and answer correctness."""

from collections.abc import Sequence

from ragmeter.models.evaluation import Tier, Verdict
from ragmeter.models.interaction import Context, ContextKind, Interaction
from ragmeter.scoring.faithfulness import Faithfulness, FaithfulnessScorer
from ragmeter.scoring.faithfulness.claims import find_statements
from ragmeter.scoring.faithfulness.replies import polarity
from ragmeter.text.segments import split_segments
from ragmeter.text.terms import words


def check_references(
    scorer: FaithfulnessScorer, interactions: Sequence[Interaction]
) -> list[Faithfulness]:
    """Each reference answer against the retrieved contexts. Its `score` is context recall."""
    return scorer.check([_reference_as_answer(each) for each in interactions], Tier.FULL)


def _reference_as_answer(interaction: Interaction) -> Interaction:
    retrieved = [
        context.model_copy(update={"id": context_id})
        for context_id, context in zip(interaction.context_ids(), interaction.contexts, strict=True)
        if context.kind is ContextKind.RETRIEVED
    ]
    changes = {"answer": interaction.reference_answer or "", "contexts": retrieved, "history": []}
    return interaction.model_copy(update=changes)


def answer_correctness(
    scorer: FaithfulnessScorer, interactions: Sequence[Interaction]
) -> list[float | None]:
    """The reference's claims that the answer conveys, over those and its contradicted claims.

    None where the answer or the reference claims nothing.
    """
    scores: list[float | None] = [None] * len(interactions)
    checks: dict[int, tuple[Interaction, Interaction]] = {}
    for at, each in enumerate(interactions):
        answer, reference = each.answer, each.reference_answer or ""
        answer_text, reference_text = (
            _in_full(each.question, text) for text in (answer, reference)
        )
        if not (answer_text and reference_text):
            continue
        says, should_say = _opening_reply(answer), _opening_reply(reference)
        if words(answer) == words(reference) and _signs(answer) == _signs(reference):
            scores[at] = 1.0
        elif None not in (says, should_say) and (
            says != should_say or _is_bare(answer) or _is_bare(reference)
        ):
            scores[at] = float(says == should_say)
        else:
            conveyed = _claims_against(each.question, reference, answer_text)
            stated = _claims_against(each.question, answer, reference_text)
            # A bare yes or no holds nothing in which to find the other side's claims.
            checks[at] = (stated if _is_bare(answer) else conveyed, stated)
    for at, conveys, contradicts in zip(
        checks,
        scorer.check([conveyed for conveyed, _ in checks.values()], Tier.FULL),
        scorer.check([stated for _, stated in checks.values()], Tier.FULL),
        strict=True,
    ):
        right = sum(claim.verdict is Verdict.SUPPORTED for claim in conveys.claims)
        wrong = sum(claim.verdict is Verdict.CONTRADICTED for claim in contradicts.claims)
        if conveys.claims:
            scores[at] = right / (len(conveys.claims) + wrong)
    return scores


def _claims_against(question: str, answer: str, evidence: str) -> Interaction:
    return Interaction(question=question, answer=answer, contexts=[Context(text=evidence)])


def _in_full(question: str, text: str) -> str:
    """The text as evidence: "Three months" becomes a sentence. Empty if it claims nothing."""
    statements, _ = find_statements(question, text)
    if not statements:
        return ""
    if _is_bare(text):
        return ("It is false that: " if statements[0].is_denial else "") + statements[0].text
    return statements[0].in_full or text


def _is_bare(text: str) -> bool:
    return all(polarity(segment.text) is not None for segment in split_segments(text))


def _opening_reply(text: str) -> bool | None:
    """Whether the text opens with a yes or with a no."""
    return polarity(split_segments(text)[0].text.partition(",")[0])


def _signs(text: str) -> list[str]:
    """What changes a figure's meaning and is no word."""
    return [sign for sign in text if sign in "+-−%$€£¥₩<>"]
