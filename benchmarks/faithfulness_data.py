"""The labelled answers that faithfulness is fitted and measured on, and their split."""

import random
import re
import tomllib
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.common import fold_of, read_jsonl
from ragmeter.models.interaction import Interaction

FOLDS = 5
DATA = Path(__file__).with_name("data")
LANGUAGE_PAIRS = (("en", "en"), ("ko", "ko"), ("ko", "en"), ("en", "ko"))
_ANY_QUESTION = {"en": "What should I know?", "ko": "내용을 알려주세요."}
# Prices are in dollars in the English contexts and in won in the Korean, so they do not translate.
_LOCAL_UNIT = re.compile(r"[$€]|dollar|°F| lb")
_KLUE_SHARE = 2
_SENTENCES = 4


@dataclass(frozen=True)
class Labelled:
    interaction: Interaction
    group: str
    task: str
    faithful: bool
    row: dict[str, Any] = field(default_factory=dict)

    @property
    def fold(self) -> int:
        return fold_of(self.group, FOLDS)


def fold_parameters(fold: int) -> Path:
    """Parameters that were fitted without the groups of `fold`."""
    return DATA / f"faithfulness_without_fold_{fold}.json"


def public(name: str) -> list[Labelled]:
    rows = read_jsonl(f"faithfulness/{name}.jsonl")
    return [
        Labelled(Interaction(**row), row["group"], row["task"], row["faithful"], row)
        for row in rows
    ]


def klue() -> list[Labelled]:
    """Half of KLUE's premises, which halves the model's work and leaves the intervals narrow."""
    return [each for each in public("klue_nli") if fold_of(each.group, _KLUE_SHARE) == 0]


def support_claims(answer_language: str, context_language: str) -> list[Labelled]:
    """One claim an answer. Its context stands among those of two other topics."""
    topics = tomllib.loads((DATA / "support_claims.toml").read_text(encoding="utf-8"))
    column = list(_ANY_QUESTION).index(answer_language)
    task = f"{answer_language} from {context_language}"
    answers = []
    for name, topic in topics.items():
        draw = random.Random(name)
        names = [name, *draw.sample([other for other in topics if other != name], 2)]
        contexts = [topics[each][context_language] for each in draw.sample(names, len(names))]
        for label, *texts in topic["claims"]:
            if answer_language != context_language and _LOCAL_UNIT.search(texts[0]):
                continue
            question = texts[2 + column] if texts[2:] else _ANY_QUESTION[answer_language]
            interaction = Interaction(question=question, answer=texts[column], contexts=contexts)
            answers.append(Labelled(interaction, f"support-{name}", task, label == "+"))
    return answers


def support_answers(answer_language: str, context_language: str) -> list[Labelled]:
    """For each topic, answers of four true claims, and the same with one claim that is not."""
    topics = defaultdict(list)
    for claim in support_claims(answer_language, context_language):
        if claim.interaction.question in _ANY_QUESTION.values():
            topics[claim.group].append(claim)
    answers = []
    for group, claims in topics.items():
        draw = random.Random(group)
        supported = [each for each in claims if each.faithful]
        for _ in range(3 if len(supported) > _SENTENCES else len(supported) // _SENTENCES):
            true = draw.sample(supported, _SENTENCES)
            mixed = [*true[1:], draw.choice([each for each in claims if not each.faithful])]
            answers += [_joined(true), _joined(draw.sample(mixed, _SENTENCES))]
    return answers


def klue_answers() -> list[Labelled]:
    """Faithful Korean answers: four entailed sentences of one fold, with their four premises."""
    answers = []
    entailed = list({each.group: each for each in klue() if each.faithful}.values())
    for fold in range(FOLDS):
        pairs = [each for each in entailed if each.fold == fold]
        for start in range(0, len(pairs) - _SENTENCES + 1, _SENTENCES):
            answers.append(_joined(pairs[start : start + _SENTENCES]))
    return answers


def _joined(claims: list[Labelled]) -> Labelled:
    first = claims[0]
    contexts = {context.text: None for each in claims for context in each.interaction.contexts}
    interaction = Interaction(
        question=first.interaction.question,
        answer=" ".join(each.interaction.answer for each in claims),
        contexts=list(contexts),
    )
    return Labelled(interaction, first.group, first.task, all(each.faithful for each in claims))
