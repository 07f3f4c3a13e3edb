"""Reads a text of any length with the relevance model, a window at a time."""

import math
from collections.abc import Sequence

from ragmeter.inference import Models
from ragmeter.text.sentences import split_bounded
from ragmeter.text.terms import terms

# A token is about four bytes in English and in Korean, so this is about 230 tokens.
_WINDOW_BYTES = 1000
_QUESTION_LENGTH = 400
# Terms rank every window of a text; the model reads this many at most.
_MOST_WINDOWS = 8
# With a logit this high in hand, further windows would not change the verdict.
_SETTLED_LOGIT = 0.0
# An excerpt is picked for its likeness to the question, which flatters it.
_EXCERPT_HANDICAP = 1.5


def best_logits(models: Models, pairs: Sequence[tuple[str, str]]) -> list[float]:
    """For each (question, text), the logit of the text's best window."""
    if not pairs:
        return []
    questions = [_shortened(question) for question, _ in pairs]
    ranked = [
        ranked_windows(asked, text) for asked, (_, text) in zip(questions, pairs, strict=True)
    ]
    firsts = [(asked, windows[0]) for asked, windows in zip(questions, ranked, strict=True)]
    best: list[float] = models.relevance.score(firsts).tolist()
    further = []
    for at, (asked, first) in enumerate(firsts):
        if best[at] < _SETTLED_LOGIT:
            further += [(at, window, 0.0) for window in ranked[at][1:_MOST_WINDOWS]]
            further += [(at, excerpt, _EXCERPT_HANDICAP) for excerpt in _excerpts(asked, first)]
    if further:
        logits = models.relevance.score([(questions[at], text) for at, text, _ in further])
        for (at, _, handicap), logit in zip(further, logits.tolist(), strict=True):
            best[at] = max(best[at], logit - handicap)
    return best


def _excerpts(question: str, window: str) -> list[str]:
    """The likeliest sentence and the next: the model overlooks what follows another topic."""
    asked = set(terms(question))
    spans = split_bounded(window, 0, len(window))
    shared = [len(asked.intersection(terms(window[start:end]))) for start, end in spans]
    at = shared.index(max(shared)) if shared else 0
    return [window[spans[at][0] : spans[at : at + 2][-1][1]]] if at else []


def _shortened(question: str) -> str:
    """What a long message asks is at its start or its end."""
    half = _QUESTION_LENGTH // 2
    return (
        question if len(question) <= _QUESTION_LENGTH else f"{question[:half]} {question[-half:]}"
    )


def ranked_windows(question: str, text: str) -> list[str]:
    """The text's windows, those with the most of the question's terms first."""
    if len(text.encode()) <= _WINDOW_BYTES:
        return [text]
    asked = set(terms(question))
    windows = dict.fromkeys(_windows(text))
    return sorted(windows, key=lambda window: -len(asked.intersection(terms(window))))


def _windows(text: str) -> list[str]:
    """Whole sentences, in windows of about equal size."""
    target = len(text) / math.ceil(len(text.encode()) / _WINDOW_BYTES)
    windows, start = [], 0
    for first, last in split_bounded(text, 0, len(text)):
        if first > start and (first + last) / 2 - start > target:
            windows.append(text[start:first])
            start = first
    return [*windows, text[start:]]
