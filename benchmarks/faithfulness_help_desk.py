"""Reads the model-labelled help-desk answers, whose format their file describes."""

import re
from collections.abc import Iterator
from pathlib import Path

from benchmarks.faithfulness_data import DATA, Labelled
from ragmeter.models.interaction import Interaction
from ragmeter.scoring.faithfulness.replies import polarity

FITTED = DATA / "help_desk.txt"
UNSEEN = DATA / "help_desk_unseen.txt"

_CHOICE = re.compile(r"\{([^{}|]*)\|([^{}|]*)\}")


def help_desk(path: Path) -> list[Labelled]:
    topics = path.read_text(encoding="utf-8").split("\n# ")[1:]
    return [answer for topic in topics for answer in _answers(*topic.splitlines())]


def has_wrong_verdict(answer: Labelled) -> bool:
    text = answer.interaction.answer
    return any(
        start == 0 and polarity(text[:end]) is not None
        for start, end in answer.row["unsupported_spans"]
    )


def _answers(name: str, *lines: str) -> Iterator[Labelled]:
    marked = [(line[0], line[2:].replace(r"\n", "\n")) for line in lines if line]
    own, other = ("en", "ko") if name.isascii() else ("ko", "en")
    for sign, language in (("@", own), ("=", other)):
        contexts, question = [text for mark, text in marked if mark == sign], ""
        for mark, text in marked if contexts else ():
            question = text if mark == "?" else question
            for answer, spans in _variants(text) if mark == ">" else ():
                yield Labelled(
                    Interaction(question=question, answer=answer, contexts=contexts),
                    f"help-{name}",
                    f"{own} from {language}",
                    not spans,
                    {"unsupported_spans": spans},
                )


def _variants(text: str) -> Iterator[tuple[str, list[tuple[int, int]]]]:
    """The faithful answer, and then each unfaithful one with the span of its fault."""
    yield _CHOICE.sub(r"\1", text), []
    for choice in _CHOICE.finditer(text):
        before, after = (
            _CHOICE.sub(r"\1", part) for part in (text[: choice.start()], text[choice.end() :])
        )
        yield before + choice[2] + after, [(len(before), len(before) + len(choice[2]))]
