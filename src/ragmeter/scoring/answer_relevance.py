"""Whether an answer addresses its question, and how much of it is padding."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ragmeter.inference import Models
from ragmeter.scoring.calibration import Features, chances
from ragmeter.scoring.faithfulness.claims import Statement, find_statements
from ragmeter.scoring.faithfulness.replies import last_question, polarity
from ragmeter.scoring.windows import best_logits
from ragmeter.text.quantities import find_quantities
from ragmeter.text.segments import split_segments
from ragmeter.text.terms import terms

_MOST_SENTENCES = 60
_COURTESY_WEIGHT = 0.5
# Sentences this near to the one nearest the question are the answer's core as well.
_CORE_MARGIN = 0.1
_ASKS_FIGURE = re.compile(
    r"\b(?:how (?:many|much|long|old|often|far|big|large|tall|high|fast|soon)|when|(?:what|which) "
    r"(?:\w+ ){0,3}?(?:year|date|day|time|percent\w*|number|age|price|cost|fee|rate|limit|century))\b"
    r"|몇|얼마|언제|며칠|(?:연도|년도|날짜|시기|시간|기간|금액|가격|비율|나이|[ ]해|[ ]날|[ ]수)[은는]",
    re.IGNORECASE,
)
_ASKS_NAME = re.compile(
    r"\b(?:who|whom|whose|where|why)\b|누구|누가|어디|왜|(?:사람|인물|곳|이름)은", re.I
)
_ASKS_OPENLY = re.compile(r"\b(?:what|which|how)\b|무엇|무슨|뭐|뭔|어떤|어느|어떻|[은는]$", re.I)
_STARTS_POLAR = re.compile(
    r"(?:^|, )(?:is|are|am|was|were|do|does|did|can|could|may|will|would|should|has|have|must)\b",
    re.IGNORECASE,
)
_TIME_WORD = re.compile(
    r"day\b|\b(?:daily|weekly|monthly|yearly|annually|never|always|free|none|once|twice|now|noon"
    r"|midnight|tomorrow|immediately|unlimited|after|before|every|week|month|year|hour)"
    r"|요일|매[일주월년]|무료|즉시|내일|오늘|하루|이틀|사흘|무제한|정오|자정|[한두세네] ",
    re.IGNORECASE,
)
_REFERS_BACK = re.compile(
    r"(?:it|its|they|their|this|these|that|those|he|she|his|her|then|next|after|once|if|otherwise)\b"
    r"|이[는를후때 ]|그[는녀것후러 ]|해당|단,|이후",
    re.IGNORECASE,
)


@dataclass
class Reading:
    """What the models made of one answer."""

    # The curve that says whether the answer addresses the question, and its features.
    curve: str
    features: Features
    # The features of each sentence but the one nearest the question.
    others: list[Features] = field(default_factory=list)
    # Sentences that say nothing: repeats, and courtesies at a lower weight.
    filler: float = 0


def answer_relevance(models: Models, pairs: Sequence[tuple[str, str]]) -> list[float | None]:
    """For each (question, answer). An answer that claims nothing, such as a refusal, gets None."""
    return [_score(reading) if reading else None for reading in read_answers(models, pairs)]


def _score(reading: Reading) -> float:
    addresses = chances(reading.curve, [reading.features])[0]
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
    first = statements[0]
    is_bare = polarity(answer[first.start : first.end]) is not None
    courtesies = max(len(segments) - len(statements) - replies, 0)
    different = len({each.text for each in statements})
    filler = len(statements) - different + _COURTESY_WEIGHT * courtesies
    filler *= len(sentences) / different
    if is_bare or first.in_full:
        kind_match = _kind_match(last_question(question), first.text, is_bare)
        return Reading("fits", {"logit": logit, "kind_match": kind_match}, [], filler)
    is_core = to_question >= to_question.max() - _CORE_MARGIN
    own_terms = [set(terms(text)) for text in sentences]
    nearest = int(to_question.argmax())
    topic = own_terms[nearest].union(terms(question))
    others = [
        {
            "to_question": float(to_question[at]),
            "to_core": float(between[at, is_core].max()),
            "shares_terms": min(len(own_terms[at] & topic), 3) / 3,
            "is_item": float(_is_item(answer, statement)),
            "refers_back": float(_REFERS_BACK.match(text) is not None),
        }
        for at, (text, statement) in enumerate(sentences.items())
        if at != nearest
    ]
    return Reading(
        "addresses", {"logit": logit, "cosine": float(to_question.max())}, others, filler
    )


def _is_item(answer: str, statement: Statement) -> bool:
    """Whether it starts a list item or fills a table cell, which need not name their topic."""
    before = answer[max(statement.start - 16, 0) : statement.start].rpartition("\n")
    starts_line = bool(before[1]) or statement.start <= 16
    marker = before[2].strip()
    return marker.endswith("|") or (starts_line and 0 < len(marker) <= 8)


def _kind_match(question: str, reply: str, is_bare: bool) -> float:
    """1 if a short reply is the kind of thing asked for, -1 if it is not, and 0 if unknown."""
    is_figure = bool(find_quantities(reply) or _TIME_WORD.search(reply))
    asks_figure, asks_name = _ASKS_FIGURE.search(question), _ASKS_NAME.search(question)
    is_open = asks_figure or asks_name or _ASKS_OPENLY.search(question)
    if is_bare:
        return 1 if _STARTS_POLAR.search(question) or not is_open else -1
    if asks_figure:
        return 1 if is_figure else -1
    if asks_name:
        return -1 if is_figure else 0.5
    return 0
