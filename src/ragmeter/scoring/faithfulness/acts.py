"""Whether a sentence is a claim, a courtesy or a refusal, by a linear classifier on its words."""

from enum import Enum
from functools import cache
from itertools import pairwise
from pathlib import Path

import orjson

from ragmeter.text.korean import is_hangul
from ragmeter.text.terms import words

PARAMETERS = Path(__file__).with_name("acts.json")
# A longer sentence says too much to be set aside on the strength of a few of its words.
LONGEST = 110
# Log-odds against a claim, in hundredths. A claim that is set aside is never checked.
_SURE_ENOUGH = 50


class Act(Enum):
    CLAIM = "claim"
    # Also a greeting, an apology, or a lead-in such as "The rules are as follows."
    COURTESY = "courtesy"
    REFUSAL = "refusal"


def act_of(sentence: str) -> Act:
    if len(sentence) > LONGEST:
        return Act.CLAIM
    found = cues(sentence)
    odds = {act: sum(filter(None, map(weights.get, found))) for act, weights in _weights().items()}
    likeliest = max(odds, key=odds.__getitem__)
    return likeliest if odds[likeliest] >= _SURE_ENOUGH else Act.CLAIM


def cues(sentence: str) -> set[str]:
    """Words and pairs of words; a Korean word goes by its start, and gives its ending too."""
    said = words(sentence)
    found = {"", f"words:{min(len(said) // 3, 6)}"}
    if not sentence.isascii():
        korean = [word for word in said if is_hangul(word[0])]
        found.update(f"-{word[-size:]}" for word in korean for size in (1, 3))
        found.update(f"{word[:3]}-" for word in korean)
        said = [word[:2] if is_hangul(word[0]) else word for word in said]
    return found.union(said, map(" ".join, pairwise(["^", *said, "$"])))


@cache
def _weights() -> dict[Act, dict[str, int]]:
    return {Act(name): weights for name, weights in orjson.loads(PARAMETERS.read_bytes()).items()}
