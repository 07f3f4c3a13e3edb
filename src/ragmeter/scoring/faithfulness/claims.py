"""The claims that an answer makes."""

import re
import unicodedata
from dataclasses import dataclass, replace

from ragmeter.scoring.faithfulness.replies import (
    affirmed,
    completed,
    is_acknowledgement,
    is_verdict,
    last_question,
    opening_verdict,
    polarity,
)
from ragmeter.scoring.faithfulness.speech import assertion, has_figure, is_referral, is_small_talk
from ragmeter.text.records import Segment
from ragmeter.text.segments import split_segments
from ragmeter.text.terms import words

_LABEL = re.compile(r"((?:[^\s:]{1,20} ){0,3}[^\s:]{0,20}[^\s:\d]): (?=(?:\S+ ){4})")
_PRESENTS = re.compile(
    r"\b(?:here|follow\w*|below|steps?|summary|overview|includ\w+|are|is|ways?)\b|다음|아래", re.I
)
_PRONOUN = re.compile(r"(?:it|its|they|their|this|these|that|he|she)\b|이는|이것|그것|해당", re.I)
_IS_SENTENCE = re.compile(
    r"\b(?:is|are|was|were|has|have|can|cannot|will|must|do|does|did|not)\b|n't"
    r"|^\S+ (?:the|your|an?|it) |\S [\w-]+(?:[^s\W]s|ed) (?!only|of|and|or|after|before|per|from)"
    r"|(?<![입이예에])(?<!입니)[다요]\W*$|[은는이가] |[一-鿿]{6}",
    re.IGNORECASE,
)
_SOURCE_LIST = re.compile(
    r"sources?|references|citations?|confidence|출처|참고 ?(?:문서|자료|문헌)", re.I
)
_CLOSING = re.compile(
    r"(?:\w+ ){0,2}(?:best|regards|wishes|sincerely|thanks|thank you|cheers|warmly|truly|care),",
    re.I,
)
_EMPTY_WORDS = frozenset("that this it s is all here there you we go are so and".split())  # noqa: SIM905
# A numbered step is an instruction, however politely it is put.
_STEP = re.compile(r"\d[.)] \Z")
_FRAGMENT_WORDS = 4
_SHORT_ITEM_WORDS = 8


@dataclass(frozen=True, slots=True)
class Statement:
    start: int
    end: int
    text: str
    # The title, label or lead-in that it stands under.
    heading: str = ""
    # Words from around it that say what it is about, where its own do not.
    topic: str = ""
    # For a fragment, the full sentence that it stands for.
    in_full: str = ""
    # A bare yes or no, whose `text` is its question as a statement.
    is_reply: bool = False
    # A bare "No.": the claim is that `text` is false.
    is_denial: bool = False
    # The yes or no that comes before it.
    verdict: "Statement | None" = None
    # After a refusal, it only says where else to ask.
    is_referral: bool = False


def find_statements(question: str, answer: str) -> tuple[list[Statement], bool]:
    """The answer's claims, and whether any part of it declines to answer."""
    statements: list[Statement] = []
    reply: Statement | None = None
    has_refusal = False
    for segment in _unsigned(split_segments(answer)):
        says_yes = polarity(segment.text, question)
        if says_yes is not None:
            is_idle = is_small_talk(question) or is_acknowledgement(question, segment.text)
            if not (is_idle or statements):
                reply = _reply(question, segment.start, segment.end, says_yes)
            continue
        if _is_about_sources(segment):
            continue
        text, refuses = (segment.text, False) if segment.key else assertion(segment.text)
        has_refusal |= refuses
        if not (text or refuses) and _STEP.search(answer, max(segment.start - 5, 0), segment.start):
            text = segment.text if segment.text[-1] not in "?!:" else ""
        if not _has_content(text) or (segment.is_heading and not _heading_asserts(text)):
            continue
        if not statements and (opening := opening_verdict(segment.text)):
            reply = _reply(question, segment.start, segment.start + opening[1], opening[0])
        heading = segment.heading if text.count(" ") < _SHORT_ITEM_WORDS or segment.key else ""
        if not segment.key and (label := _LABEL.match(text)):
            heading, text = label[1], text[label.end() :]
        topic = heading
        if _PRONOUN.match(text):
            topic = statements[-1].text if statements else heading or _asked(question)
        if segment.key:
            heading, text = "", f"{heading}, {text}".lstrip(", ")
        statements.append(Statement(segment.start, segment.end, text, heading, topic))
    if has_refusal:
        statements = _without_referrals(statements)
    elif reply and not statements:
        return [reply], False
    elif reply and is_verdict(question, answer[reply.start : reply.end]):
        statements[0] = replace(statements[0], verdict=reply)
    if len(statements) == 1 and _is_fragment(statements[0].text):
        asked, only = _asked(question), statements[0]
        return [replace(only, topic=asked, in_full=completed(asked, only.text))], has_refusal
    return statements, has_refusal


def _is_about_sources(segment: Segment) -> bool:
    """An item of a list or a field of sources, a footnote's ": Visitor guide", or "— FAQ"."""
    if segment.text[0] in ":—":
        return segment.text[0] == ":" or _is_fragment(segment.text)
    return _SOURCE_LIST.fullmatch(segment.key or segment.heading) is not None


def _reply(question: str, start: int, end: int, says_yes: bool) -> Statement:
    return Statement(start, end, affirmed(_asked(question)), is_reply=True, is_denial=not says_yes)


def _without_referrals(statements: list[Statement]) -> list[Statement]:
    """A referral stays only if it gives contact details, which may be invented."""
    marked = [replace(each, is_referral=is_referral(each.text)) for each in statements]
    return [each for each in marked if not each.is_referral or has_figure(each.text)]


def _unsigned(segments: list[Segment]) -> list[Segment]:
    """Without a letter's "Kind regards," and the name and title under it."""
    for at in range(max(len(segments) - 3, 1), len(segments) - 1):
        is_closing = _CLOSING.fullmatch(segments[at].text)
        if is_closing and all(_is_fragment(each.text) for each in segments[at + 1 :]):
            return segments[:at]
    return segments


def _has_content(text: str) -> bool:
    """False for "That's it!" and the like."""
    return len(text) > 30 or any(word not in _EMPTY_WORDS for word in words(text))


def _asked(question: str) -> str:
    return last_question(unicodedata.normalize("NFKC", question))


def _heading_asserts(text: str) -> bool:
    return text.count(" ") >= _SHORT_ITEM_WORDS and not _PRESENTS.search(text)


def _is_fragment(text: str) -> bool:
    return text.count(" ") < _FRAGMENT_WORDS and not _IS_SENTENCE.search(text)
