"""Phrases that an answer must have, or must not."""

import re
import unicodedata
from collections.abc import Mapping
from functools import cache
from itertools import pairwise

from ragmeter.models.evaluation import Evaluation
from ragmeter.settings.experiments import PhraseCheck, Rule
from ragmeter.text.korean import is_hangul
from ragmeter.text.terms import normalise

_LETTER = "a-zß-öø-ɏ"
# Markdown emphasis may open or close between two words of a phrase.
_GAP = "[*_`]{0,3} [*_`]{0,3}"
_OPTIONAL_GAP = "[ *_`]{0,7}"
_PLAIN = str.maketrans("‘’“”‐‑–", "''\"\"---", "\u200b\u200c\u200d\u00ad\ufeff")


def run_checks(checks: Mapping[str, PhraseCheck], evaluation: Evaluation) -> dict[str, bool]:
    """Whether the answer passes each check that applies to it."""
    answer = _plain(evaluation.interaction.answer) if evaluation.interaction else ""
    return {
        name: all(_has(answer, phrase) for phrase in check.required)
        and (not check.one_of or any(_has(answer, phrase) for phrase in check.one_of))
        and not any(_has(answer, phrase) for phrase in check.forbidden)
        for name, check in checks.items()
        if applies(check, evaluation)
    }


def applies(rule: Rule, evaluation: Evaluation) -> bool:
    interaction = evaluation.interaction
    if interaction is None or not interaction.answer.strip():
        return False
    if rule.apps and evaluation.app not in rule.apps:
        return False
    if rule.question_types and evaluation.question_type not in rule.question_types:
        return False
    if not rule.question_has:
        return True
    question = _plain(interaction.question)
    return any(_has(question, phrase) for phrase in rule.question_has)


def _plain(text: str) -> str:
    """Without the case, typography and line breaks that a reader does not notice."""
    return " ".join(normalise(text).translate(_PLAIN).split())


def _has(plain_text: str, phrase: str) -> bool:
    return _pattern(phrase).search(plain_text) is not None


@cache
def _pattern(phrase: str) -> re.Pattern[str]:
    """Matches whole words, a plural, and Korean with any spacing and particle."""
    plain = _plain(phrase) or phrase
    pattern = re.escape(plain[0])
    for previous, character in pairwise(plain):
        if character == " ":
            pattern += _OPTIONAL_GAP if is_hangul(previous) else _GAP
        else:
            pattern += _OPTIONAL_GAP * (is_hangul(previous) and is_hangul(character))
            pattern += re.escape(character)
    return re.compile(_edge(plain[0], before=True) + pattern + _edge(plain[-1], before=False))


def _edge(character: str, *, before: bool) -> str:
    if character.isdigit():
        return r"(?<!\d)(?<!\d[.,])" if before else r"(?![.,]?\d)"
    if "LATIN" in unicodedata.name(character, ""):
        return f"(?<![{_LETTER}])" if before else f"(?:e?s)?(?![{_LETTER}])"
    return ""
