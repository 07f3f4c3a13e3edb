"""Sentence boundaries, as offsets into the text as given."""

import re
import unicodedata

from ragmeter.text.korean import is_hangul

Span = tuple[int, int]

_CLOSERS = r"[\"'”’)\]」』*_]*+"
_CITATIONS = r"(?: ?\[\^?\d{1,3}(?:, ?\d{1,3})*+\]|[⁰¹²³⁴-⁹])*+"
_STOP = re.compile(rf"[.!?。！？\n~😀-🙏](?:(?<=\n)|[.!?。！？]*+{_CLOSERS}{_CITATIONS})")
_KOREAN_STOP = re.compile(r"[다요][.!?]+[가-힣]")
_DOTTED_DATE = re.compile(r"\d{4}\. ?\d\d?\. ?\d\d?\Z")
_LAST_WORD = re.compile(r"(?<![\w.])[\w.]+\Z")
_NEXT_LETTER = re.compile(r"[ \t]{0,8}(.?)")
_LIST_NUMBER = re.compile(
    r"[\s*#>(-]{0,12}(?:step )?(?:\d{1,3}|[a-z가나다라마바]|[ivx]{1,4})", re.IGNORECASE
)
_INITIALS = re.compile(r"(?:[A-Za-z]\.)+[A-Za-z]|[A-Z]")
# A name or a number follows these, so a capital after them starts no sentence.
_TITLES = frozenset(
    "mr mrs ms dr prof st mt sen rep gov gen lt col sgt capt rev hon vs v cf e.g i.e approx "  # noqa: SIM905
    "fig ste dept est".split()
)
_BEFORE_NUMBER = frozenset(
    "no nos vol p pp art sec ch ext tel ver rs max min "  # noqa: SIM905
    "jan feb mar apr jun jul aug sep sept oct nov dec".split()
)
_SHORTENED = frozenset(
    "etc inc ltd co corp jr sr ave blvd rd oz lb lbs ft in min mins hr hrs sq tsp tbsp al "  # noqa: SIM905
    "a.m p.m incl excl ph.d".split()
)
_WRAPPED_LINE_LENGTH = 50
_LONGEST_PIECE = 450


def split_sentences(text: str) -> list[Span]:
    """Each sentence, list item or table row, without the white space around it."""
    spans: list[Span] = []
    start = 0
    for stop in _STOP.finditer(text):
        if _ends_sentence(text, start, stop):
            _add_trimmed(spans, text, start, stop.end())
            start = stop.end()
    _add_trimmed(spans, text, start, len(text))
    return spans


def split_bounded(text: str, start: int, end: int) -> list[Span]:
    """The sentences of `text[start:end]`, with any that is too long for a model in pieces."""
    spans: list[Span] = []
    for first, last in split_sentences(text[start:end]):
        first, last = first + start, last + start
        if last - first <= _LONGEST_PIECE:
            spans.append((first, last))
            continue
        while last - first > _LONGEST_PIECE:
            low, high = first + _LONGEST_PIECE // 3, first + _LONGEST_PIECE * 2 // 3
            breaks = (text.rfind(mark, low, high) for mark in ("; ", ", ", "，", " "))
            cut = next((at + 1 for at in breaks if at > 0), high)
            _add_trimmed(spans, text, first, cut)
            first = cut
        _add_trimmed(spans, text, first, last)
    return spans


def _add_trimmed(spans: list[Span], text: str, start: int, end: int) -> None:
    piece = text[start:end].lstrip()
    if piece:
        start = end - len(piece)
        spans.append((start, start + len(piece.rstrip())))


def _ends_sentence(text: str, start: int, stop: re.Match[str]) -> bool:
    at, end = stop.span()
    mark = text[at]
    if mark == "\n":
        return not _is_wrapped_line(text, start, at)
    if mark in "。！？":
        return True
    before, after = text[at - 1 : at], text[end : end + 2]
    if mark not in ".!?":
        # In chat, a smiley or a Korean "~" stands for a full stop.
        is_stop = before in ("요", "다") if mark == "~" else at > start
        return is_stop and after[:1] == " " and (after[1:].isupper() or is_hangul(after[1:]))
    if after and not after[0].isspace():
        # Scraped pages lose the space after a full stop.
        is_english = before.islower() and after.istitle() and after.isalpha()
        ending = unicodedata.normalize("NFC", text[max(at - 2, 0) : end + 2])
        return is_english or _KOREAN_STOP.search(ending) is not None
    following = _NEXT_LETTER.match(text, end)
    letter = following[1] if following else ""
    if mark != "." or end > at + 1:
        return not letter.islower()
    if at - start < 20 and _LIST_NUMBER.fullmatch(text, start, at):
        return not letter
    if is_hangul(letter) and _DOTTED_DATE.search(text, max(start, at - 12), at):
        return False
    last = _LAST_WORD.search(text, max(start, at - 12), at)
    return not (last and letter and _is_abbreviation(last[0], letter))


def _is_abbreviation(word: str, next_letter: str) -> bool:
    lowered = word.lower()
    if lowered in _BEFORE_NUMBER and next_letter.isdigit():
        return True
    if lowered in _SHORTENED:
        return not next_letter.isupper()
    if word.isdigit():  # A date such as "2027. 1. 2."
        return next_letter.isdigit() and len(word) in (1, 2, 4)
    return lowered in _TITLES or _INITIALS.fullmatch(word) is not None


def _is_wrapped_line(text: str, start: int, at: int) -> bool:
    """Whether a long line runs on in lower case, as text from a PDF does."""
    return (
        at - start >= _WRAPPED_LINE_LENGTH
        and text[at + 1 : at + 2].islower()
        and (text[at - 1].isalpha() or text[at - 1] == ",")
        and ":" not in text[at : at + 24]
    )
