"""Quillbay's help desk: it searches the help centre with BM25, and answers by quoting it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ragmeter.demo.help_centre import PLANS, chunks
from ragmeter.models.replay import Chunk
from ragmeter.retrieval.lexical import Postings, bm25_vectors, own_query
from ragmeter.sdk import Client
from ragmeter.text.language import detect_language
from ragmeter.text.sentences import split_sentences
from ragmeter.text.terms import terms

History = Sequence[Mapping[str, str]]

_PLAN = re.compile("|".join(name for names in PLANS.values() for name in names.values()))
_CONTEXTS = 2
_NOT_FOUND = {
    "en": "Sorry, I could not find that in the help centre.",
    "ko": "죄송합니다. 도움말에서 해당 내용을 찾을 수 없습니다.",
}


@dataclass(frozen=True)
class Passage:
    id: str
    document_id: str | None
    text: str
    score: float


@dataclass(frozen=True)
class Reply:
    answer: str
    contexts: list[Passage]
    query: str


class _Index:
    def __init__(self, texts: Sequence[str]) -> None:
        self._terms = [set(terms(text)) for text in texts]
        vectors = bm25_vectors(texts)
        self._postings = Postings(vectors)
        self._everything = np.ones(len(vectors), np.bool_)

    def best(self, query: str, limit: int) -> list[tuple[int, float]]:
        """Positions and scores, of the texts that share a content word with the query."""
        scores = self._postings.scores(own_query(query), self._everything)
        ranking = np.argsort(-scores, kind="stable").tolist()
        asked = set(terms(query))
        return [(at, float(scores[at])) for at in ranking if self._terms[at] & asked][:limit]


class HelpDesk:
    """`indexed` gives the part of a chunk that is searched.

    Comparisons take their passages from `comparison_cache`, by chunk id, where it has them.
    """

    def __init__(
        self,
        indexed: Callable[[Chunk], str] = lambda chunk: f"{chunk.title} {chunk.text}",
        comparison_cache: Mapping[str, Chunk] = {},
    ) -> None:
        self._chunks = list(chunks().values())
        self._index = _Index([indexed(chunk) for chunk in self._chunks])
        self._comparison_cache = comparison_cache

    def ask(self, question: str, history: History = ()) -> Reply:
        query = _standalone(question, history)
        plans = _PLAN.findall(query)
        if len(plans) > 1:
            # One search for each plan, so that neither crowds out the other.
            topic = _PLAN.sub("", query)
            contexts = [hit for plan in plans for hit in self._search(f"{plan} {topic}", 1)]
            quotes = [self._comparison_cache.get(each.id, each).text for each in contexts]
        else:
            contexts = self._search(query, _CONTEXTS)
            quotes = [_best_sentence(each.text, query) for each in contexts[:1]]
        not_found = _NOT_FOUND.get(detect_language(question) or "", _NOT_FOUND["en"])
        return Reply(" ".join(quotes) or not_found, contexts, query)

    def serve(self, client: Client, question: str, history: History, **fields: Any) -> Reply:
        """Answers a customer. The call to `log` is all that ragmeter needs of an app."""
        reply = self.ask(question, history)
        contexts = map(asdict, reply.contexts)
        client.log(
            question, reply.answer, contexts, history=history, retrieval_query=reply.query, **fields
        )
        return reply

    def _search(self, query: str, limit: int) -> list[Passage]:
        hits = [(self._chunks[at], score) for at, score in self._index.best(query, limit)]
        return [Passage(chunk.id, chunk.document_id, chunk.text, score) for chunk, score in hits]


def _standalone(question: str, history: History) -> str:
    """A follow-up that names a plan asks the last question again, about that plan."""
    earlier = [turn["content"] for turn in history if turn["role"] == "user"]
    plan = _PLAN.search(question)
    return _PLAN.sub(plan[0], earlier[-1]) if earlier and plan else question


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in split_sentences(text)]


def _best_sentence(text: str, query: str) -> str:
    choices = sentences(text)
    return next((choices[at] for at, _ in _Index(choices).best(query, 1)), choices[0])


v1 = HelpDesk()
# The bad release: its new cache was filled from an old export of the help centre.
v2 = HelpDesk(comparison_cache=chunks(last_year=True))
