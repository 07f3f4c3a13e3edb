"""Whether an answer addresses its question, and how much of it is padding."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ragmeter.inference import Models
from ragmeter.scoring.calibration import Features, chances
from ragmeter.scoring.faithfulness.claims import Statement, find_statements
from ragmeter.scoring.faithfulness.replies import polarity
from ragmeter.scoring.short_replies import is_polar, is_short, kind_match, opening_reply
from ragmeter.scoring.windows import best_logits
from ragmeter.text.segments import split_segments
from ragmeter.text.terms import terms

_MOST_SENTENCES = 60
_COURTESY_WEIGHT = 0.25
# Sentences this near to the one nearest the question are the answer's core as well.
_CORE_MARGIN = 0.1
_MARKER_LENGTH = 16
_STEP = re.compile(r"\n[\s*#(]*(?:(?:step )?\d+[.):]|[①-⑳])[\s*]*\Z", re.IGNORECASE)
_ITEM = re.compile(r"(?:\n *[-*+•·]|\|) *\Z")
_REFERS_BACK = re.compile(
    r"(?:it|its|they|their|this|these|that|those|he|she|his|her|then|next|after|once|if|otherwise)\b"
    r"|이[는를후때 ]|그[는녀것후러 ]|해당|단,|이후",
    re.IGNORECASE,
)


@dataclass
class Reading:
    """What the models made of one answer."""

    # The features for each curve that can say whether the answer addresses the question.
    ways: dict[str, Features]
    # The features of each sentence but the one nearest the question.
    others: list[Features]
    # Sentences that say nothing: repeats, and courtesies at a lower weight.
    filler: float


def answer_relevance(models: Models, pairs: Sequence[tuple[str, str]]) -> list[float | None]:
    """For each (question, answer). An answer that claims nothing, such as a refusal, gets None."""
    return [_score(reading) if reading else None for reading in read_answers(models, pairs)]


def _score(reading: Reading) -> float:
    addresses = max(chances(curve, [features])[0] for curve, features in reading.ways.items())
    on_topic = 1 + chances("on_topic", reading.others).sum()
    focus = on_topic / (1 + len(reading.others) + reading.filler)
    return float(addresses * (1 + focus) / 2)


def read_answers(models: Models, pairs: Sequence[tuple[str, str]]) -> list[Reading | None]:
    claimed = {at: found for at, pair in enumerate(pairs) if (found := find_statements(*pair)[0])}
    readings: list[Reading | None] = [None] * len(pairs)
    if not claimed:
        return readings
    sentences = {at: _distinct(statements) for at, statements in claimed.items()}
    texts = [text for at in claimed for text in (pairs[at][0], *sentences[at])]
    vectors = iter(models.embedding.embed(texts))
    logits = best_logits(models, [pairs[at] for at in claimed])
    for (at, statements), logit in zip(claimed.items(), logits, strict=True):
        rows = np.array([next(vectors) for _ in range(1 + len(sentences[at]))])
        readings[at] = _reading(*pairs[at], statements, sentences[at], rows @ rows.T, logit)
    return readings


def _distinct(statements: list[Statement]) -> dict[str, Statement]:
    """The different sentences; of a very long answer, an even sample."""
    distinct = list({each.text: each for each in statements}.items())
    return dict(distinct[:: -(-len(distinct) // _MOST_SENTENCES)])


def _reading(
    question: str,
    answer: str,
    statements: list[Statement],
    sentences: dict[str, Statement],
    cosines: np.ndarray,
    logit: float,
) -> Reading:
    to_question, between = cosines[0, 1:], cosines[1:, 1:] - np.eye(len(sentences))
    segments = [each for each in split_segments(answer) if not each.is_heading]
    replies = sum(polarity(each.text) is not None for each in segments)
    courtesies = max(len(segments) - len(statements) - replies, 0)
    different = len({each.text for each in statements})
    filler = len(statements) - different + _COURTESY_WEIGHT * courtesies
    filler *= len(sentences) / different
    if is_short(answer, statements):
        match = kind_match(question, answer[statements[0].start : statements[0].end])
        return Reading({"fits": {"logit": logit, "kind_match": match}}, [], filler)
    ways = {"addresses": {"logit": logit, "cosine": float(to_question.max())}}
    if opening_reply(answer) is not None and is_polar(question):
        ways["fits"] = {"logit": logit, "kind_match": 1}
    is_core = to_question >= to_question.max() - _CORE_MARGIN
    own_terms = [set(terms(text)) for text in sentences]
    nearest = int(to_question.argmax())
    topic = own_terms[nearest].union(terms(question))
    others = [
        {
            "to_question": float(to_question[at]),
            "to_core": float(between[at, is_core].max()),
            "shares_terms": min(len(own_terms[at] & topic), 3) / 3,
            **_place(answer, statement),
            "refers_back": float(_REFERS_BACK.match(text) is not None),
        }
        for at, (text, statement) in enumerate(sentences.items())
        if at != nearest
    ]
    return Reading(ways, others, filler)


def _place(answer: str, statement: Statement) -> Features:
    """Steps, list items and table cells need not name their topic."""
    before = answer[max(statement.start - _MARKER_LENGTH, 0) : statement.start]
    line = "\n" + before if statement.start <= _MARKER_LENGTH else before
    return {
        "is_step": float(_STEP.search(line) is not None),
        "is_item": float(_ITEM.search(line) is not None),
    }
