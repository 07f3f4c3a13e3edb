"""Numbers, dates, times and identifiers, read so that two ways of writing one compare equal."""

import math
import re
from collections.abc import Iterable
from itertools import compress, count
from typing import NamedTuple

from ragmeter.text.memo import WordMemo
from ragmeter.text.units import (
    CARDINALS,
    KOREAN_DAYS,
    MONTHS,
    NATIVE_KOREAN,
    ORDINALS,
    SCALES,
    SINO_KOREAN,
    UNITS,
)

CLOCK, MONTH, YEAR = "clock", "month", "year"
# Kinds of identifier. A redaction placeholder's kind is PLACEHOLDER and its label: "[PHONE".
CODE, ADDRESS, PLACEHOLDER = "code", "address", "["


class Quantity(NamedTuple):
    start: int
    end: int
    # The number or identifier in one spelling, as a search term.
    term: str
    # A dimension of `UNITS`, one of the kinds above, or "" for a bare number.
    kind: str = ""
    number: float = math.nan
    # In the dimension's base unit; for a time of day, the hour of 24 where that is known.
    size: float = math.nan
    # How far the true number may lie from this one, as it was rounded.
    slack: float = 0.0
    # A word such as "two" or "first" with no unit: often a manner of speaking.
    is_loose: bool = False
    # The size of its unit.
    scale: float = math.nan


def _any_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True)))


_DIGITS = r"(?:\d{1,3}(?:,\d{3}){1,6}(?!\d)|\d{1,18})(?:\.\d{1,12})?"
_LARGE = "hundred|thousand|million|billion|trillion|dozen"
_CARDINAL = _any_of(CARDINALS)
_NATIVE = _any_of(NATIVE_KOREAN)
_KOREAN_SCALE = r"(?:[십백천]?(?:만(?!큼)|억|조(?=\ ?(?:원|달러|\d+[천억,])))|[십백천])"
_COUNTER = (
    r"(?:시간|개월|가지|마리|[개명권번달장대살잔회곳주시배])(?![가-힣])|(?:시간|[개명권번달장살잔])"
)
_QUANTITY = re.compile(
    rf"""(?P<placeholder>\[[A-Z][A-Z_]{{0,31}}_[0-9a-f]{{8}}\])
    |(?<![A-Za-z\d])(?:
      (?=\d)(?:
        (?P<year>(?:19|20)\d\d)(?:[-/]|\.\ ?)(?P<month>1[0-2]|0?[1-9])(?:[-/]|\.\ ?)
          (?P<day>[0-3]?\d)(?!\d)T?
       |(?P<first>[0-3]?\d)/(?P<second>[0-3]?\d)/(?P<last>(?:19|20)\d\d)
       |(?P<version>\d{{1,4}}(?:\.\d{{1,4}}){{2,5}})
       |(?P<hour>[0-2]?\d)(?::(?P<minute>[0-5]?\d)(?::\d\d)?(?!\d)|(?=\ ?(?i:[ap]\.?m)\b)
          |시(?!간)(?:\ ?(?P<korean_minute>\d\d?분|반(?![가-힣])|반(?=[에부까입])))?)
          (?:\ ?(?P<half>(?i:[ap]))\.?[mM]\b)?
       |(?P<korean_month>1[0-2]|0?[1-9])월)
     |(?P<address>https?://[^\s<>()\[\]"'가-힣]{{1,500}}
          |(?<![.+_-])[A-Za-z\d._+-]{{1,64}}+@[A-Za-z\d-]{{1,64}}\.[A-Za-z\d.-]{{2,100}})
     |(?P<code>(?!USD|EUR|KRW|GBP|FY)[A-Z]{{1,4}}-?\d{{2,18}}[A-Z\d]{{0,18}}(?![a-z\d]|\.\d))
     |(?P<named_month>(?=[A-Z])(?i:{_any_of(MONTHS)})(?![A-Za-z]))
     |(?P<noon>(?i:noon|midnight)\b|정오|자정)
     |(?P<ordinal>(?i:{_any_of(ORDINALS)})\b)
     |(?P<spelled>(?i:(?:{_CARDINAL}|an?(?=\ (?:{_LARGE}|week|month|year|hour|day)\b))
          (?:(?:[ -]|(?<=hundred)\ and\ )(?:{_CARDINAL}|{_LARGE})){{0,8}})\b)
    )
    |(?P<digits>(?:{_DIGITS}\ ?{_KOREAN_SCALE}\ ?
          (?=\d{{1,4}}(?:,\d{{3}})?\ ?[십백천만억원명개])){{0,5}}
        {_DIGITS}(?:{_KOREAN_SCALE}|\ (?=[만억]\ ?원)[만억]|[ -]?(?i:{_LARGE}|bn)\b|[kK]\b)?)
    |(?<![가-힣])(?:
      (?P<days>{_any_of(KOREAN_DAYS)})
     |(?P<native>(?:{_NATIVE}){{1,2}})(?=\ (?:{_COUNTER}))
     |(?P<sino>(?:[이삼사오육칠팔구일]?[십백천만억]
          (?:(?<=[만억])\ (?=[이삼사오육칠팔구]?[십백천]))?){{1,8}}[일이삼사오육칠팔구]?)
          (?=\ ?원|\ (?:[일년명분]|개월|퍼센트))
    )""",
    re.VERBOSE,
)
_UNIT = re.compile(
    r"(?:st|nd|rd|th)\b|여?[ -]?(?:(?:business|working|calendar|full|more|degrees?) )?"
    rf"({_any_of(UNITS)})(?![a-z]|(?<=분)[기의]|(?<=[주일])[년차문반])",
    re.IGNORECASE,
)
_CURRENCY = re.compile(r"([$€£₩¥]|USD|EUR|KRW|GBP) ?\Z")
_HALF_OF_DAY = re.compile(r"(?:(오전|아침|새벽)|오후|저녁|밤) ?\Z")
_ROUGHLY = re.compile(
    r"(?:about|around|roughly|nearly|almost|approximately|over|than|under|~|약|대략) ?\Z", re.I
)
_NUMBER_PART = re.compile(
    rf"{_DIGITS}|{_any_of([*CARDINALS, *SCALES, *NATIVE_KOREAN, *SINO_KOREAN])}"
)
_SMALL = CARDINALS | NATIVE_KOREAN | SINO_KOREAN
_MINUS = re.compile(r"(?:(?<=[a-z가-힣:] )|(?<=\())[-−]\Z")
_NOT_AN_AMOUNT = re.compile(r"(?:[Ss]teps?|[Pp]assages?|[Rr]eview|[Oo]ption|out of) \Z")
_NUMBER_WORDS = frozenset([*CARDINALS, *ORDINALS, *MONTHS, "a", "an", "noon", "midnight"])
_NUMBER_WORD = _any_of(sorted(_NUMBER_WORDS))
_KOREAN_START = _any_of([*NATIVE_KOREAN, *KOREAN_DAYS, "정오", "자정"])
_START = re.compile(
    rf"\[|\d+|(?<![A-Za-z\d])(?:[A-Z]{{1,4}}(?=-?\d)|http|[\w.+-]{{1,64}}+@|(?i:{_NUMBER_WORD})(?![A-Za-z]))"
    rf"|(?<![가-힣])(?:{_KOREAN_START}|[일이삼사오육칠팔구]?[십백천만억])"
)


