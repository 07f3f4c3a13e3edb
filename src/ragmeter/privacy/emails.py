"""Finds e-mail addresses by working outwards from each `@`."""

import re

from ragmeter.privacy.matches import Match

_MAX_NAME = 64
_LETTER = "A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f"
_AT = re.compile("@|%40")
# Latin only, so that a Korean word that touches either end stays outside the address.
_DOMAIN = re.compile(
    rf"(?:[{_LETTER}0-9-]{{1,63}}+\.){{1,8}}(?!(?:png|jpe?g|gif|svg|webp)\b)[A-Za-z]{{2,24}}",
    re.ASCII,
)
_REVERSED_NAME = re.compile(rf"[{_LETTER}0-9._%+'-]*[{_LETTER}0-9]|[가-힣]+")


def find_emails(text: str) -> list[Match]:
    if "@" not in text and "%" not in text:
        return []
    matches, floor = [], 0
    for at in _AT.finditer(text):
        if not (domain := _DOMAIN.match(text, at.end())):
            continue
        before = text[max(floor, at.start() - _MAX_NAME) : at.start()]
        if name := _REVERSED_NAME.match(before[::-1]):
            value = f"{name[0][::-1]}@{domain[0]}".lower()
            matches.append(Match(at.start() - name.end(), domain.end(), "EMAIL", value))
            floor = domain.end()
    return matches
