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
from ragmeter.scoring.faithfulness.claims import find_statements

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


def support_answers(
    answer_language: str, context_language: str, sentences: int = _SENTENCES
) -> list[Labelled]:
    """For each topic, answers of several true claims, and the same with one claim that is not."""
    topics = defaultdict(list)
    for claim in support_claims(answer_language, context_language):
        if claim.interaction.question in _ANY_QUESTION.values():
            topics[claim.group].append(claim)
    answers = []
    for group, claims in topics.items():
        draw = random.Random(f"{group} {sentences}")
        supported = [each for each in claims if each.faithful]
        for _ in range(3 if len(supported) > sentences else len(supported) // sentences):
            true = draw.sample(supported, sentences)
            mixed = [*true[1:], draw.choice([each for each in claims if not each.faithful])]
            answers += [_joined(true), _joined(draw.sample(mixed, sentences))]
    return answers


def klue_answers(sentences: int = _SENTENCES) -> list[Labelled]:
    """Entailed Korean sentences of one fold with their premises, and the same with one not."""
    pairs, draw, answers = klue(), random.Random(sentences), []
    wrong = {each.group: each for each in draw.sample(pairs, len(pairs)) if not each.faithful}
    entailed = {each.group: each for each in pairs if each.faithful and each.group in wrong}
    for fold in range(FOLDS):
        own = [each for each in entailed.values() if each.fold == fold]
        for start in range(0, len(own) - sentences + 1, sentences):
            true = own[start : start + sentences]
            mixed = [*true[1:], wrong[true[0].group]]
            answers += [_joined(true), _joined(draw.sample(mixed, sentences))]
    return answers


def with_stray_sentence() -> list[Labelled]:
    """Faithful RAGTruth answers, each ending in a sentence of an answer on another subject."""
    faithful = [each for each in public("ragtruth") if each.faithful and each.task != "Data2txt"]
    draw, answers = random.Random(0), []
    for each in faithful[::2]:
        others = [one for one in faithful if one.fold == each.fold and one.group != each.group]
        other = draw.choice(others).interaction
        if statements := find_statements(other.question, other.answer)[0]:
            stray = Interaction(question=other.question, answer=draw.choice(statements).text)
            answers.append(_joined([each, Labelled(stray, each.group, each.task, False)], "\n"))
    return answers


def _joined(parts: list[Labelled], separator: str = " ") -> Labelled:
    first, answer, spans = parts[0], "", []
    for each in parts:
        if not each.faithful:
            spans.append((len(answer), len(answer) + len(each.interaction.answer)))
        answer += each.interaction.answer + separator
    contexts = {context.text: None for each in parts for context in each.interaction.contexts}
    interaction = Interaction(
        question=first.interaction.question, answer=answer.rstrip(), contexts=list(contexts)
    )
    return Labelled(interaction, first.group, first.task, not spans, {"unsupported_spans": spans})