def _find_starts(token: str) -> tuple[int, ...]:
    word = token.rstrip(".,")
    if word.isascii() and word.isalpha():
        return (0,) if word.lower() in _NUMBER_WORDS or word.startswith("http") else ()
    return tuple(each.start() for each in _START.finditer(token))


# Trying the whole pattern only where a word may start a quantity is several times as quick.
_starts_in = WordMemo(_find_starts).__getitem__


def find_quantities(text: str) -> list[Quantity]:
    """The quantities of an NFKC-normalised text, in order. A date gives one for each part."""
    found: list[Quantity] = []
    tokens = text.split(" ")
    starts = list(map(_starts_in, tokens))
    offset = position = passed = 0
    for place in compress(count(), starts):
        offset += sum(map(len, tokens[passed:place])) + place - passed
        passed = place
        for start in starts[place]:
            if offset + start >= position and (match := _QUANTITY.match(text, offset + start)):
                read = _read(text, match)
                found += read
                position = max(match.end(), read[-1].end if read else 0)
    return found


def _read(text: str, match: re.Match[str]) -> list[Quantity]:
    start, end = match.span()
    written = match[0]
    match match.lastgroup:
        case "placeholder":
            return [Quantity(start, end, "#" + written, written.rpartition("_")[0])]
        case "address":
            bare = written.rstrip(".,;:!?/")
            name = bare.lower().split("://")[-1].removeprefix("www.")
            return [Quantity(start, start + len(bare), "#" + name, ADDRESS)]
        case "code" | "version":
            return [Quantity(start, end, "#" + written.replace("-", "").lower(), CODE)]
        case "day":
            return _date(start, end, *map(int, match.group("year", "month", "day")))
        case "last":
            first, second, year = map(int, match.group("first", "second", "last"))
            return _date(start, end, year, *((first, second) if first <= 12 else (second, first)))
        case "korean_month":
            return [_month(start, end, int(written[:-1]))]
        case "named_month":
            is_verb = written == "May" and start == 0 and not text[4:5].isdigit()
            month = MONTHS.get(written.lower())
            return [_month(start, end, month)] if month and not is_verb else []
        case "noon":
            return [_clock(start, end, 12 if written.lower() in ("noon", "정오") else 0, True)]
        case "ordinal":
            return [_number(start, end, ORDINALS.get(written.lower(), 1))._replace(is_loose=True)]
        case "days":
            days = KOREAN_DAYS[written]
            quantity = _number(start, end, days, "duration", days * UNITS["day"][1])
            return [quantity._replace(is_loose=days == 1, scale=UNITS["day"][1])]
        case "digits" | "spelled" | "native" | "sino":
            return [_amount(text, start, end)]
    return [_time_of_day(text, match)]


