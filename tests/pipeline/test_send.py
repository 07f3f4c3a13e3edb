import pytest

from ragmeter.formats import write_jsonl
from ragmeter.models.interaction import Traffic
from ragmeter.streams.topics import INTERACTIONS
from tests.support import read_topic, running


@pytest.fixture
def logger(kafka):
    with running(kafka, "logger"):
        yield kafka


def test_rows_without_ids_keep_theirs_when_a_file_is_sent_again(logger, cli, tmp_path):
    rows = [{"question": "Why?"}, {"question": "Why?"}, {"question": "x" * (2 << 20)}]
    for name in ("monday.jsonl", "tuesday.jsonl"):
        write_jsonl(tmp_path / name, rows)
    outcomes = [
        cli("send", tmp_path / name, "--backfill", "--format", "jsonl")
        for name in ("monday.jsonl", "monday.jsonl", "tuesday.jsonl")
    ]
    assert outcomes[0].rows == [{"sent": 2, "left_out": 1, "repeated": 0}]
    assert outcomes[0].exit_code == 2
    assert "row 3: it is larger than the limit" in outcomes[0].stderr
    received = read_topic(logger, INTERACTIONS)
    assert (len(received), len({each.id for each in received})) == (6, 4)
    assert {each.traffic for each in received} == {Traffic.BACKFILL}

    write_jsonl(tmp_path / "twice.jsonl", [{"id": "a", "question": "Why?"}] * 2)
    assert "repeat an earlier id: 1" in cli("send", tmp_path / "twice.jsonl").stderr


def test_a_misspelt_column_is_found_before_any_row_is_sent(cli, tmp_path):
    write_jsonl(tmp_path / "log.jsonl", [{"question": "Why?", "customer": "ana"}] * 300)
    # No logger runs, so an attempt to send would fail in another way.
    outcome = cli("send", tmp_path / "log.jsonl", "--map", "user=custmer")
    assert outcome.exit_code == 2
    assert "no row has the column `custmer`" in outcome.stderr
