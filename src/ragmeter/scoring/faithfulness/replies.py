"""A reply such as "Yes." or "30 days" as a full statement, made with the words of its question."""

import re
import unicodedata

from ragmeter.scoring.faithfulness.wording import negation_at
from ragmeter.text.korean import with_formal_ending
from ragmeter.text.sentences import split_sentences
from ragmeter.text.terms import terms

_YES = re.compile(
    r"yes|yeah|yep|yup|correct|true|(?:that's|that is) (?:right|correct)|네|예|응"
    r"|(?:맞|그렇|있)습니다|가능합니다|됩니다|맞아요|있어요|가능해요|돼요",
    re.IGNORECASE,
)
_NO = re.compile(
    r"nope|no|false|(?:absolutely|certainly|definitely|of course|unfortunately|I'm afraid) not"
    r"|아니[요오]|아뇨|아닙니다|아니에요|안 ?(?:됩니다|돼요)|불가능?(?:합니다|해요)|없"
    r"(?:습니다|어요)",
    re.IGNORECASE,
)
_ASSENT = re.compile(
    r"absolutely|certainly|definitely|of course|sure|물론\w*|그럼요", re.IGNORECASE
)
_REQUEST = re.compile(
    r"(?:can|could|will|would) you (?:please )?(?:help|assist|tell|explain)|.*도와", re.I
)
_AUXILIARY = r"(?:is|are|was|were|can|could|do|does|did|will|would|should|must|may|has|have)"
# "Yes, you can." and "네, 가능합니다." say no more than "Yes."
_ECHO = re.compile(
    rf"\W*(?:(?:you|it|they|we|there|he|she|I|that)(?: {_AUXILIARY}|'s|'re)(?: ?not|n?'t)?"
    r"|sorry|of course|absolutely|definitely|unfortunately(?: not)?|I'm afraid not|not at all"
    r"|(?:불?가능|안 ?됩|됩|맞습|그렇습|있습|없습|안 ?돼)[가-힣]{0,3})?\W*",
    re.IGNORECASE,
)
_SHORT_ANSWER = re.compile(rf"(?:You|It|They|We) {_AUXILIARY}( ?not|n?'t)?[.!]?")
_KOREAN_VERB = re.compile(r",(?: [가-힣]+){1,3}[.!]?")
_PREDICATE = (
    r"(?:be|been|have|get|still|also|free|open|ok(?:ay)?|safe|valid|optional|mandatory|necessary"
    r"|use|pay|take|come|go|work|apply|stop|cancel|need|bring|make|see|join|expire|cost|count)"
)
_INVERTED = re.compile(
    rf"({_AUXILIARY}) ((?:I|you|we|they|he|she|it|there)\b"
    rf"|.+?(?<!the)(?<! an)(?<! a)(?<!my)(?= (?:{_PREDICATE}|\w+(?:ed|able|ible))\b)"
    r"|(?:the|my|a|an|any|your|our|this) [\w-]+|[\w-]+)(.*)",
    re.IGNORECASE,
)
# "If I order today, will it ship?"
_PREAMBLE = re.compile(rf"(?!{_AUXILIARY} )(.+, )({_AUXILIARY} .+)", re.IGNORECASE)
_ASKING = re.compile(
    r"(?:(?:in|on|at|by|for|to) )?(?:how (?:many|much|long|often|far|old|soon"
    rf"|\w+(?= {_AUXILIARY}))"
    r"|what time|what|which|when|where|who|how)\b(?:'s)? ?(.*?)"
    rf"(\b{_AUXILIARY} .*)?",
    re.IGNORECASE,
)
_SUBJECT = re.compile(r"(?:I|you|we|they|the|my)\b")
_PASSIVE = re.compile(r"ed\b")
_KOREAN_ASKING = re.compile(
    r"(?:얼마나?|언제|어디|누구|누가|무엇|뭐|며칠|몇 ?\S+?(?=까지|[인이입예에]|\s|$)).*"
)
_KOREAN_ENDINGS = (
    (re.compile(r"(?:인가요|입니까|이에요|예요|인가|이야)$"), "입니다"),
    (re.compile(r"(?:하나요|한가요|합니까|할까요|해요)$"), "합니다"),
    (re.compile(r"(?:되나요|됩니까|될까요|돼요)$"), "됩니다"),
    (re.compile(r"(?:나요|습니까|을까요|어요)$"), "습니다"),
)
_QUESTION_LENGTH = 300
# "Yes, but only on weekdays" and "No, unless it is faulty" are neither a yes nor a no.
_OPENING_VERDICT = re.compile(
    r"(?:(yes|yep|네|예)|no|nope|아니[요오]|아뇨)(?:[,:;]| ?[–—]| -) ?+"
    r"(?!but|if|unless|except|although|provided|as long|고객님|단,|다만|하지만)",
    re.IGNORECASE,
)
_POLAR = re.compile(rf"(?:^|, ){_AUXILIARY} |[가-힣]$", re.IGNORECASE)
# A yes is ambiguous after a negative question, and says nothing after a choice or an open one.
_NOT_POLAR = re.compile(
    r"n't|\b(?:not|or|what|which|how|why|who|know|tell|wonder\w*)\b|없[나어습는죠]|않|안 ?[되돼됩]"
    r"|못 |아니면|아닌|불가|[어언]떻|어떤|어디|어느|언제(?!든)|얼마|몇|며칠|무엇|무슨|뭐|왜"
    r"|누[구가]"
    r"|알려|[은는려면]$",
    re.IGNORECASE,
)


