"""Questions with ragmeter's types: public sets with their labels mapped, and model-labelled ones.

Fold 0 of each public set is for reporting, and the other folds are for fitting.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import data_folder, fold_of, read_jsonl
from ragmeter.models.evaluation import QuestionType as Type

FOLDS = 4

# Each set's labels that mean one of ragmeter's types. Rows with any other label are left out.
_LABELS = {
    "mintaka": {
        "generic": Type.SINGLE_HOP_FACT,
        "comparative": Type.COMPARISON,
        "multihop": Type.MULTI_HOP,
    },
    "hotpotqa": {"bridge": Type.MULTI_HOP, "comparison": Type.COMPARISON},
    "tatqa": {"arithmetic": Type.TABLE_NUMERIC, "count": Type.TABLE_NUMERIC},
    "canard": {"needs_context": Type.FOLLOW_UP},
    "expertqa": {
        "Question that describes a hypothetical scenario and asks a question based on this "
        "scenario": Type.CONDITIONAL,
        "Directed question that has a single unambiguous answer": Type.SINGLE_HOP_FACT,
    },
    "mtrag_un": {"Keyword": Type.PARAPHRASE},
    # Its alternative questions: "A or B, which one?"
    "parakqc_ko": {"0": Type.COMPARISON},
}


class Question(NamedTuple):
    text: str
    type: Type
    has_history: bool
    source: str


def public_questions(held_out: bool) -> Iterator[Question]:
    yield from _xquad(held_out)
    for source, labels in _LABELS.items():
        for row in read_jsonl(f"questions/{source}.jsonl"):
            kind = labels.get(row["source_label"])
            has_history = bool(row.get("history"))
            is_held_out = fold_of(row.get("group", row["question"]), FOLDS) == 0
            if kind and is_held_out == held_out and (has_history or kind is not Type.FOLLOW_UP):
                yield Question(row["question"], kind, has_history, source)


def _xquad(held_out: bool) -> Iterator[Question]:
    """Each is answered by a few words of one paragraph. An article stays in one fold."""
    titles = {row["_id"]: row["title"] for row in read_jsonl("retrieval/xquad_en/corpus.jsonl")}
    judged = (data_folder() / "retrieval/xquad_en/qrels/test.tsv").read_text().splitlines()[1:]
    articles = {query: titles[passage] for query, passage, _ in map(str.split, judged)}
    for row in read_jsonl("retrieval/xquad_en/queries.jsonl"):
        if (fold_of(articles[row["_id"]], FOLDS) == 0) == held_out:
            yield Question(row["text"], Type.SINGLE_HOP_FACT, False, "xquad")


def written_questions(path: Path) -> Iterator[Question]:
    """Reads a file of `# type` headings over questions. Every other question has a history."""
    for section in path.read_text("utf-8").split("\n# ")[1:]:
        name, *lines = section.strip().splitlines()
        for at, text in enumerate(lines):
            source = "ko" if re.search("[가-힣]", text) else "en"
            yield Question(text, Type(name), name == Type.FOLLOW_UP or at % 2 == 0, source)
