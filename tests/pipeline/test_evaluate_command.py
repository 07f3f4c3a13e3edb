import subprocess
import sys

import pytest

from ragmeter.formats import write_jsonl
from tests.support.traffic import interaction


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "logs.jsonl"
    wrong = interaction(2, faithful=False) | {"id": None}
    private = interaction(3, question="Where is the order of kim@example.org?")
    write_jsonl(path, [interaction(1), {"answer": "No question."}, wrong, private])
    return path


def test_good_rows_are_scored_in_order_and_a_bad_one_is_named(cli, file):
    outcome = cli("evaluate", file, "--format", "jsonl")
    assert outcome.exit_code == 2
    assert "line 2" in outcome.stderr
    good, wrong, _ = outcome.rows
    assert [row["id"] for row in outcome.rows] == ["q-1", "3", "q-3"]
    assert (good["faithful"], wrong["faithful"], wrong["tier"]) == (True, False, "full")
    assert wrong["diagnosis"] == "hallucination"
    assert good["scores"].keys() >= {"faithfulness", "answer_relevance", "context_precision"}
    assert "kim@example.org" not in outcome.stdout


def test_named_metrics_are_the_only_ones(cli, file):
    rows = cli("evaluate", file, "--metrics", "faithfulness", "--format", "jsonl").rows
    assert [list(row["scores"]) for row in rows] == [["faithfulness"]] * 3
    assert "choose from faithfulness" in cli("evaluate", file, "--metrics", "charm").stderr


def test_the_table_shows_the_claim_and_the_files_feed_other_commands(cli, file, tmp_path):
    output, report = tmp_path / "out.jsonl", tmp_path / "out.html"
    outcome = cli("evaluate", file, "--tier", "screen", "-o", output, "--report", report)
    assert "It reaches Busan in 24 days." in outcome.stdout
    assert "It reaches Busan in 24 days." in report.read_text()
    assert "Evaluations: 3." in cli("drift", output).stderr


def test_a_long_file_is_summed_up_by_type(cli, tmp_path):
    rows = [interaction(n, faithful=n % 4 > 0, question_type="delivery") for n in range(100)]
    write_jsonl(tmp_path / "long.jsonl", rows)
    lines = cli("evaluate", tmp_path / "long.jsonl", "--tier", "screen").stdout.splitlines()
    assert ["delivery", "100", "100", "0.750", "0.750"] in [line.split() for line in lines]


def test_no_file_is_overwritten_by_a_slip(cli, file, tmp_path):
    before = file.read_bytes()
    assert "would overwrite" in cli("evaluate", file, "-o", file).stderr
    (tmp_path / "empty.jsonl").touch()
    assert "holds no" in cli("evaluate", tmp_path / "empty.jsonl", "-o", file).stderr
    assert file.read_bytes() == before


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "ragmeter", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "evaluate" in done.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "pydantic", "sqlalchemy", "grpc"}
