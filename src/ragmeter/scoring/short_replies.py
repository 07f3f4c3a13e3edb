"""Answers of a few words, which say nothing without their question."""

import re
from collections.abc import Sequence

from ragmeter.scoring.faithfulness.claims import Statement
from ragmeter.scoring.faithfulness.replies import last_question, polarity
from ragmeter.text.quantities import find_quantities
from ragmeter.text.segments import split_segments

_OPENING = re.compile(r"[^,;:—–]*")
_ASKS_FIGURE = re.compile(
    r"\b(?:how (?:many|much|long|old|often|far|big|large|tall|high|fast|soon)|when|(?:what|which) "
    r"(?:\w+ ){0,3}?(?:year|date|day|time|percent\w*|number|age|price|cost|fee|rate|limit"
    r"|century))\b"
    r"|몇|얼마|언제|며칠|(?:연도|년도|날짜|시기|시간|기간|금액|가격|비율|나이|[ ]해|[ ]날"
    r"|[ ]수)[은는]",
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


def opening_reply(answer: str) -> bool | None:
    """True if the answer opens with a yes, False if with a no."""
    for segment in split_segments(answer)[:1]:
        if opening := _OPENING.match(segment.text):
            return polarity(opening[0].strip())
    return None


def is_bare(answer: str) -> bool:
    """Whether it is a yes or a no, and nothing else."""
    return all(polarity(segment.text) is not None for segment in split_segments(answer))


def is_short(answer: str, statements: Sequence[Statement]) -> bool:
    first = statements[0]
    return bool(first.in_full) or polarity(answer[first.start : first.end]) is not None


def is_polar(question: str) -> bool:
    """Whether a yes or a no can answer it."""
    asked = last_question(question)
    is_open = any(pattern.search(asked) for pattern in (_ASKS_FIGURE, _ASKS_NAME, _ASKS_OPENLY))
    return not is_open or _STARTS_POLAR.search(asked) is not None


def kind_match(question: str, reply: str) -> float:
    """1 if a short reply is the kind of thing asked for, -1 if it is not, and 0 if unknown."""
    if polarity(reply) is not None:
        return 1 if is_polar(question) else -1
    asked = last_question(question)
    is_figure = bool(find_quantities(reply) or _TIME_WORD.search(reply))
    if _ASKS_FIGURE.search(asked):
        return 1 if is_figure else -1
    if _ASKS_NAME.search(asked):
        return -1 if is_figure else 0.5
    return 0