def polarity(reply: str, question: str = "") -> bool | None:
    """True for a bare yes, False for a bare no, and None for any other reply."""
    for pattern, value in ((_NO, False), (_YES, True), (_ASSENT, True)):
        if word := pattern.match(reply):
            rest = reply[word.end() :]
            if _ECHO.fullmatch(rest) or _repeats_verb(rest, question, value):
                return value
    short = _SHORT_ANSWER.fullmatch(reply)
    return not short[1] if short else None


def opening_verdict(sentence: str) -> tuple[bool, int] | None:
    """Whether it opens with "Yes," or with "No,", and that word's length."""
    if opening := _OPENING_VERDICT.match(sentence):
        return bool(opening[1]), len(opening[0].rstrip(",:;–—- "))
    return None


def is_verdict(question: str, reply: str) -> bool:
    """Whether a yes or a no before further claims has one plain meaning, as "Sure!" has not."""
    if _ASSENT.fullmatch(reply.rstrip(".!")):
        return False
    asked = last_question(unicodedata.normalize("NFKC", question))
    is_asking = "?" in question or asked.isascii() or asked.endswith(("나요", "가요", "니까"))
    is_polar = _POLAR.search(asked) and not _NOT_POLAR.search(asked)
    return bool(is_asking and is_polar and not _REQUEST.match(asked))


def _repeats_verb(rest: str, question: str, says_yes: bool) -> bool:
    """Whether it only echoes the question's verb, as in "아니요, 적용되지 않습니다"."""
    if not _KOREAN_VERB.fullmatch(rest) or (negation_at(rest) < 0) != says_yes:
        return False
    return set(terms(rest)) <= set(terms(last_question(question)))


def is_acknowledgement(question: str, reply: str) -> bool:
    """Whether a yes only takes up a request, as "Sure!" does unless something was asked."""
    asked = last_question(question)
    is_asking = "?" in question or _INVERTED.fullmatch(asked)
    return bool(_REQUEST.match(asked) or (_ASSENT.match(reply) and not is_asking))


def last_question(question: str) -> str:
    """The sentence that asks, without its question mark."""
    sentences = [question[start:end] for start, end in split_sentences(question[-2000:])]
    asking = [sentence for sentence in sentences if sentence.endswith("?")] or sentences or [""]
    return " ".join(asking[-1][-_QUESTION_LENGTH:].split()).rstrip("?.! ")


def affirmed(question: str) -> str:
    """The statement that a yes to the question makes."""
    if preamble := _PREAMBLE.fullmatch(question):
        return preamble[1] + affirmed(preamble[2])
    if inverted := _INVERTED.fullmatch(question):
        verb, subject, rest = inverted.groups()
        verb = "" if verb.lower() in ("do", "does") else " " + verb.lower()
        return f"{subject[0].upper()}{subject[1:]}{verb}{rest}."
    for ending, plain in _KOREAN_ENDINGS:
        if ending.search(question):
            return with_formal_ending(ending.sub(plain, question)) + "."
    return question + "."


def completed(question: str, reply: str) -> str:
    """The reply in the place of the question's "what" or "얼마"."""
    reply = reply.rstrip(".! ")
    if asking := _ASKING.fullmatch(question):
        noun, clause = asking.groups()
        if not clause:
            return f"{reply} {noun}."
        verb, _, rest = clause.partition(" ")
        if question[:3].lower() == "who" and not _SUBJECT.match(rest):
            return f"{reply} {clause}."
        if (
            verb in ("is", "are", "was", "were")
            and question[:2].lower() == "wh"
            and not _PASSIVE.search(rest)
        ):
            return f"{rest[:1].upper()}{rest[1:]} {verb} {reply}."
        counted = noun if question[:3].lower() == "how" and noun not in reply else ""
        return f"{affirmed(clause)[:-1]} {reply} {counted}".strip() + "."
    if asking := _KOREAN_ASKING.search(question):
        return f"{question[: asking.start()]}{reply}."
    return f"{question}: {reply}."
