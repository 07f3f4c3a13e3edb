import json

from tests.drift.traffic import Traffic

NEEDED = {"id", "time", "question_type", "status", "faithful"}


def write(path, rows, fields=NEEDED):
    path.write_text("".join(row.model_dump_json(include=fields) + "\n" for row in rows))
    return path


def drop():
    traffic = Traffic()
    return traffic.answers(500, 0.1) + traffic.answers(100, 0.6)


def test_it_lists_the_alarms_whatever_the_order_of_the_file(cli, tmp_path):
    result = cli("drift", write(tmp_path / "a.jsonl", drop()), "--format", "jsonl")
    (alarm,) = result.rows
    assert result.exit_code == 0
    assert (alarm["question_type"], alarm["signal"]) == ("comparison", "faithfulness")
    assert 500 < int(alarm["id"].removeprefix("q-")) < 550
    assert alarm["since"].startswith("2026-01-05T00:08")
    assert alarm["baseline"] > 0.85 > alarm["current"]
    backwards = write(tmp_path / "b.jsonl", drop()[::-1])
    assert cli("drift", backwards, "--format", "jsonl").rows == [alarm]


def test_scores_are_enough_and_no_time_is_made_up(cli, tmp_path):
    path = write(tmp_path / "a.jsonl", drop(), {"question_type", "status", "scores"})
    (alarm,) = cli("drift", path, "--format", "jsonl").rows
    assert alarm["signal"] == "faithfulness"
    assert "1970" not in json.dumps(alarm) + cli("drift", path).stdout


def test_check_fails_on_an_open_alarm(cli, tmp_path):
    result = cli("drift", write(tmp_path / "a.jsonl", drop()), "--check")
    assert result.exit_code == 1
    assert "open" in result.stdout
    assert cli("drift", write(tmp_path / "b.jsonl", drop()[:500]), "--check").exit_code == 0


def test_it_says_when_there_is_too_little_to_judge(cli, tmp_path):
    result = cli("drift", write(tmp_path / "a.jsonl", drop()[:20]))
    assert "warming up" in result.stdout
    assert "no faithfulness baseline yet" in result.stderr


def test_a_bad_row_is_named_and_the_rest_are_used(cli, tmp_path):
    path = write(tmp_path / "a.jsonl", drop())
    path.write_text('{"id": "x", "question_type": "comparison"}\n' + path.read_text())
    result = cli("drift", path, "--format", "jsonl")
    assert (result.exit_code, len(result.rows)) == (2, 1)
    assert "status" in result.stderr


def test_a_file_of_interactions_is_refused(cli, tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"question": "why?"}\n')
    result = cli("drift", path)
    assert result.exit_code == 2
    assert "ragmeter evaluate" in result.stderr
