"""Whether an answer says what the reference answer says."""

from collections.abc import Sequence

from ragmeter.inference import Models
from ragmeter.models.evaluation import Tier, Verdict
from ragmeter.models.interaction import Context, Interaction
from ragmeter.scoring.faithfulness import FaithfulnessScorer
from ragmeter.scoring.faithfulness.claims import find_statements
from ragmeter.scoring.faithfulness.replies import affirmed, last_question
from ragmeter.scoring.short_replies import is_bare, is_short, opening_reply
from ragmeter.scoring.windows import ranked_windows
from ragmeter.text.terms import normalise

_MOST_WINDOWS = 3
_ENTAILMENT, _CONTRADICTION = 0, 2

Texts = tuple[str, str, str]


def answer_correctness(
    models: Models, scorer: FaithfulnessScorer, interactions: Sequence[Interaction]
) -> list[float | None]:
    """None where the answer or the reference claims nothing."""
    scores: dict[int, float] = {}
    short: dict[int, Texts] = {}
    long: dict[int, Texts] = {}
    shares: dict[int, float] = {}
    for at, each in enumerate(interactions):
        question, answer, reference = each.question, each.answer, each.reference_answer or ""
        expected, _ = find_statements(question, reference)
        given = find_statements(question, answer)[0] if expected else []
        if not given:
            continue
        replies = {opening_reply(answer), opening_reply(reference)}
        if _bare_text(answer) == _bare_text(reference):
            scores[at] = 1.0
        elif replies == {True, False}:
            scores[at] = 0.0
        elif None not in replies and (is_bare(answer) or is_bare(reference)):
            scores[at] = 1.0
        elif is_short(reference, expected):
            short[at], shares[at] = (question, reference, answer), 1.0
        elif is_short(answer, given):
            short[at], shares[at] = (question, answer, reference), 1 / len(expected)
        else:
            long[at] = (question, answer, reference)
    for at, follows in zip(short, _replies_follow(models, list(short.values())), strict=True):
        scores[at] = shares[at] * follows
    scores.update(zip(long, _shared_claims(scorer, list(long.values())), strict=True))
    return [scores.get(at) for at in range(len(interactions))]


def _replies_follow(models: Models, cases: list[Texts]) -> list[bool]:
    """For each (question, reply, text). "Three months" means something only after its question."""
    if not cases:
        return []
    places, pairs, columns = [], [], []
    for at, (question, reply, text) in enumerate(cases):
        asked = last_question(question)
        says_yes = opening_reply(reply) if is_bare(reply) else None
        claim = f"{asked}? {reply}" if says_yes is None else affirmed(asked)
        for window in ranked_windows(claim, text)[:_MOST_WINDOWS]:
            places.append(at)
            pairs.append((f"{asked}? {window}" if says_yes is None else window, claim))
            columns.append(_CONTRADICTION if says_yes is False else _ENTAILMENT)
    chances = models.entailment.predict(pairs)[range(len(pairs)), columns]
    follow = {at for at, chance in zip(places, chances, strict=True) if chance >= 0.5}
    return [at in follow for at in range(len(cases))]


def _shared_claims(scorer: FaithfulnessScorer, cases: list[Texts]) -> list[float]:
    """The reference's claims that the answer conveys, over those and the answer's false ones."""
    both_ways = [
        Interaction(question=question, answer=claims, contexts=[Context(text=evidence)])
        for question, answer, reference in cases
        for claims, evidence in ((reference, answer), (answer, reference))
    ]
    verdicts = [
        [claim.verdict for claim in each.claims] for each in scorer.check(both_ways, Tier.FULL)
    ]
    return [
        conveyed.count(Verdict.SUPPORTED)
        / max(len(conveyed) + stated.count(Verdict.CONTRADICTED), 1)
        for conveyed, stated in zip(verdicts[::2], verdicts[1::2], strict=True)
    ]


def _bare_text(text: str) -> str:
    return " ".join(normalise(text).split()).rstrip(".!")
