"""Finds phone, card and resident registration numbers, and tells them from other numbers."""

import re
import string

from ragmeter.privacy import cues
from ragmeter.privacy.matches import Match

_ZEROS = bytes.maketrans(string.digits.encode(), b"0" * 10)
_RUN = re.compile(r"[0-9](?:[ ().-]{0,3}+[0-9*]){6,}+")
_GAP = r"(?:[ ]?[.-][ ]?|[ ])"
_KOREAN_AREA = r"(?:1[016789]|2|[3-6][1-5]|50\d?|[78]0)"
# Every repeat is bounded, so one attempt takes constant time.
_NUMBER = re.compile(
    rf"""
    (?<!\d)(?:
        (?P<card>\d{{4}}(?P<gap>[ ]?-[ ]?|[ .]|[ ][ ])
            (?:\d{{4}}(?P=gap)\d{{4}}(?P=gap)\d{{4}}|\d{{6}}(?P=gap)\d{{4,5}}))
      | (?P<resident>\d{{6}}(?:[ ]?-[ ]?|[ ])[1-8](?:\d{{6}}|\*{{6}}))
      | (?P<international>
            (?:\+|\(\+(?=\d{{1,3}}\)))(?:
                1\)?{_GAP}?(?:\(\d{{3}}\)|\d{{3}}){_GAP}?\d{{3}}{_GAP}?\d{{4}}
              | 82\)?{_GAP}?(?:\(0\)[ ]?|\(?0?){_KOREAN_AREA}\)?{_GAP}?\d{{3,4}}{_GAP}?\d{{4}}
              | [2-9](?:[ ().-]{{0,2}}\d){{7,10}}\d{{0,4}}(?:[.-]\d{{2,4}}|[ ]\d{{3,4}})?
            ))
      | (?P<phone>
            (?:82{_GAP}0?|0)1[016789](?:{_GAP}\d{{3,4}}{_GAP}?|\d{{4}}{_GAP})\d{{4}}
          | 010\d{{8}}
          | (?:\(0\d{{1,4}}\)|0{_KOREAN_AREA}\)){_GAP}?\d{{3,4}}{_GAP}?\d{{3,4}}
          | (?:1[ -]?)?\(\d{{3}}\){_GAP}?\d{{3}}{_GAP}?\d{{4}})
      | (?P<likely_phone>
            (?:1[ .-])?[1-9]\d\d{_GAP}\d{{3}}{_GAP}\d{{4}}
          | 0[1-9]\d{{0,3}}{_GAP}\d{{3,4}}{_GAP}\d{{4}}
          | 0[1-9]\d{{2,3}}[ ]\d{{3}}[ ]?\d{{3}}
          | 0[1-9](?:[ ]\d\d){{4}} | 0[1-9](?:\.\d\d){{4}})
      | (?P<possible_phone>\d{{3,4}}-\d{{4}}|\d{{3,5}}[ -]\d{{5,8}})
      | (?P<bare>\d{{9,19}})
    )(?!\d)
    """,
    re.ASCII | re.VERBOSE,
)
_NOT_DIGIT = re.compile(r"[^0-9*]")
_ID_BEFORE = re.compile(r"[A-Za-z0-9][-_]\Z")
_TOKEN_BEFORE = re.compile(r"(?:[A-Za-z$€£₩¥]|[0-9]\.)\Z")
_WORD_BEFORE = re.compile(r"[a-z]{3}")
_TOKEN_AFTER = re.compile(r"[-_.][0-9]|(?!x[0-9]|ext)[A-Za-z]")
_AMOUNT_AFTER = re.compile(r" ?(?:원(?![래하해])|won\b|dollars|KRW|USD|%)")
_ROW_BEFORE, _ROW_AFTER = re.compile(r"[0-9] \Z"), re.compile(r" [0-9]{3}")
_LIST_GAP = re.compile(r"[ ,/\"']{0,4}(?:or|and|또는|이나|혹은)? ?")
_CARD_ISSUER = re.compile(r"(?:[3-69]\d|2[2-7])\d{14}|3[47]\d{13}")
_BIRTH_AND_SEX = re.compile(r"\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])[1-8]")
_COUNTRY_CODE = re.compile(
    r"[17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|\d{3}", re.ASCII
)


