import ir_measures
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragmeter.errors import BadInput
from ragmeter.models.replay import Chunk
from ragmeter.models.sample import Evidence, Sample
from ragmeter.retrieval.beir import is_beir, read_samples
from ragmeter.retrieval.evidence import holds_evidence
from ragmeter.retrieval.ranking import ranking_scores, sample_scores

IDS = st.sampled_from("abcdefghijkl")
TREC_NAMES = {"recall": "R", "precision": "P", "hit_rate": "Success", "map": "AP", "mrr": "RR"}
REFUND = "Refunds are paid within 14 days of the return, to the card that paid for the order."
FEES = "A return costs nothing if the goods are faulty, and five euros in any other case."


@given(
    st.lists(IDS, unique=True, min_size=1),
    st.dictionaries(IDS, st.integers(0, 3)),
    st.integers(1, 2),
)
def test_agrees_with_trec_eval(retrieved, grades, least):
    relevant = {id_ for id_, grade in grades.items() if grade >= least}
    scores = ranking_scores(retrieved, grades, (1, 3, 10), relevant=relevant)
    assert len(scores) == (20 if relevant else 0)
    run = {"q": {id_: float(-rank) for rank, id_ in enumerate(retrieved)}}
    for name, score in scores.items():
        kind, at, cutoff = name.partition("@")
        stem = "nDCG" if kind == "ndcg" else f"{TREC_NAMES[kind]}(rel={least})"
        measure = ir_measures.parse_measure(stem + at + cutoff)
        assert score == pytest.approx(measure.calc_aggregate({"q": grades}, run)), name


def test_a_repeat_earns_nothing_and_an_empty_list_scores_zero():
    scores = ranking_scores(["a", "a", "b"], {"a": 1, "b": 1}, [2])
    assert (scores["recall@2"], scores["map"]) == (0.5, pytest.approx((1 + 2 / 3) / 2))
    assert set(ranking_scores([], {"a": 1}).values()) == {0}


@pytest.mark.parametrize(("order", "above"), [("an", 0), ("na", 1), ("xn", 1), ("x", 0)])
def test_a_hard_negative_above_the_answer(order, above):
    assert ranking_scores(order, {"a": 3}, hard_negatives=["n"])["hard_negative_above"] == above


def test_a_chunk_that_is_only_on_topic_is_not_relevant():
    sample = Sample(relevance_scores={"a": 3, "b": 1}, relevant_documents=["refunds"])
    chunks = [
        Chunk(id="b", document_id="x"),
        Chunk(id="c", document_id="x"),
        Chunk(id="a", document_id="refunds"),
    ]
    scores = sample_scores(sample, chunks)
    assert (scores["recall@1"], scores["mrr"], scores["document_mrr"]) == (0, 1 / 3, 1 / 2)
    assert scores["ndcg@1"] == pytest.approx(1 / 3)
    assert "document_mrr" not in sample_scores(sample, [Chunk(id="a")])


def test_evidence_is_followed_through_rechunking():
    sample = Sample(
        relevant_chunks=["faq#1"],
        reference_answer="14 days",
        evidence=[Evidence(chunk_id="faq#1", text=f"{FEES} {REFUND}")],
    )
    scores = sample_scores(sample, [Chunk(id="faq#1", text=FEES), Chunk(id="faq#2", text=REFUND)])
    assert (scores["mrr"], scores["recall@3"]) == (0.5, 1)


@pytest.mark.parametrize(
    ("text", "evidence", "holds"),
    [
        (f"{FEES}\n{REFUND.upper()}", REFUND, True),
        (f"{REFUND} Ask at the desk if in doubt.", f"See below. {REFUND}", True),
        (REFUND.replace("14", "30"), REFUND, False),
        ("Refunds", REFUND, False),
        ("within 140 days", "within 14", False),
        ("환불 기간은 14일입니다.", "환불 기간", True),
        ("", REFUND, False),
        (REFUND, "...", False),
    ],
)
def test_holds_evidence(text, evidence, holds):
    assert holds_evidence(text, evidence) == holds


def test_a_beir_folder(tmp_path):
    (tmp_path / "qrels").mkdir()
    qrels = tmp_path / "qrels/test.tsv"
    qrels.write_text("query-id\tcorpus-id\tscore\n1\t007\t1\n1\td2\t0\n2\td2\t0\n")
    queries = (
        '{"_id": 1, "text": "Why?", "metadata": {"answers": ["So"]}}\n{"_id": "2", "text": "?"}'
    )
    (tmp_path / "queries.jsonl").write_text(queries)
    (sample,) = read_samples(tmp_path)
    assert is_beir(tmp_path)
    assert (sample.id, sample.relevant_chunks, sample.reference_answer) == ("1", ["007"], "So")
    with pytest.raises(BadInput, match="It has: test"):
        read_samples(tmp_path, "dev")
    qrels.write_text("query-id\tcorpus-id\tscore\n9\td1\t1\n")
    with pytest.raises(BadInput, match="query 9"):
        read_samples(tmp_path)
