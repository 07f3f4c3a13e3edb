"""Forms that must give the same rows, and faults that must be named."""

import gzip
import json
import subprocess
import sys
import tracemalloc
from datetime import UTC, datetime
from pathlib import Path

import pytest

from ragmeter.errors import BadInput
from ragmeter.formats import read_records, read_rows, to_record
from ragmeter.models.interaction import Interaction

FILES = Path(__file__).with_name("files")


def evaluate(cli, path, *options):
    return cli("evaluate", path, "--tier", "screen", "--format", "jsonl", *options)


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        path, bad = tmp_path / name, []
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        records = list(read_records(path, Interaction, bad.append, **options))
        return records, [f"{row.place.removeprefix(f'{path}, ')}: {row.reason}" for row in bad]

    return read


@pytest.mark.parametrize("path", sorted(FILES.glob("[a-z]*")), ids=lambda path: path.name)
def test_each_tools_file_gets_the_same_evaluations(cli, path):
    expected = evaluate(cli, FILES / "clean.jsonl").rows
    assert [len(row["interaction"]["contexts"]) for row in expected] == [2, 2]
    outcome = evaluate(cli, path, "--encoding", "cp949" if "cp949" in path.name else "utf-8")
    assert (outcome.exit_code, outcome.rows) == (0, expected)


def test_a_wrong_encoding_is_named(cli):
    outcome = evaluate(cli, FILES / "korean_excel_cp949.csv")
    assert (outcome.exit_code, "--encoding cp949" in outcome.stderr) == (2, True)


def test_a_bad_row_is_reported_and_the_others_go_on(cli, tmp_path):
    path = tmp_path / "rows.jsonl"
    path.write_text('{"question": "A?"}\n{"question": \n\n{"answer": "x"}\n{"question": "B?"}\n')
    outcome = evaluate(cli, path)
    assert [row["id"] for row in outcome.rows] == ["1", "4"]
    assert outcome.exit_code == 2
    assert f"{path}, line 2: not JSON" in outcome.stderr
    assert f"{path}, line 4: question" in outcome.stderr


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.csv", "sep=;\r\nQUESTION;Answer\r\nWhy?;So, so.\r\n;\r\n", {}),
        ("a.csv", 'question, answer\rWhy?, "So, so."\r', {}),
        ("a.csv", 'question,answer\n\n\ufeffquestion,answer\nWhy?,"So, so.",,\n', {}),
        ("a.csv", "question|answer|contexts\nWhy?|So, so.|N/A\n", {}),
        ("a.txt", "question\tanswer\r\nWhy?\tSo, so.".encode("utf-16"), {"encoding": "utf-16"}),
        ("a.TSV", "질문\t답변\nWhy?\tSo, so.", {"mapping": ["question=질문", "answer=답변"]}),
        ("a.json", '{"question": "Why?", "answer": "So, so.", "user": NaN}', {}),
        ("a.json", '{"data": [{"Query": "Why?", "response": "So, so."}], "version": 2}', {}),
        ("a.jsonl", '\ufeff[\n{"userInput": "Why?", "actualOutput": "So, so."}\n]', {}),
        ("a.jsonl.gz", gzip.compress(b'\r\n{"question": "Why?", "answer": "So, so."}\r\n'), {}),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_forms_of_one_row(read, name, content, options):
    assert read(name, content, **options) == ([Interaction(question="Why?", answer="So, so.")], [])


