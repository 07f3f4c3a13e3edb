"""Finds API keys: by their issuer's prefix, or by a label such as `api_key=`."""

import re
import string

from ragmeter.privacy.matches import Match

_KEY_CHARACTERS = string.ascii_letters + string.digits + "_-+/=.~"
_SHAPE = bytes(ord("k" if chr(code) in _KEY_CHARACTERS else " ") for code in range(256))
_SHORTEST = b"k" * 16
_LABEL_REACH = 40

_KEY = re.compile(
    r"""
    (?<![A-Za-z0-9])(?:
        (?P<issued>
            (?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])
          | AIza[\w-]{30,}+
          | (?:gh[pousr]|hf|gsk|npm|whsec|r8)_[A-Za-z0-9]{20,}+
          | (?:github_pat|lsv2_(?:pt|sk)|pcsk)_\w{20,}+
          | (?:[sr]k_(?:live|test)|(?:live|test)_sk)_[A-Za-z0-9]{10,}+
          | (?:xox[abeprs]|xapp|glpat)-[\w-]{12,}+
          | SG\.[\w-]{16,64}+\.[\w-]{16,}+
          | ya29\.[\w-]{20,}+
          | (?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+
        )
      | (?P<prefixed>(?:sk|xai|pplx|nvapi|tvly)-[\w-]{13,}+)
      | (?i:
            (?:api|access|secret|private|auth|license|service)[ _-]?(?:key|token|키)
          | secret | token | bearer | password | authorization:[ ]basic | kakaoak
          | 인증[ ]?키 | 시크릿[ ]?키 | 토큰 | 비밀번호
        )
        (?:[ ]is|[는은가이])?[\s"'`\\:=]{1,8}+
        (?P<labelled>[\w+/~-](?:\.?[\w+/~=-]){15,}+)
    )
    """,
    re.ASCII | re.VERBOSE,
)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:\s*+[A-Za-z0-9+/=]{16,}+)*+"
    r"(?:[\sA-Za-z0-9+/=]{0,40}+-----END [A-Z ]{0,20}PRIVATE KEY-----)?"
)
_SLUG = re.compile(r"(?:(?:[A-Z]?[a-z]{1,15}|[A-Z]{1,15}|[0-9]{1,4})(?:[-_./]|\Z))++")


def find_private_keys(text: str) -> list[Match]:
    if "PRIVATE KEY" not in text:
        return []
    return [
        Match(*found.span(), "API_KEY", "".join(found[0].split()))
        for found in _PRIVATE_KEY.finditer(text)
    ]


def find_api_keys(text: str) -> list[Match]:
    # Searching bytes for a long word is far faster than trying the expression at each character.
    shape = text.encode("ascii", "replace").translate(_SHAPE) + b" "
    matches, end = [], 0
    while (start := shape.find(_SHORTEST, end)) >= 0:
        floor, end = max(end, start - _LABEL_REACH), shape.index(b" ", start)
        for found in _KEY.finditer(text, floor, end):
            group = found.lastgroup or 0
            # Words joined by dashes are a name, such as `sk-telecom-roaming` or `YOUR_API_KEY`.
            if group == "issued" or not _SLUG.fullmatch(found[group]):
                matches.append(Match(*found.span(group), "API_KEY", found[group]))
    return matches
