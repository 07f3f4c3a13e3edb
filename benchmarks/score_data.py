"""Labelled cases for the scores other than faithfulness, made from public retrieval sets.

A set's groups (articles or conversations) are split in two by name: one half is for fitting, and
the other for reporting. KorQuAD is only ever reported on.
"""

import math
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache

from benchmarks.common import data_folder, fold_of, read_jsonl
from ragmeter.models.interaction import Interaction
from ragmeter.scoring.faithfulness.claims import find_statements
from ragmeter.scoring.usefulness import standalone_question
from ragmeter.text.sentences import split_sentences
from ragmeter.text.terms import terms

NAMES = {
    "xquad_en": "XQuAD",
    "korquad": "KorQuAD",
    "mtrag_retrieval": "MTRAG",
    "ragtruth": "RAGTruth QA",
}
_QUESTIONS = 100
_PADDING_SENTENCES = 2


@dataclass
class Case:
    group: str
    asked: Interaction
    # A right answer in full sentences and, where the set has one, in a few words.
    answer: str
    short_answer: str = ""
    passages: list[str] = field(default_factory=list)
    # The first and the fifth passage by shared terms, of those not known to be relevant.
    near_misses: list[str] = field(default_factory=list)
    # The cases on other passages with the most alike question, and with any question.
    neighbour: "Case | None" = None
    stranger: "Case | None" = None
    padding: list[str] = field(default_factory=list)

    @property
    def question(self) -> str:
        return standalone_question(self.asked)

    @property
    def padded_answer(self) -> str:
        return "\n".join([self.answer, *self.padding])


@cache
def cases(name: str, held_out: bool) -> list[Case]:
    rng = random.Random(0)
    pool, corpus, relevant = _ragtruth() if name == "ragtruth" else _beir(name)
    pool = [each for each in pool if name == "korquad" or (fold_of(each.group, 2) == 0) == held_out]
    chosen = rng.sample(pool, min(len(pool), _QUESTIONS))
    questions, passages = _Search([each.question for each in pool]), _Search(corpus)
    for case in chosen:
        known = relevant.get(case.group, set(case.passages))
        others = [
            pool[at] for at in questions.rank(case.question) if known.isdisjoint(pool[at].passages)
        ]
        case.neighbour, case.stranger = others[0], rng.choice(others)
        ranked = [
            corpus[at] for at in passages.rank(case.question)[:100] if corpus[at] not in known
        ]
        case.near_misses = ranked[0:5:4]
        for other in rng.sample(others, _PADDING_SENTENCES):
            statements, _ = find_statements(other.question, other.answer)
            # Padding may be an item of a list as well.
            marker = "- " if "\n" in case.answer and rng.random() < 0.3 else ""
            case.padding += [marker + each.text for each in statements[:1]]
    return chosen


def _beir(name: str) -> tuple[list[Case], list[str], dict[str, set[str]]]:
    corpus = {row["_id"]: row for row in read_jsonl(f"retrieval/{name}/corpus.jsonl")}
    judged = defaultdict(list)
    for line in (data_folder() / f"retrieval/{name}/qrels/test.tsv").read_text().splitlines()[1:]:
        query, passage, _ = line.split("\t")
        judged[query].append(corpus[passage])
    pool = []
    # Any passage judged for a turn of a conversation may well be useful for its other turns.
    relevant: dict[str, set[str]] = defaultdict(set)
    for row in read_jsonl(f"retrieval/{name}/queries.jsonl"):
        facts, texts = row["metadata"], [each["text"] for each in judged[row["_id"]]]
        asked = Interaction(question=row["text"], history=facts.get("history", []))
        answer = facts["answers"][0].strip()
        if "answer_start" in facts:
            start = facts["answer_start"][0]
            spans = [(first, last) for first, last in split_sentences(texts[0]) if last > start]
            sentence = texts[0][slice(*spans[0])]
            pool.append(Case(judged[row["_id"]][0]["title"], asked, sentence, answer, texts))
        else:
            group = row["_id"].partition("<")[0]
            relevant[group].update(texts)
            if facts["answerability"] == ["ANSWERABLE"]:
                pool.append(Case(group, asked, answer, passages=texts))
    return pool, [row["text"] for row in corpus.values()], relevant


def _ragtruth() -> tuple[list[Case], list[str], dict[str, set[str]]]:
    rows = [row for row in read_jsonl("faithfulness/ragtruth.jsonl") if row["task"] == "QA"]
    pool = [
        Case(
            row["group"], Interaction(question=row["question"]), row["answer"], "", row["contexts"]
        )
        for row in rows
        if row["faithful"] and not find_statements(row["question"], row["answer"])[1]
    ]
    return pool, sorted({text for row in rows for text in row["contexts"]}), {}


class _Search:
    def __init__(self, texts: list[str]) -> None:
        self._terms = [set(terms(text)) for text in texts]
        counts = Counter(term for each in self._terms for term in each)
        self._rarity = {term: math.log(len(texts) / count) for term, count in counts.items()}

    def rank(self, query: str) -> list[int]:
        asked = set(terms(query))
        shared = [math.fsum(self._rarity[term] for term in asked & each) for each in self._terms]
        return sorted(range(len(shared)), key=lambda at: -shared[at])


def passage_pairs(chosen: list[Case]) -> list[tuple[Case, str, bool]]:
    return [
        (case, passage, is_useful)
        for case in chosen
        for passages, is_useful in ((case.passages[:2], True), (case.near_misses, False))
        for passage in passages
    ]


def answer_pairs(chosen: list[Case], form: str = "answer") -> list[tuple[Case, str, bool]]:
    """Each question with its own answer, its neighbour's and a stranger's."""
    return [
        (case, getattr(source, form), source is case)
        for case in chosen
        for source in (case, case.neighbour, case.stranger)
    ]
