from xml.etree import ElementTree

import pytest

from ragmeter.formats import write_jsonl

TYPES = ["single_hop_fact", "comparison", "conditional"]


def run(samples=90, **fields):
    """The least that a run file can hold."""
    scores = {"recall@10": 1.0, "ndcg@10": 1.0, "mrr": 1.0, "faithfulness": 1.0}
    return [
        {"id": f"s{n}", "question_type": TYPES[n % 3], "retrieved": ["a"], "scores": dict(scores)}
        | fields
        for n in range(samples)
    ]


def fallen(rows, count=15, **scores):
    for row in [row for row in rows if row["question_type"] == "comparison"][:count]:
        row["scores"] |= scores
    return rows


@pytest.fixture
def compare(cli, tmp_path):
    def call(baseline, candidate, *options):
        write_jsonl(tmp_path / "a.jsonl", baseline)
        write_jsonl(tmp_path / "b.jsonl", candidate)
        return cli("compare", tmp_path / "a.jsonl", tmp_path / "b.jsonl", *options)

    return call


@pytest.fixture
def verdict(compare):
    def call(baseline, candidate, *options):
        result = compare(baseline, candidate, "--format", "jsonl", *options)
        last = result.rows[-1]
        assert result.exit_code == (last["result"] != "pass")
        return last | {"rows": result.rows, "text": " ".join(last["findings"])}

    return call


def test_equal_runs_pass_in_any_order_and_a_gain_is_no_regression(verdict):
    assert verdict(run(), run()[::-1])["result"] == "pass"
    assert verdict(fallen(run(), faithfulness=0), run())["result"] == "pass"


def test_a_regression_names_its_type_and_cause(compare):
    result = compare(run(), fallen(run(), faithfulness=0.5))
    assert result.exit_code == 1
    assert "Worse for comparison: faithfulness went from 1.000 to 0.750" in result.stdout
    assert "Cause: hallucination, in 15 of the 15 samples" in result.stdout
    assert "Worse for conditional" not in result.stdout


def test_a_fall_in_one_type_is_not_hidden_by_a_rise_in_another(verdict):
    baseline = run()
    for row in baseline[::3]:
        row["scores"]["faithfulness"] = 0.0
    found = verdict(baseline, fallen(run(), faithfulness=0))
    failed = [row["question_type"] for row in found["rows"] if row.get("adjusted_p", 1) < 0.05]
    assert failed == ["comparison"]


@pytest.mark.parametrize(
    ("scores", "cause"),
    [
        ({"recall@10": 0, "ndcg@10": 0, "faithfulness": 0}, "retrieval_miss"),
        ({"ndcg@10": 0.4, "faithfulness": 0}, "bad_ranking"),
    ],
)
def test_the_cause_is_the_earliest_stage_that_fell(verdict, scores, cause):
    assert verdict(run(), fallen(run(), **scores))["causes"] == {cause: 15}


def test_only_declared_metrics_gate_but_the_others_are_named(verdict, monkeypatch):
    candidate = fallen(run(), 30, **{"ndcg@10": 0})
    found = verdict(run(), candidate)
    assert found["result"] == "pass"
    assert "not gated: ndcg@10 (-0.333)" in found["text"]
    assert verdict(run(), candidate, "--metric", "faithfulness,ndcg@10")["result"] == "regression"
    monkeypatch.setenv("RAGMETER_RUN__GATE_METRICS", '["ndcg@10"]')
    assert verdict(run(), candidate)["result"] == "regression"


def test_runs_without_answers_gate_on_the_deepest_ndcg(verdict):
    rows = run(scores={"ndcg@5": 1.0, "ndcg@10": 1.0})
    assert verdict(rows, rows)["metrics"] == ["ndcg@10"]


def test_more_hard_negatives_on_top_is_worse(verdict):
    clean, confused = (run(scores={"hard_negative_above": share}) for share in (0, 1))
    assert verdict(clean, confused, "--metric", "hard_negative_above")["result"] == "regression"
    assert verdict(confused, clean, "--metric", "hard_negative_above")["result"] == "pass"


def test_failed_calls_have_the_worst_score(verdict):
    candidate = run()
    for row in candidate[:18]:
        row |= {"scores": {}, "status": "error", "error": "HTTP 500"}
    found = verdict(run(), candidate)
    assert (found["result"], found["causes"]) == ("regression", {"failed_call": 18})
    assert (found["rows"][0]["samples"], found["rows"][0]["candidate"]) == (90, 0.8)


