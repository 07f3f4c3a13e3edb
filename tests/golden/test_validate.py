import pytest

from tests.support.evaluations import POLICY
from tests.support.samples import QUESTIONS, make_sample, write_rows

EVIDENCE = [{"chunk_id": "doc-a-1", "document_id": "doc-a", "text": POLICY}]
FAULTS = {
    "empty_question": {"question": " "},
    "redacted_value": {"question": "Is [PHONE_0a1b2c3d] yours?"},
    "missing_reference": {"reference_answer": None},
    "missing_document": {"relevant_documents": []},
    "missing_chunk": {"relevant_chunks": []},
    "type_conflict": {"question_type": "unanswerable"},
    "unanswerable_with_answer": {"answerable": False},
    "grade_out_of_range": {"relevance_scores": {"doc-a-1": 4}},
    "relevant_and_negative": {"hard_negatives": ["doc-a-1"]},
    "personal_data": {"question": "제 번호는 010-1234-5678 입니다"},
    "chunk_not_in_document": {"relevant_documents": ["shipping"], "evidence": EVIDENCE},
    "duplicate_question": {"question": "how do I  RESET my password"},
    "document_across_splits": {"relevant_documents": ["doc-z"], "split": "test"},
}


@pytest.fixture
def check(cli, tmp_path):
    """Validates a sound sample in train, and the given ones after it."""

    def check(samples, *options):
        sound = make_sample("z", QUESTIONS[0], question_type="conditional", split="train")
        path = write_rows(tmp_path / "golden.jsonl", [sound, *samples])
        result = cli("dataset", "validate", path, "--format", "jsonl", *options)
        assert all(row.keys() == {"id", "rule", "severity", "message"} for row in result.rows)
        assert result.exit_code == any(row["severity"] == "error" for row in result.rows)
        return [(row["id"], row["rule"]) for row in result.rows]

    return check


@pytest.mark.parametrize("rule", FAULTS)
def test_each_fault_is_found_and_nothing_else(check, rule):
    assert check([make_sample("a", **FAULTS[rule])], "--no-models") == [("a", rule)]


def test_a_sound_dataset_has_no_findings(check):
    samples = [make_sample(f"s{n}", question) for n, question in enumerate(QUESTIONS[1:])]
    samples.append(make_sample("tenant", QUESTIONS[0], tenant="acme"))
    samples += [make_sample(year, f"What was the revenue in {year}?") for year in ("2023", "2024")]
    samples.append({"id": "gap", "question": "Do you sell boats?", "question_type": "unanswerable"})
    assert check(samples) == []


def test_repeats_are_found_by_wording_and_by_meaning(check):
    samples = [
        make_sample("typo", "How can I reset my pasword?"),
        make_sample("reworded", "I forgot my password, how to reset it?", split="test"),
        make_sample("typo", QUESTIONS[1]),
    ]
    by_wording = [("typo", "duplicate_id"), ("typo", "near_duplicate_question")]
    assert check(samples, "--no-models") == by_wording
    by_meaning = [("reworded", "near_duplicate_question"), ("reworded", "question_across_splits")]
    assert check(samples) == by_wording + by_meaning


def test_a_reference_and_a_question_are_set_against_the_chunks(check):
    def sample(id, question, days):
        reference = f"Refunds are possible within {days} days of delivery."
        return make_sample(id, question, "doc-a", reference_answer=reference, evidence=EVIDENCE)

    samples = [
        sample("copy", "Are refunds possible within 30 days of delivery?", 30),
        sample("wrong", "How long can I ask for my money back?", 90),
    ]
    assert check(samples) == [("copy", "copies_chunk"), ("wrong", "unsupported_reference")]


def test_a_retired_version_is_found(check):
    samples = [make_sample("a", source_version="2024"), make_sample("b", source_version="2027")]
    for retired in ("2024", "doc-a", "doc-a@2024"):
        assert check(samples, "--no-models", "--retired", retired) == [("a", "retired_version")]


def test_only_train_may_overlap_with_the_training_file(check, tmp_path):
    rows = [{"input": QUESTIONS[0]}, {"input": QUESTIONS[1].lower()}, {"document_id": "doc-b"}]
    training = write_rows(tmp_path / "training.jsonl", rows)
    samples = [make_sample("a", QUESTIONS[1], split="test"), make_sample("b"), make_sample("c")]
    found = check(samples, "--no-models", "--training", training)
    assert found == [("a", "question_in_training"), ("b", "document_in_training")]


def test_the_mix_of_types_is_set_against_traffic(check, tmp_path):
    samples = [make_sample(f"s{number}", question_type="conditional") for number in range(20)]
    assert check(samples, "--no-models") == [(None, "single_type")]
    for common, expected in (("conditional", []), ("comparison", [(None, "type_mix")])):
        traffic = write_rows(tmp_path / "traffic.jsonl", [{"question_type": common}])
        assert check([*samples, make_sample("a")], "--no-models", "--traffic", traffic) == expected


def test_nothing_to_check_is_bad_input(cli, tmp_path):
    for source in ("store", "latest", "v9", write_rows(tmp_path / "empty.jsonl", [])):
        assert cli("dataset", "validate", source).exit_code == 2
