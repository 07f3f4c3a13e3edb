"""Replay and diagnosis with the real models, on a small help centre."""

import pytest

from ragmeter.models.evaluation import Evaluation, Tier
from ragmeter.models.interaction import MAX_INTERACTION_BYTES, Interaction
from ragmeter.models.replay import Diagnosis
from ragmeter.privacy import open_redactor
from ragmeter.retrieval.diagnosis import REMEDIES, served_evidence
from ragmeter.retrieval.direct import DirectCorpus
from ragmeter.retrieval.indexing import update_index
from ragmeter.retrieval.replay import Replayer
from ragmeter.retrieval.sources import Entry
from ragmeter.scoring.scorer import Scorer
from tests.retrieval.backends import Backend, ids_of, letter_vectors
from tests.support import make_settings
from tests.support.evaluations import make_evaluation

CHUNKS = {
    "refund": "Refunds are paid within 14 days of the return. Our head office is in Incheon.",
    "shipping": "Standard shipping costs 3,000 won and takes two working days.",
    "warranty": "The X200 blender has a warranty of two years.",
    "price": "The X200 blender costs 89,000 won.",
    "password": "To reset your password, open Settings and choose Security.",
    "contact": "To reach the billing team, write to billing@example.org.",
    "points": "적립금은 받은 날부터 1년 동안 사용할 수 있습니다.",
    "exchange": "교환은 상품을 받은 뒤 7일 안에 신청해야 합니다.",
}
ASKED = "How long does a refund take?"
RIGHT = "Refunds are paid within 14 days of the return."
REFUSAL = "I could not find that in the documents."
NOISE = ["shipping", "warranty", "password", "price"]


@pytest.fixture(scope="module")
def home(tmp_path_factory, models):
    settings = make_settings(tmp_path_factory.mktemp("replay"))
    update_index(settings, models, [Entry(id=id_, text=text) for id_, text in CHUNKS.items()])
    return settings


@pytest.fixture(scope="module")
def evaluate(home, models):
    scorer, indexed = Scorer(home, models), DirectCorpus(home, models)

    def call(question, served, answer, corpus=indexed, **fields):
        replayer = Replayer(home, corpus, models)
        contexts = [{"id": each} if isinstance(each, str) else each for each in served]
        asked = Interaction(question=question, contexts=contexts, answer=answer, **fields)
        ((resolved, _),) = replayer.resolve([open_redactor(home).interaction(asked)])
        (evaluation,) = scorer.score([resolved], Tier.FULL)
        replayer.replay([evaluation])
        return evaluation

    return call


@pytest.mark.parametrize(
    ("question", "served", "answer", "diagnosis", "answerable"),
    [
        (ASKED, ["refund", "shipping"], RIGHT, "ok", True),
        (ASKED, NOISE, REFUSAL, "retrieval_miss", True),
        (ASKED, [], REFUSAL, "retrieval_miss", True),
        (ASKED, [*NOISE, "refund"], RIGHT, "bad_ranking", True),
        ("Do you sell gift cards?", NOISE, REFUSAL, "knowledge_gap", False),
        (ASKED, ["refund"], REFUSAL, "ignored_context", True),
        (ASKED, ["refund"], "Bananas grow in warm and humid countries.", "ignored_context", True),
        (ASKED, ["refund"], RIGHT.replace("14", "60"), "hallucination", True),
        (ASKED, ["refund"], "Our head office is in Incheon.", "off_topic", True),
        ("적립금은 얼마 동안 쓸 수 있나요?", ["points"], CHUNKS["points"], "ok", True),
        ("적립금은 얼마 동안 쓸 수 있나요?", NOISE, "찾을 수 없습니다.", "retrieval_miss", True),
        ("매장에 주차할 수 있나요?", NOISE, "찾을 수 없습니다.", "knowledge_gap", False),
        ("Hello!", NOISE, "Hello! How can I help you?", "undetermined", None),
        ("Do you sell gift cards?", ["deleted"], REFUSAL, "undetermined", None),
        ("Is jo@example.com subscribed?", NOISE, REFUSAL, "undetermined", None),
        ("How long does a refund take for jo@example.com?", NOISE, REFUSAL, "undetermined", True),
    ],
)
def test_diagnosis(evaluate, question, served, answer, diagnosis, answerable):
    evaluation = evaluate(question, served, answer)
    assert (evaluation.diagnosis, evaluation.answerable) == (diagnosis, answerable)
    assert evaluation.diagnosis_evidence