def find_numbers(text: str) -> list[Match]:
    # Most texts never have seven digits in a row, and bytes show that quickly.
    if b"0000000" not in text.encode("ascii", "replace").translate(_ZEROS, b" ().-"):
        return []
    matches: list[Match] = []
    position = 0
    for run in _RUN.finditer(text):
        position = max(position, run.start() - len("(+"))
        while found := _NUMBER.search(text, position, run.end()):
            match = _classify(found, matches[-1] if matches else None)
            if match:
                matches.append(match)
            position = found.end() if match and match.sure else found.start() + 1
    return matches


def _classify(found: re.Match[str], previous: Match | None) -> Match | None:
    text, (start, end), shape = found.string, found.span(), found.lastgroup
    digits = _NOT_DIGIT.sub("", found[0])
    if shape == "resident" or (shape == "bare" and len(digits) == 13):
        kind, cue = "RRN", cues.RESIDENT
        # Numbers given since 2020 have no check digit, so only bare digits are held to it.
        # Thirteen digits that start with 1 are far more often a time in milliseconds.
        plausible = bool(_BIRTH_AND_SEX.match(digits)) and (
            shape == "resident" or (digits[0] != "1" and _has_resident_check_digit(digits))
        )
    elif shape == "card" or (shape == "bare" and len(digits) > 13):
        kind, cue = "CARD", cues.CARD
        issued = _CARD_ISSUER.fullmatch(digits) or (shape == "card" and digits[0] == "3")
        plausible = bool(issued) and _passes_luhn(digits)
    else:
        kind, cue = "PHONE", cues.PHONE
        digits = _national_number(digits, found[0])
        plausible = shape not in ("bare", "possible_phone") and not _is_arithmetic(found)

    if shape not in ("phone", "international") and _AMOUNT_AFTER.match(text, end):
        return None
    sure = (
        (plausible and not _is_something_else(found))
        or cue.precedes(text, start)
        or (kind == "PHONE" and cues.CALL_FOLLOWS.match(text, end) is not None)
        or _continues_list(previous, kind, digits, found)
    )
    return Match(start, end, kind, digits, sure)


def _is_something_else(found: re.Match[str]) -> bool:
    """Whether its surroundings make the number part of an id, or an order's number."""
    text, (start, end), shape = found.string, found.span(), found.lastgroup
    before = text[max(0, start - 2) : start]
    if _ID_BEFORE.search(before):
        return True
    bare = found[0].isdigit()
    if shape in ("phone", "international") and not bare:
        return False
    # Scraped text loses spaces, as in "Washington301-555-0132".
    after_word = not bare and _WORD_BEFORE.search(text[max(0, start - 3) : start])
    return bool(
        (_TOKEN_BEFORE.search(before) and not after_word)
        or _TOKEN_AFTER.match(text, end)
        or cues.REFERENCE.precedes(text, start)
        or (shape == "bare" and (before.endswith("#") or cues.IDENTIFIER.precedes(text, start)))
    )


def _is_arithmetic(found: re.Match[str]) -> bool:
    """Whether a phone's shape is a signed decimal, or some cells in a row of numbers."""
    text, (start, end), written = found.string, found.span(), found[0]
    if written.count(".") == 1 and written.lstrip("(+").replace(".", "").isdigit():
        return True
    if written[0] in "0+(" or not written.replace(" ", "").isdigit():
        return False
    return bool(_ROW_BEFORE.search(text[max(0, start - 2) : start]) or _ROW_AFTER.match(text, end))


def _continues_list(previous: Match | None, kind: str, digits: str, found: re.Match[str]) -> bool:
    return (
        previous is not None
        and previous.sure
        and (previous.kind, len(previous.value)) == (kind, len(digits))
        and _LIST_GAP.fullmatch(found.string, previous.end, found.start()) is not None
    )


def _national_number(digits: str, written: str) -> str:
    """Drops the country code and the trunk prefix, which the same number may have or lack."""
    if "+" in written or (len(digits) > 10 and digits.startswith(("1", "82"))):
        digits = _COUNTRY_CODE.sub("", digits, count=1)
    return digits.removeprefix("0")


def _passes_luhn(digits: str) -> bool:
    doubled = sum(sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (doubled + sum(map(int, digits[::-2]))) % 10 == 0


def _has_resident_check_digit(digits: str) -> bool:
    total = sum(int(digit) * (2 + place % 8) for place, digit in enumerate(digits[:12]))
    return (11 - total % 11) % 10 == int(digits[12])
