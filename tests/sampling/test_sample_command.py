import pytest

from tests.support.evaluations import POLICY
from tests.support.samples import QUESTIONS, asked, make_sample, write_rows


def test_bare_interactions_become_redacted_drafts(cli, tmp_path):
    row = {
        "question": "When are refunds possible? Write to kim@example.org",
        "user": "kim",
        "answer": "Refunds are possible within 30 days of delivery.",
        "contexts": ["We are hiring bakers.", POLICY],
    }
    path = write_rows(tmp_path / "log.jsonl", [row, row, {"question": QUESTIONS[0]}])
    result = cli("sample", path, "--budget", 1, "--format", "jsonl")
    (candidate,) = result.rows
    assert "kim" not in result.stdout
    assert candidate["review_status"] == "candidate"
    assert candidate["reference_answer"] == row["answer"]
    assert candidate["evidence"][0]["text"] == POLICY
    assert len(candidate["relevant_chunks"]) == len(candidate["hard_negatives"]) == 1


def test_a_draft_gets_its_documents_and_versions_from_the_corpus(cli, tmp_path):
    texts = {"r-1": f"{POLICY} Write to help@example.org for one.", "j-1": "We are hiring cooks."}
    chunks = [
        {"id": id, "text": text, "document_id": f"doc-{id}", "document_version": "2027-01"}
        for id, text in texts.items()
    ]
    assert cli("index", write_rows(tmp_path / "corpus.jsonl", chunks)).exit_code == 0
    row = {
        "question": "When are refunds possible?",
        "answer": "Refunds are possible within 30 days of delivery.",
        "contexts": [{"id": "r-1", "text": texts["r-1"]}, {"id": "j-1", "text": "We hire bakers."}],
    }
    (draft,) = cli("sample", write_rows(tmp_path / "log.jsonl", [row]), "--format", "jsonl").rows
    assert (draft["relevant_documents"], draft["source_version"]) == (["doc-r-1"], "2027-01")
    versions = {each["chunk_id"]: each.get("document_version") for each in draft["evidence"]}
    assert versions == {"r-1": "2027-01", "j-1": None}


def test_picks_can_be_queued_and_are_then_not_picked_again(cli, tmp_path):
    path = write_rows(tmp_path / "evaluations.jsonl", map(asked, QUESTIONS[:4]))
    held = write_rows(tmp_path / "golden.jsonl", [make_sample("s", QUESTIONS[0])])
    picks = tmp_path / "picks.csv"
    first = cli("sample", path, "--budget", 2, "--dataset", held, "-o", picks)
    assert "2 candidates from 4 questions" in first.stderr
    queued = cli("dataset", "import", picks, "--format", "jsonl").rows
    rest = cli("sample", path, "--dataset", held, "--format", "jsonl").rows
    assert sorted(row["question"] for row in queued + rest) == sorted(QUESTIONS[1:4])


def test_bad_rows_are_named_and_the_others_go_on(cli, tmp_path):
    rows = [{"id": "1", "status": "scored", "question_type": "conditional"}, asked(QUESTIONS[0])]
    result = cli("sample", write_rows(tmp_path / "rows.jsonl", rows), "--format", "jsonl")
    assert (result.exit_code, len(result.rows)) == (2, 1)
    assert "line 1: an evaluation needs its `interaction`" in result.stderr
    assert cli("sample", write_rows(tmp_path / "empty.jsonl", [])).exit_code == 2


@pytest.mark.parametrize(
    "command", ["sample", "dataset import", "dataset export", "dataset generate", "run"]
)
def test_an_output_never_replaces_the_file_that_it_comes_from(cli, tmp_path, command):
    path = tmp_path / "rows.jsonl"
    path.write_text(text := '{"id": "a", "question": "When are refunds paid?"}\n')
    refused = cli(*command.split(), path, "-o", path)
    assert (refused.exit_code, "would overwrite" in refused.stderr) == (2, True)
    assert path.read_text() == text
