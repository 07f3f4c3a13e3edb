"""Whether an answer draws on the useful chunks at all."""

from collections.abc import Sequence

from ragmeter.models.evaluation import ChunkVerdict, Claim, Verdict
from ragmeter.models.interaction import Interaction
from ragmeter.scoring.calibration import Features, chances
from ragmeter.text.terms import terms


def context_use(
    interaction: Interaction, chunks: Sequence[ChunkVerdict], claims: Sequence[Claim]
) -> float | None:
    """1 or 0; None without a useful chunk or without a claim."""
    useful = {chunk.context_id for chunk in chunks if chunk.useful}
    if not useful or not claims:
        return None
    if any(each.verdict is Verdict.SUPPORTED and each.context_id in useful for each in claims):
        return 1.0
    # A claim may garble a chunk, or find its best evidence in another that says the same.
    contexts = zip(interaction.context_ids(), interaction.contexts, strict=True)
    features = borrowing(
        interaction.question,
        [interaction.answer[claim.start : claim.end] for claim in claims],
        [context.text for context_id, context in contexts if context_id in useful],
    )
    return float(chances("draws_on", [features])[0] >= 0.5)


def borrowing(question: str, sentences: Sequence[str], passages: Sequence[str]) -> Features:
    """The share of the answer's terms found in the passages, leaving out the question's own."""
    asked = set(terms(question))
    offered = {term for passage in passages for term in terms(passage)}
    said = [set(terms(sentence)) - asked for sentence in sentences]
    # One more term below the line keeps a very short sentence from counting as a quotation.
    shares = [len(each & offered) / (len(each) + 1) for each in [set().union(*said), *said]]
    return {"whole": shares[0], "best": max(shares)}
