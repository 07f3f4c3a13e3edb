"""Context recall: the reference answer's claims against the retrieved contexts."""

from collections.abc import Sequence

from ragmeter.models.evaluation import Tier
from ragmeter.models.interaction import ContextKind, Interaction
from ragmeter.scoring.faithfulness import Faithfulness, FaithfulnessScorer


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