@pytest.mark.parametrize(
    ("first", "second", "evidence"), [(0.7, 0.8, "a"), (0.88, 0.98, "b"), (0.96, 0.99, "a")]
)
def test_only_a_clearly_better_chunk_displaces_an_earlier_one(first, second, evidence):
    chunks = [
        {"context_id": id_, "useful": True, "relevance": relevance}
        for id_, relevance in (("a", first), ("b", second))
    ]
    assert served_evidence(make_evaluation("1", chunks=chunks)).context_id == evidence


def test_every_diagnosis_has_a_remedy():
    assert set(REMEDIES) == set(Diagnosis)


def test_a_miss_names_the_chunk_and_the_near_misses(evaluate):
    served = [{"text": CHUNKS["shipping"]}, {"text": "From another store."}]
    evaluation = evaluate(ASKED, served, REFUSAL)
    replay = evaluation.replay
    assert (ids_of(replay.missed)[0], replay.overlap) == ("refund", 0.5)
    assert "refund" in evaluation.diagnosis_evidence
    assert replay.near_misses and "refund" not in ids_of(replay.near_misses)


def test_a_follow_up_is_replayed_with_its_history_or_its_rewrite(evaluate):
    history = [{"role": "user", "content": "Tell me about the X200 blender."}]
    for fields in (
        {"history": history},
        {"retrieval_query": "How much does the X200 blender cost?"},
    ):
        evaluation = evaluate("How much is it?", ["password"], REFUSAL, **fields)
        assert ids_of(evaluation.replay.missed)[0] == "price"


def test_an_answer_from_a_tool_blames_no_retrieval(evaluate):
    tool = {"kind": "tool", "text": "Order 5521 was delivered on Monday."}
    assert evaluate("When was order 5521 delivered?", [tool], tool["text"]).diagnosis == "ok"


def test_corpus_text_gets_the_loggers_placeholders(evaluate, home):
    redacted = open_redactor(home).text(CHUNKS["contact"])
    assert "@" not in redacted
    question = "How do I reach the billing team?"
    assert evaluate(question, ["contact"], REFUSAL).interaction.contexts[0].text == redacted
    assert evaluate(question, NOISE, REFUSAL).replay.missed[0].chunk.text == redacted


def test_broken_vectors_are_a_miss_and_never_a_gap(evaluate, tmp_path, monkeypatch):
    backend = Backend("local", tmp_path, monkeypatch)
    fillers = [{"id": f"f{n}", "text": f"Aisle {n} holds kettles."} for n in range(60)]
    backend.fill([{"id": id_, "text": text} for id_, text in CHUNKS.items()] + fillers)
    unrelated = letter_vectors(["Aisle 3 holds kettles."])[0].tolist()
    evaluation = evaluate(ASKED, ["f3"], REFUSAL, backend.corpus(), query_vector=unrelated)
    assert evaluation.diagnosis == "retrieval_miss"
    evaluation = evaluate(
        "Do you sell gift cards?", ["f3"], REFUSAL, backend.corpus(embedder="narrow")
    )
    assert evaluation.diagnosis == "undetermined"


def test_an_empty_scope_is_no_gap(evaluate):
    assert evaluate(ASKED, [], REFUSAL, scope={"team": "none"}).diagnosis == "undetermined"


def test_without_a_corpus_generation_is_still_diagnosed(evaluate, settings):
    absent = DirectCorpus(settings, None)
    wrong = evaluate(ASKED, [{"text": CHUNKS["refund"]}], RIGHT.replace("14", "60"), absent)
    assert (wrong.diagnosis, wrong.replay.status) == ("hallucination", "no_corpus")
    assert evaluate(ASKED, [{"text": CHUNKS["price"]}], REFUSAL, absent).diagnosis == "undetermined"


def test_the_screen_is_not_replayed(home):
    asked = Interaction(question=ASKED)
    screened = Evaluation(question_type="t", status="abstained", tier="screen", interaction=asked)
    Replayer(home, DirectCorpus(home, None), None).replay([screened])
    assert (screened.replay, screened.diagnosis) == (None, None)


def test_resolved_text_stays_within_an_interactions_size(tmp_path, monkeypatch):
    backend = Backend("local", tmp_path, monkeypatch)
    backend.fill([{"id": "long", "text": "word " * 4000}])
    corpus = backend.corpus()
    asked = Interaction(question="Why?", contexts=[{"id": "long"}] * 100)
    ((resolved, _),) = Replayer(corpus.settings, corpus, None).resolve([asked])
    assert 0 < sum(len(each.text) for each in resolved.contexts) <= MAX_INTERACTION_BYTES
