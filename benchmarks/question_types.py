"""The question typer's accuracy and speed, on questions that it was not fitted on."""

import random
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.common import bootstrap_interval, fold_of, print_table, read_jsonl
from benchmarks.question_data import Question, public_questions, written_questions
from ragmeter.models.interaction import Interaction, Turn
from ragmeter.scoring.question_type import TYPES, QuestionTyper
from ragmeter.settings.scoring import ScoringSettings

WRITTEN = Path(__file__).with_name("data") / "question_types.txt"
HISTORY = [Turn(role="user", content="An earlier question"), Turn(role="assistant", content="")]
OWN_TYPES = 5
EXAMPLES = 10


def assigned(questions: Sequence[Question]) -> np.ndarray:
    typer = QuestionTyper(ScoringSettings())
    asked = [Interaction(question=q.text, history=HISTORY * q.has_history) for q in questions]
    return np.array([typer.assign(each) for each in asked])


def f1_row(name: str, questions: Sequence[Question]) -> list[Any]:
    truth, guess = np.array([each.type.value for each in questions]), assigned(questions)

    def macro(at: np.ndarray) -> float:
        return f1_score(truth[at], guess[at], labels=TYPES, average="macro", zero_division=0)

    low, high = bootstrap_interval(macro, range(len(truth)), 200)
    each_type = f1_score(truth, guess, labels=TYPES, average=None)
    overall = f"{each_type.mean():.2f} ({low:.2f} to {high:.2f})"
    return [name, len(truth), overall, *(f"{value:.2f}" for value in each_type)]


def balanced(questions: Sequence[Question], most: int) -> list[Question]:
    """As many of each type, so that no large set decides the precision of the others."""
    by_type = defaultdict(list)
    for each in random.Random(0).sample(questions, len(questions)):
        by_type[each.type].append(each)
    return [each for kind in by_type.values() for each in kind[:most]]


def recalls(questions: Sequence[Question]) -> Iterator[list[Any]]:
    by_label = defaultdict(list)
    for each, guess in zip(questions, assigned(questions), strict=True):
        by_label[each.source, each.type].append(guess == each.type)
    for (source, kind), hits in by_label.items():
        yield [source, kind, len(hits), f"{np.mean(hits):.2f}"]


def own_types(similarity: float, held_out: bool = True) -> tuple[float, float, float]:
    """With a few of Banking77's intents as types: the shares of their questions that get the right
    one, of the other intents' questions that get one, and of unrelated questions that do."""
    rng = random.Random(0)
    by_intent = defaultdict(list)
    for row in read_jsonl("questions/banking77.jsonl"):
        if (fold_of(row["source_label"], 2) == 0) == held_out:
            by_intent[row["source_label"]].append(row["question"])
    unrelated = [row["question"] for row in read_jsonl("questions/mtrag_un.jsonl")]
    right, siblings, strangers = [], [], []
    for _ in range(10):
        shuffled = {intent: rng.sample(texts, len(texts)) for intent, texts in by_intent.items()}
        own = {intent: shuffled[intent][:EXAMPLES] for intent in rng.sample([*shuffled], OWN_TYPES)}
        typer = QuestionTyper(ScoringSettings(question_types=own, example_similarity=similarity))
        for intent, texts in shuffled.items():
            guesses = [typer.assign(Interaction(question=text)) for text in texts[EXAMPLES:][:20]]
            if intent in own:
                right += [guess == intent for guess in guesses]
            else:
                siblings += [guess in own for guess in guesses]
        strangers += [typer.assign(Interaction(question=text)) in own for text in unrelated[:100]]
    return float(np.mean(right)), float(np.mean(siblings)), float(np.mean(strangers))


def main() -> None:
    written, public = list(written_questions(WRITTEN)), list(public_questions(held_out=True))
    print_table(
        "Question types: F1",
        ["questions", "rows", "macro F1 (95%)", *TYPES],
        [
            f1_row("model-labelled, English", [each for each in written if each.source == "en"]),
            f1_row("model-labelled, Korean", [each for each in written if each.source == "ko"]),
            f1_row(
                "public, English", balanced([q for q in public if q.source != "parakqc_ko"], 100)
            ),
        ],
    )
    print_table("Recall on public sets", ["set", "type", "rows", "recall"], recalls(public))
    print_table(
        f"{OWN_TYPES} Banking77 intents as own types, {EXAMPLES} examples each",
        ["typed right", "other intents taken", "unrelated questions taken"],
        [own_types(ScoringSettings().example_similarity)],
    )
    start = time.process_time()
    assigned(public)
    print(f"\n{1000 * (time.process_time() - start) / len(public):.2f} ms of CPU a question")


if __name__ == "__main__":
    main()
