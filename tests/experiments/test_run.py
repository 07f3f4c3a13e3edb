import json
import sys
import threading
import uuid

import pytest

from ragmeter.experiments.rows import RunRow, is_ranking
from ragmeter.experiments.runner import Recorder
from ragmeter.experiments.summary import run_report
from ragmeter.settings.experiments import ChecksSettings, RunSettings
from tests.experiments.library import CHUNKS, FACTS, chunk_for, samples, saved
from tests.experiments.scripts import in_turn
from tests.support import export


def retriever(body):
    return {"contexts": [chunk_for(body["question"])]}


@pytest.fixture
def run(cli, tmp_path):
    def call(rows, *options):
        return cli("run", saved(tmp_path / "golden.jsonl", rows), "--format", "jsonl", *options)

    return call


@pytest.fixture
def function(tmp_path, monkeypatch):
    """Makes a module in the current folder, and returns the name of its function `ask`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(source):
        name = f"app_{uuid.uuid4().hex}"
        (tmp_path / f"{name}.py").write_text(source)
        return f"{name}:ask"

    return write


def test_an_endpoint_gets_the_circumstances_and_the_mark_but_no_labels(run, serve):
    server = serve(retriever)
    history = [{"role": "user", "content": "Hello"}]
    rows = samples(tenant="acme", scope={"project": "p-3"}, history=history)[:1]
    result = run(rows, "--url", server.url.replace("//", "//me:secret@") + "/ask?key=secret")
    assert server.bodies == [
        {"question": FACTS[0][1], "tenant": "acme", "scope": {"project": "p-3"}, "history": history}
    ]
    assert server.headers[0]["X-Ragmeter-Traffic"] == "run"
    (row,) = result.rows
    assert (row["retrieved"], row["scores"]["ndcg@10"]) == (["refunds-1"], 1)
    assert row["system"] == f"{server.url}/ask"
    assert row["dataset_version"] and row["latency_seconds"] > 0


def test_the_request_and_the_reply_can_have_any_shape(run, serve, settings, monkeypatch):
    def respond(body):
        chunk = chunk_for(body["messages"][-1]["content"])
        return {"data": [{"hits": [{"meta": {"key": chunk["id"]}}]}], "usage": {"in": 70}}

    server = serve(respond)
    settings.run = RunSettings(
        url=server.url,
        headers={"Authorization": "Bearer k"},
        request={"messages": "{messages}", "note": "in {scope.project}", "org": "{tenant}", "k": 3},
        reply={"contexts": "data.0.hits", "context_id": "meta.key", "input_tokens": "usage.in"},
    )
    export(settings, monkeypatch)
    (row,) = run(samples(scope={"project": '"{id}'})[:1]).rows
    assert (row["scores"]["mrr"], row["input_tokens"]) == (1, 70)
    assert server.headers[0]["Authorization"] == "Bearer k"
    del server.bodies[0]["messages"]
    assert server.bodies[0] == {"note": 'in "{id}', "k": 3}


def test_another_chunking_of_the_same_text_scores_alike(run, serve):
    def rechunked(body):
        return [
            {"id": "part-9", "text": f"Help centre. {chunk_for(body['question'])['text']} More."}
        ]

    rows = run(samples(), "--url", serve(rechunked).url).rows
    assert [row["scores"]["ndcg@10"] for row in rows] == [1] * 4


def test_calls_overlap_and_rows_keep_the_datasets_order(run, serve):
    together = threading.Barrier(4, timeout=20)
    server = serve(lambda body: (together.wait(), retriever(body))[1])
    rows = run(samples(), "--url", server.url).rows
    assert [(row["id"], row["scores"]["mrr"]) for row in rows] == [(f[0], 1) for f in FACTS]


@pytest.mark.parametrize(
    ("response", "error"),
    [
        ((500, {}), "HTTP 500"),
        (b"<html>", "not JSON"),
        ({"text": "Five days."}, "neither 'answer' nor 'contexts'"),
        ({"answer": {"text": "Five days."}}, "answer: Input should be a valid string"),
        ({"contexts": [{"body": "x"}]}, "neither an id nor a text"),
    ],
)
def test_a_failed_call_stays_in_the_run_and_counts_against_it(
    cli, serve, tmp_path, response, error
):
    server = serve(lambda body: response if body["question"] == FACTS[0][1] else retriever(body))
    output = tmp_path / "run.jsonl"
    result = cli("run", saved(tmp_path / "g.jsonl", samples()), "--url", server.url, "-o", output)
    first = json.loads(output.read_text().splitlines()[0])
    assert (result.exit_code, first["status"], first["scores"]["recall@10"]) == (0, "error", 0)
    assert error in first["error"] and error in result.stdout
    assert "0.750" in next(line for line in result.stdout.splitlines() if "recall@10" in line)


def test_a_rate_limit_is_waited_out_and_a_dead_system_exits_1(run, serve):
    limited = serve(in_turn((429, {}), {"contexts": CHUNKS}))
    assert run(samples()[:1], "--url", limited.url).rows[0]["scores"]["mrr"] == 1
    result = run(samples(), "--url", serve(lambda _: (503, {})).url)
    assert (result.exit_code, len(result.rows)) == (1, 4)


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_function_gets_what_it_asks_for_as_run_traffic(run, function, kind):
    name = function(
        "from ragmeter.sdk.traffic import is_run\n"
        f"{kind} ask(question, tenant):\n"
        "    print('noise')\n"
        "    return [{'id': f'{tenant} {is_run(None)}'}]"
    )
    result = run(samples(tenant="acme", scope={"a": "b"}), "--call", name)
    assert [row["retrieved"] for row in result.rows] == [["acme True"]] * 4
    assert "4 samples have a scope" in result.stderr


def test_a_function_that_raises_or_hangs_has_failed(run, function, monkeypatch):
    monkeypatch.setenv("RAGMETER_RUN__TIMEOUT_SECONDS", "1")
    name = function(
        "import time\n"
        "def ask(question):\n"
        "    if 'refund' in question: raise KeyError('kim@example.org')\n"
        "    if 'shipping' in question: time.sleep(30)\n"
        "    if 'password' in question: return {'answer': '\\ud800'}\n"
        "    return []"
    )
    errors = [row.get("error") for row in run(samples(), "--call", name).rows]
    assert errors[0].startswith("KeyError: '[EMAIL_")
    assert "not valid" in errors[2]
    assert (errors[1], errors[3]) == ("no reply in time", None)


def test_an_interrupted_run_resumes_and_leaves_the_old_output_alone(run, serve, tmp_path):
    server, output = serve(retriever), saved(tmp_path / "run.jsonl", [{"id": "old"}])
    options = ["--url", server.url, "-o", output]
    made, record = [], Recorder.row

    def interrupted(recorder, attempt):
        if len(made) == 2:
            raise KeyboardInterrupt
        made.append(attempt.sample.question)
        return record(recorder, attempt)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Recorder, "row", interrupted)
        assert "Add --resume" in run(samples(), *options).stderr
    assert output.read_text() == '{"id":"old"}\n'
    journal = tmp_path / "run.unfinished.jsonl"
    journal.write_text(journal.read_text() + '{"id": "half a li')

    changed = run(samples(persona="new"), *options, "--resume")
    assert (changed.exit_code, "dataset version was" in changed.stderr) == (2, True)
    resumed = run(samples(), *options, "--resume")
    assert [row["id"] for row in resumed.rows] == [fact[0] for fact in FACTS]
    assert [sum(body["question"] == each for body in server.bodies) for each in made] == [1, 1]
    assert (len(output.read_text().splitlines()), journal.exists()) == (4, False)


def test_the_test_split_is_used_only_by_name_and_each_use_is_shown(run, serve, database):
    url = ["--url", serve(retriever).url]
    rows = samples()[:2] + samples(split="Test")[2:]
    usual = run(rows, *url)
    assert [row["id"] for row in usual.rows] == ["refunds", "shipping"]
    assert "2 samples of the test split are left out" in usual.stderr
    assert run(rows[:3], *url, "--split", "test").rows[0]["test_split_uses"] == 1
    grown = run(rows, *url, "--split", "test")
    assert [row["test_split_uses"] for row in grown.rows] == [2, 2]
    assert "use 2 of the test split" in grown.stderr and "used on " in grown.stderr


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (samples(), [], "nothing to ask"),
        (samples(split="test"), [], "only with --split test"),
        (samples(), ["--split", "dev"], "The splits are: validation"),
        (samples(id="same"), [], "same"),
        (samples(question=" "), [], "question"),
        (samples(), ["--resume"], "needs the --output"),
        (samples(), ["--url", "localhost:80"], "must look like"),
        (samples(), ["--call", "no.such:thing"], "cannot import"),
        (samples(), ["--call", "json:loads", "--search", "dense"], "only one of"),
        (samples(), ["--metrics", "truth"], "truth"),
    ],
)
def test_bad_input_is_named(run, rows, options, message):
    result = run(rows, *options)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_qdrant_alone_for_a_golden_file_and_a_beir_folder(cli, run, tmp_path):
    folder = tmp_path / "beir"
    saved(folder / "corpus.jsonl", [{"_id": each["id"], "text": each["text"]} for each in CHUNKS])
    saved(folder / "queries.jsonl", [{"_id": name, "text": asked} for name, asked, _ in FACTS])
    (folder / "qrels").mkdir()
    qrels = "".join(f"{name}\t{name}-1\t1\n" for name, *_ in FACTS)
    (folder / "qrels/test.tsv").write_text(f"query-id\tcorpus-id\tscore\n{qrels}")
    assert cli("index", folder).exit_code == 0
    for result in (run(samples()), cli("run", folder, "--format", "jsonl", "--search", "dense")):
        assert [row["scores"]["ndcg@10"] for row in result.rows] == [1] * 4
        assert all(row["corpus_version"] and "answer" not in row for row in result.rows)
    row = run(samples()[:1], "--metrics", "context_precision").rows[0]
    assert (row["scores"]["context_precision"], "status" in row) == (1, False)


def test_answers_are_scored_by_stage(run, serve, settings, monkeypatch, tmp_path):
    settings.checks = ChecksSettings(phrases={"quiet": {"forbidden": ["dollars"]}})
    export(settings, monkeypatch)

    def respond(body):
        chunk = chunk_for(body["question"])
        if chunk is None:
            return {"answer": "I don't know. Please contact support.", "contexts": []}
        return {"answer": chunk["text"].replace("12", "99"), "contexts": [chunk]}

    unknown = {"id": "moon", "question": "Do you ship to kim@example.org?", "answerable": False}
    report = tmp_path / "run.md"
    result = run([*samples()[:2], unknown], "--url", serve(respond).url, "--report", report)
    right, wrong, declined = (row["scores"] for row in result.rows)
    for metric in ("faithfulness", "answer_correctness", "check:quiet"):
        assert right[metric] > 0.9 > wrong[metric], metric
    assert {"context_precision", "context_recall", "context_use", "answer_relevance"} <= set(right)
    assert (right["answered"], declined["declined_unanswerable"]) == (1, 1)
    assert "faithfulness" not in declined and "kim@" not in result.stdout
    assert all(row["scorer_version"] and "unscored" not in row for row in result.rows)
    headings = [line for line in report.read_text().splitlines() if line.startswith("## ")]
    assert {"## Retrieval", "## Use of evidence", "## Answer, by group"} <= set(headings)


def test_named_metrics_are_all_that_is_scored_and_the_run_says_so(
    run, serve, settings, monkeypatch
):
    settings.checks = ChecksSettings(phrases={"quiet": {"forbidden": ["dollars"]}})
    export(settings, monkeypatch)
    server = serve(lambda _: {"answer": CHUNKS[0]["text"], "contexts": CHUNKS[:1]})
    result = run(samples()[:1], "--url", server.url, "--metrics", "faithfulness")
    scores = result.rows[0]["scores"]
    assert {name for name in scores if not is_ranking(name)} == {"faithfulness", "answered"}
    assert "leaves out the checks" in result.stderr


@pytest.mark.parametrize("reply", [{}, {"answer": "Five days."}], ids=["retriever", "answers"])
def test_another_tenants_chunk_is_a_leak(cli, run, serve, tmp_path, reply):
    owned = [chunk | {"tenant": "acme"} for chunk in CHUNKS[:1]] + [CHUNKS[1] | {"tenant": "other"}]
    cli("index", saved(tmp_path / "corpus.jsonl", owned))
    server = serve(lambda body: retriever(body) | reply)
    result = run(samples(tenant="acme")[:2], "--url", server.url)
    assert [row.get("leaks") for row in result.rows] == [None, 1]
    assert "Leak: 1 samples" in result.stderr


def test_means_are_weighted_by_traffic_and_count_failures():
    rows = [
        RunRow(id="1", question_type="a", persona="new", scores={"faithfulness": 1}),
        RunRow(id="2", question_type="b", persona="new", scores={"faithfulness": 1}),
        RunRow(id="3", question_type="b", persona="old", error="HTTP 500"),
        RunRow(id="4", question_type="b", persona="old", status="abstained"),
    ]
    report = run_report(rows, {"a": 0.1, "b": 0.4, "c": 0.5})
    (overall,), groups = (table.rows for table in report.tables[:2])
    assert (overall[1], overall[2][:5], overall[3]) == ("3", "0.667", "0.600")
    assert ["persona", "old", "2", "0.000"] in groups
    assert "50% of live traffic" in report.notes[0]
