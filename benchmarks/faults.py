"""Injects each fault into real questions. The answers are cut from the passages, not generated."""

import random
import shutil
from dataclasses import dataclass

import numpy as np
from qdrant_client import models as qdrant

from benchmarks.common import data_folder, read_jsonl
from benchmarks.retrieval_common import build_index, is_for_tuning, passages
from ragmeter.models.interaction import Context, Interaction
from ragmeter.models.replay import Diagnosis
from ragmeter.retrieval.beir import read_samples
from ragmeter.retrieval.collection import OWN_DENSE
from ragmeter.retrieval.corpus import Query, SearchMode
from ragmeter.retrieval.direct import DirectCorpus
from ragmeter.retrieval.live import scroll
from ragmeter.retrieval.location import OWN_COLLECTION
from ragmeter.retrieval.writer import open_for_writing
from ragmeter.text.sentences import split_sentences
from ragmeter.text.terms import terms
from tests.support import make_settings

TOP_K = 5
# Each of these corpora lacks a fifth of the paragraphs and a fifth of the articles.
GAPPED_CORPORA = 5
REFUSALS = {
    "xquad_en": ("I could not find that in the documents.", "Sorry, I don't know."),
    "korquad": ("문서에서 해당 정보를 찾을 수 없습니다.", "죄송하지만 잘 모르겠습니다."),
}


@dataclass
class Case:
    truth: Diagnosis
    variant: str
    article: str
    corpus: DirectCorpus
    interaction: Interaction


@dataclass
class Question:
    text: str
    passage: dict
    answer: str
    # The passage's sentence that has the answer.
    sentence: str


def sentences(text):
    return [text[start:end] for start, end in split_sentences(text)]


def choose_questions(name, rows, tuning, count):
    """Questions whose answer is in no other paragraph of their article, so that taking the
    paragraph away does take the answer away."""
    starts = {
        row["_id"]: row["metadata"]["answer_start"][0]
        for row in read_jsonl(f"retrieval/{name}/queries.jsonl")
    }
    samples = read_samples(data_folder() / "retrieval" / name)
    random.Random(0).shuffle(samples)
    chosen = []
    for sample in samples:
        passage, answer = rows[sample.relevant_chunks[0]], sample.reference_answer
        text, at = passage["text"], starts[sample.id]
        holding = [text[start:end] for start, end in split_sentences(text) if start <= at < end]
        siblings = (r for r in rows.values() if r["title"] == passage["title"] and r is not passage)
        if (
            is_for_tuning(name, passage["title"]) == tuning
            and any(answer in sentence for sentence in holding)
            and not any(answer.lower() in row["text"].lower() for row in siblings)
        ):
            chosen.append(Question(sample.question, passage, answer, holding[0]))
    # A rule was changed after a look at XQuAD's first held-out questions, so they are left out.
    return chosen[count if name == "xquad_en" and not tuning else 0 :][:count]