@pytest.mark.parametrize(("answerable", "result"), [(True, "regression"), (False, "pass")])
def test_a_system_cannot_pass_by_declining_what_it_could_answer(verdict, answerable, result):
    baseline, candidate = run(), run()
    for before, after in zip(baseline[:40], candidate, strict=False):
        before["answerable"] = after["answerable"] = answerable
        after["status"] = "abstained"
        del after["scores"]["faithfulness"]
    assert verdict(baseline, candidate)["result"] == result


@pytest.mark.parametrize(
    ("baseline", "candidate", "result", "reason"),
    [
        (run(8), run(8), "inconclusive", "Too few samples"),
        (run(21), fallen(run(21), 4, faithfulness=0), "inconclusive", "cannot rule out"),
        (run(), run(80), "inconclusive", "10 of the baseline's 90 samples are missing"),
        (run(), [{"id": "other"}], "inconclusive", "missing"),
        (run(error="down"), run(), "inconclusive", "90 of the baseline's 90 calls failed"),
        (run(), run(scores={}, scoring_error="x"), "inconclusive", "Scoring faithfulness failed"),
        (run(dataset_version="1"), run(dataset_version="2"), "incomparable", "dataset versions"),
        (run(scorer_version="1"), run(scorer_version="2"), "incomparable", "scorer versions"),
    ],
)
def test_what_cannot_be_told_does_not_pass(verdict, baseline, candidate, result, reason):
    found = verdict(baseline, candidate)
    assert found["result"] == result
    assert reason in found["text"]


def test_one_leak_fails_the_gate_and_a_null_is_no_score(verdict):
    candidate = fallen(run(), 1, faithfulness=None)
    assert verdict(run(), candidate)["rows"][0]["samples"] == 89
    candidate[5]["leaks"] = 1
    found = verdict(run(), candidate)
    assert (found["result"], "such as s5" in found["text"]) == ("regression", True)


def test_another_corpus_can_be_compared_and_its_cost_is_shown(verdict):
    slow = run(corpus_version="2", latency_seconds=1.5, input_tokens=900)
    found = verdict(run(corpus_version="1", latency_seconds=1.0, input_tokens=500), slow)
    costs = {row["metric"]: row["difference"] for row in found["rows"] if row["kind"] == "cost"}
    assert (found["result"], costs) == ("pass", {"latency_seconds": 0.5, "input_tokens": 400})


@pytest.mark.parametrize(
    ("candidate", "options", "message"),
    [
        ([], [], "has no rows"),
        ([{"id": "s0", "question": "A golden sample?"}], [], "questions and no scores"),
        (run() + run(1), [], "'s0' appears 2 times"),
        ([{"id": "s0", "scores": {"mrr": "high"}}], [], "scores.mrr"),
        (run(unscored={"question": "q"}), [], "unfinished"),
        (run(), ["--metric", "faithfullness"], "they have recall@10"),
        (run(), ["--report", "out.pdf"], "must end in"),
    ],
)
def test_bad_input_is_named(compare, candidate, options, message):
    result = compare(run(), candidate, *options)
    assert result.exit_code == 2
    assert message in result.stderr


def test_reports_keep_users_text_as_text(compare, tmp_path):
    question = "<script>x</script> | ![a](http://example.org) @all \x1b[2J\n# 환불"
    paths = [tmp_path / f"gate.{suffix}" for suffix in ("md", "html", "xml")]
    candidate = fallen(run(question=question), faithfulness=0)
    baseline = run(question=question)
    for row in baseline[::3]:
        row["question_type"] = '<b>"\x01'
    result = compare(baseline, candidate, *(f"--report={path}" for path in paths))
    markdown, html, junit = (path.read_text() for path in paths)
    assert "\x1b" not in result.stdout + markdown + html
    for page in (markdown, html):
        assert "환불" in page
        assert "Gate failed: regression" in page
        assert "<script" not in page and "<b>" not in page
    assert not any(markup in markdown for markup in ("![", "://", "@all", "\n# 환불", "> |"))
    suite = ElementTree.fromstring(junit)[0]
    failed = [case.get("name") for case in suite if case.find("failure") is not None]
    assert (failed, suite.get("failures"), suite.get("tests")) == (["all", "comparison"], "2", "5")


def test_junit_fails_when_the_gate_cannot_tell(compare, tmp_path):
    compare(run(6), run(6), "--report", tmp_path / "gate.xml")
    assert "Too few" in ElementTree.parse(tmp_path / "gate.xml").find(".//failure").get("message")