@pytest.mark.parametrize(
    ("name", "content", "fault"),
    [
        ("a.csv", "question,answer\nWhy?,So, so.\nOk?,\n", "line 2: 3 cells under 2 columns"),
        ("a.csv", 'question,answer\n"Why" not?,x\nOk?,\n', "line 2: a quotation mark"),
        ("a.csv", 'question,contexts\nWhy?,"[""cut"\nOk?,\n', "line 2: contexts: begins like"),
        ("a.csv", "question,time\nWhy?,01/02/2027\nOk?,\n", "line 2: time: 01/02/2027 could be"),
        ("a.csv", "question,time\nWhy?,09:30\nOk?,\n", "line 2: time: is not a date"),
        ("a.csv", "question,time\nWhy?,2 Jan 2027 9:30 CST\nOk?,\n", "line 2: time: is not a"),
        ("a.csv", "question;latency_seconds\nWhy?;1,234\nOk?;", "line 2: latency_seconds: the"),
        ("a.csv", "question;input_tokens\nWhy?;1.000\nOk?;", "line 2: input_tokens: the point"),
        ("a.jsonl", '{"question": "\\ud83d"}\n{"question": "Ok?"}', "line 1: it holds half"),
        ("a.jsonl", '{"question": "a", "time": 1e999}\n{"question": "Ok?"}', "line 1: time"),
        ("a.jsonl", '"Why?"\n{"question": "Ok?"}', "line 1: a row must be"),
        ("a.jsonl", '{"question": "Ok?"}\n' + "[" * 5000, "line 2: the JSON is nested"),
        ("a.json", '[{"question": "Ok?"}, {"question": "\\ud83d"}]', "row 2: it holds half"),
        ("a.json", '[{"question": "Ok?"}, 7]', "row 2: a row must be"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_row_has_its_place_and_cause(read, name, content, fault):
    records, (reported,) = read(name, content)
    assert [each.question for each in records] == ["Ok?"]
    assert reported.startswith(fault)


def test_a_row_without_a_question_column_is_told_of_map(read):
    _, (misnamed, empty) = read("a.jsonl", '{"prompt": "Why?"}\n{"question": null, "answer": "So"}')
    assert "--map question=COLUMN" in misnamed
    assert "--map" not in empty


@pytest.mark.parametrize(
    ("name", "content", "options", "fault"),
    [
        ("a.csv", "prompt,reply\nWhy?,So.", {}, "--map question=COLUMN"),
        ("a.csv", "question,Question\nWhy?,How?", {}, "line 1: two columns"),
        ("a.csv", "question\nWhy?", {"mapping": ["answer=reply"]}, "the column `reply`"),
        ("a.csv", "question\nWhy?", {"mapping": ["anwser=question"]}, "`anwser` is none of"),
        ("a.csv", "question\nWhy?", {"encoding": "hex"}, "unknown encoding"),
        ("a.json", '[{"question": "a"},\n{"question": "b"}', {}, "line 2: .*cut short"),
        ("a.json", '[{"question": "a"},\n\n{"question" "b"}]', {}, "line 3: not JSON"),
        ("a.json", '[{"question": "a"}]\n[{"question": "b"}]', {}, "line 2: .*more after"),
        ("a.json", '{"question": ["a", "b"], "answer": ["c"]}', {}, "answer has 1"),
        ("a.xlsx", "PK", {}, "save it as"),
        ("a.parquet", "question", {}, "as Parquet"),
        ("a.csv.gz", "question", {}, "cannot read"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused(read, name, content, options, fault):
    with pytest.raises(BadInput, match=fault):
        read(name, content, **options)


@pytest.mark.parametrize(
    "spelling",
    [
        *("2027-01-22T09:30:00Z", "2027-01-22 18:30+09:00", "2027/1/22 9:30", "22.01.2027 09:30"),
        *("1/22/2027 9:30 AM", "Fri, 22 Jan 2027 09:30:00 GMT", "2027년 1월 22일 오전 9:30"),
        *("2027. 1. 22. 오후 6:30:00 KST", "46409.3958333333", 1800610200, "1800610200000"),
        *(20270122093000, "20270122093000", "20270122T093000"),
    ],
)
def test_spellings_of_a_time(spelling):
    time = to_record({"question": "Why?", "time": spelling}, Interaction).time
    assert time == datetime(2027, 1, 22, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("cell", "texts"),
    [
        ("[1] Refunds take a week. [2] Or two.", None),
        ("[공지] 환불은 7일 걸립니다.", None),
        ("(a) first, (b) second", None),
        ('{"status": "shipped", "days": 2}', None),
        ('["a\nb", "c"]', ["a\nb", "c"]),
        ("[np.str_('a'), np.str_('b')]", ["a", "b"]),
        ("[Document(metadata={'day': date(2027, 1, 2)}, page_content='a')]", ["a"]),
        ("[{'content': 'a', 'score': nan}\n {'text': 'b', 'score': np.float32(0.5)}]", ["a", "b"]),
        ("{'text': array(['a', 'b'], dtype=object), 'score': array([1., 0.])}", ["a", "b"]),
    ],
)
def test_a_cell_of_contexts_is_a_list_or_else_one_text(cell, texts):
    contexts = to_record({"question": "Why?", "contexts": cell}, Interaction).contexts
    assert [each.text for each in contexts] == (texts or [cell])


@pytest.mark.parametrize("count", ["1812", "1,812", "1.812", "1\xa0812", "1812.0", "1812,0"])
def test_spellings_of_a_count_and_a_choice(count):
    fields = {"question": "Why?", "input_tokens": count, "contexts": [{"kind": " Tool"}]}
    interaction = to_record(fields, Interaction)
    assert (interaction.input_tokens, interaction.contexts[0].kind) == (1812, "tool")


def test_rows_are_printed_in_utf_8_whatever_the_locale(cli, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = ["evaluate", FILES / "clean.jsonl", "--tier", "screen", "--format", "jsonl"]
    printed = subprocess.check_output([sys.executable, "-m", "ragmeter", *command])
    assert printed.decode() == cli(*command).stdout


def test_a_cell_is_never_run(tmp_path):
    made = tmp_path / "made"
    to_record({"question": "Why?", "contexts": f"['a', open('{made}', 'w')]"}, Interaction)
    assert not made.exists()


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv"])
def test_a_large_file_streams(tmp_path, suffix):
    row, count = {"question": "Why? " * 2000}, 2000
    path = tmp_path / f"large.{suffix}"
    path.write_text(
        {
            "jsonl": (json.dumps(row) + "\n") * count,
            "json": json.dumps([row] * count),
            "csv": "question\n" + (row["question"] + "\n") * count,
        }[suffix]
    )
    tracemalloc.start()
    try:
        assert sum(each.fields == row for each in read_rows(path)) == count
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 5
    finally:
        tracemalloc.stop()