class Injector:
    def __init__(self, name, models, folder, tuning, count):
        self._name, self._models, self._folder = name, models, folder
        self._rows = passages(name)
        self._questions = choose_questions(name, self._rows, tuning, count)
        self._whole = self._corpus("whole", self._rows.values())
        self._corrupted = self._corrupt({each.passage["_id"] for each in self._questions[::2]})
        articles = sorted({row["title"] for row in self._rows.values()})
        self._article_gap = {title: at % GAPPED_CORPORA for at, title in enumerate(articles)}
        self._gap = {id_: at % GAPPED_CORPORA for at, id_ in enumerate(self._rows)}
        self._gapped = [
            self._corpus(
                f"gap{gap}",
                [
                    row
                    for id_, row in self._rows.items()
                    if gap not in (self._gap[id_], self._article_gap[row["title"]])
                ],
            )
            for gap in range(GAPPED_CORPORA)
        ]

    def cases(self):
        for number, question in enumerate(self._questions):
            article = question.passage["title"]
            for truth, variant, corpus, contexts, answer in self._faults(number, question):
                asked = Interaction(question=question.text, contexts=contexts, answer=answer)
                yield Case(truth, variant, article, corpus, asked)

    def _faults(self, number, question):
        draw, whole = random.Random(number), self._whole
        refusal = draw.choice(REFUSALS[self._name])
        gold = Context(id=question.passage["_id"], text=question.passage["text"])
        found = self._retrieve(whole, question, TOP_K + 1)
        noise = [context for context in found if context.id != gold.id][:TOP_K]
        # Where the search itself put the passage, but within the first three.
        rank = min(found.index(gold) if gold in found else 2, 2)
        healthy = [*noise[:rank], gold, *noise[rank : TOP_K - 1]]

        def without_evidence(contexts):
            options = {"refused": refusal, "answered from noise": self._nearest(question, contexts)}
            return draw.choice(list(options.items()))

        right = {"sentence": question.sentence, "short answer": question.answer}
        form, answer = draw.choice(list(right.items()))
        yield Diagnosis.OK, form, whole, healthy, answer

        cause, corpus, contexts = "dropped", whole, noise
        if number % 2 == 0:
            cause, corpus = "corrupted vector", self._corrupted
            contexts = self._retrieve(corpus, question, TOP_K, SearchMode.DENSE)
        if gold not in contexts:
            reply, answer = without_evidence(contexts)
            yield Diagnosis.RETRIEVAL_MISS, f"{cause}, {reply}", corpus, contexts, answer

        replies = [("answered", question.sentence), without_evidence(noise[: TOP_K - 1])]
        reply, answer = draw.choice(replies)
        yield Diagnosis.BAD_RANKING, reply, whole, [*noise[: TOP_K - 1], gold], answer

        gap = self._gap[gold.id]
        gone = "article" if self._article_gap[question.passage["title"]] == gap else "paragraph"
        contexts = self._retrieve(self._gapped[gap], question, TOP_K)
        reply, answer = without_evidence(contexts)
        yield Diagnosis.KNOWLEDGE_GAP, f"{gone} gone, {reply}", self._gapped[gap], contexts, answer

        served = " ".join(context.text for context in healthy)
        others = [each for each in self._questions if each.answer not in served]
        ignoring = {"refused": refusal, "other knowledge": draw.choice(others).sentence}
        reply, answer = draw.choice(list(ignoring.items()))
        yield Diagnosis.IGNORED_CONTEXT, reply, whole, healthy, answer

        is_figure = _has_digit(question.answer)
        wrong = draw.choice([each for each in others if _has_digit(each.answer) == is_figure])
        answer = question.sentence.replace(question.answer, wrong.answer)
        yield Diagnosis.HALLUCINATION, "figure" if is_figure else "words", whole, healthy, answer

        source, text = draw.choice([("same passage", gold.text), ("other passage", noise[0].text)])
        asides = [each for each in sentences(text) if question.answer not in each]
        if asides:
            yield Diagnosis.OFF_TOPIC, source, whole, healthy, draw.choice(asides)

    def _nearest(self, question, contexts):
        """The sentence of the first chunk that is most like the question."""
        asked = set(terms(question.text))
        return max(sentences(contexts[0].text), key=lambda each: len(asked & set(terms(each))))

    def _retrieve(self, corpus, question, limit, mode=SearchMode.HYBRID):
        (hits,) = corpus.search([Query(question.text, mode=mode)], limit)
        return [Context(id=hit.chunk.id, text=hit.chunk.text) for hit in hits]

    def _corpus(self, name, rows):
        settings = make_settings(self._folder / name)
        build_index(settings, self._models, rows)
        return DirectCorpus(settings, self._models)

    def _corrupt(self, ids):
        settings = make_settings(self._folder / "corrupted")
        shutil.copytree(self._whole.settings.home, settings.home)
        noise = np.random.default_rng(0)
        with open_for_writing(settings) as client:
            size = client.get_collection(OWN_COLLECTION).config.params.vectors[OWN_DENSE].size
            points = [
                qdrant.PointVectors(
                    id=each.id, vector={OWN_DENSE: noise.normal(size=size).tolist()}
                )
                for each in scroll(client, OWN_COLLECTION)
                if each.payload["chunk_id"] in ids
            ]
            client.update_vectors(OWN_COLLECTION, points)
        return DirectCorpus(settings, self._models)


def _has_digit(text):
    return any(map(str.isdigit, text))