def _number(
    start: int, end: int, number: float, kind: str = "", size: float = math.nan
) -> Quantity:
    return Quantity(start, end, f"#{number:.15g}", kind, number, size)


def _month(start: int, end: int, month: int) -> Quantity:
    return Quantity(start, end, f"#month{month}", MONTH)


def _date(start: int, end: int, year: int, month: int, day: int) -> list[Quantity]:
    return [_number(start, end, year, YEAR, year), _month(end, end, month), _number(end, end, day)]


def _clock(start: int, end: int, hour: float, is_of_24: bool) -> Quantity:
    on_dial = round((hour - 1) % 12 + 1, 3)
    return _number(start, end, on_dial, CLOCK, hour % 24 if is_of_24 else math.nan)


def _time_of_day(text: str, match: re.Match[str]) -> Quantity:
    start, end = match.span()
    minutes = match["minute"] or (match["korean_minute"] or "0").replace("반", "30").rstrip("분")
    hour = int(match["hour"]) + int(minutes) / 60
    if match["half"]:
        return _clock(start, end, hour % 12 + 12 * (match["half"] in "pP"), True)
    if half := _HALF_OF_DAY.search(text, max(start - 3, 0), start):
        is_early = half[1] or (half[0][0] == "밤" and hour % 12 < 5)
        return _clock(half.start(), end, hour % 12 + 12 * (not is_early), True)
    return _clock(start, end, hour, hour >= 13 or match["hour"][0] == "0")


def _amount(text: str, start: int, end: int) -> Quantity:
    written = text[start:end].lower()
    number, step = (float(written), 0.0) if written.isdecimal() else _value(written)
    kind, scale = "", math.nan
    if currency := _CURRENCY.search(text, max(start - 4, 0), start):
        start, (kind, scale) = currency.start(), UNITS[currency[1].lower()]
        if text[end : end + 1] in ("m", "M", "B") and not text[end + 1 : end + 2].isalpha():
            large = 1e9 if text[end] == "B" else 1e6
            number, step, end = number * large, (step or 1) * large, end + 1
    elif unit := _UNIT.match(text, end):
        end, (kind, scale) = unit.end(), UNITS.get((unit[1] or "").lower(), (kind, scale))
    if len(written) == 4 and 1800 < number < 2100 and (not kind or text[end - 1] == "년"):
        return _number(start, end, number, YEAR, number)
    if text[start - 1 : start] in ("-", "−") and _MINUS.search(text, start - 1, start):
        start, number = start - 1, -number
    slack = step / 2
    if _ROUGHLY.search(text, max(start - 14, 0), start) or text[end : end + 1] == "여":
        whole = f"{number:.0f}"
        slack = min(max(step, 10.0 ** (len(whole) - len(whole.rstrip("0")))), abs(number) / 12)
    is_loose = (
        (not written[0].isdigit() and (written[0] == "a" or (not kind and number <= 10)))
        or (number == 1 and kind == "duration" and text[end : end + 1] in ("에", "당"))
        or (number == 7 and text.startswith(" a week", end))
        or (not kind and _NOT_AN_AMOUNT.search(text, max(start - 9, 0), start) is not None)
    )
    if written in ("a", "an") and text.endswith("half ", 0, start):
        start, number, is_loose = start - len("half "), 0.5, False
    size = number * scale
    if kind == "temperature":
        size += 273.15 if scale == 1 else 255.37
    return Quantity(start, end, f"#{number:.15g}", kind, number, size, slack, is_loose, scale)


def _value(written: str) -> tuple[float, float]:
    """The number, and the size of its last digit where that suggests rounding."""
    total = group = current = step = 0.0
    for part in _NUMBER_PART.findall(written):
        if part not in SCALES:
            current += _SMALL[part] if part in _SMALL else float(part.replace(",", ""))
            step = 10.0 ** -len(part.partition(".")[2]) if "." in part else 0.0
            continue
        scale = SCALES[part]
        if scale < 1e3 or part == "천":
            group += (current or 1) * scale
            step *= scale
        else:
            total += (group + current or 1) * scale
            step = (step or (scale >= 1e6)) * scale
            group = 0.0
        current = 0.0
    is_article = written in ("a", "an")
    return round(total + group + current + is_article, 9), step


def are_equal(claimed: Quantity, stated: Quantity) -> bool:
    """Whether `claimed` restates `stated`, perhaps rounded or in another unit."""
    if claimed.kind and stated.kind and claimed.kind != stated.kind:
        return False
    if math.isnan(claimed.size) or math.isnan(stated.size):
        return claimed.term == stated.term or abs(claimed.number - stated.number) <= claimed.slack
    if claimed.kind in (CLOCK, YEAR):
        return abs(claimed.size - stated.size) < 0.01
    # A month is 30 days and a gigabyte 1,024 megabytes, near enough.
    error = 1e-12 if claimed.scale == stated.scale else 0.025
    if claimed.kind == "temperature":
        error /= 3
    allowed = max(claimed.slack * claimed.scale, abs(stated.size) * error)
    return abs(claimed.size - stated.size) <= allowed
