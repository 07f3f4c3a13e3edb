import json
from types import SimpleNamespace

import numpy as np
import pytest
from pydantic import BaseModel

from ragmeter.errors import BadInput
from ragmeter.experiments.extras import Extras
from ragmeter.llm.client import BadReply, LlmClient
from ragmeter.models.evaluation import Status, Tier
from ragmeter.settings.experiments import ChecksSettings, JudgeSettings, LlmSettings
from tests.experiments.scripts import completion, evaluation_of

VECTORS = {"When?": [1, 0], "same": [1, 0], "near": [0.6, 0.8], "far": [0, 1]}
MODELS = SimpleNamespace(
    embedding=SimpleNamespace(embed=lambda texts: np.array([VECTORS[text] for text in texts]))
)
ROW = {
    "question": "When?",
    "answer": "a;b;x;y",
    "reference_answer": "a;b;c;tool",
    "contexts": ["noise", "a b", {"text": "tool", "kind": "tool"}, "noise", "c"],
}


def scripted(body):
    """A judge whose claims lie between semicolons, and are supported if a context has them."""
    shape = body["response_format"]["json_schema"]["schema"]["title"]
    given = json.loads(body["messages"][1]["content"])

    def finding(verdict):
        return {"reason": "", "verdict": verdict}

    if shape == "Claims":
        return completion({"claims": given["answer"].replace("I don't know", "").split(";")})
    if shape == "Findings":
        known = " ".join(given["contexts"]).split()
        return completion({"findings": [finding(claim in known) for claim in given["claims"]]})
    if shape == "Finding":
        return completion(finding(given["context"] != "noise"))
    if shape == "Questions":
        evasive = given["answer"] == "I don't know"
        return completion({"questions": ["same", "near", "far"], "noncommittal": evasive})
    return completion(
        {"reason": "", "score": 1 if "polite" in body["messages"][0]["content"] else 2}
    )


@pytest.fixture
def server(serve, settings):
    server = serve(scripted)
    settings.llm = LlmSettings(url=server.url, model="scripted", retries=0)
    settings.judge = JudgeSettings(enabled=True)
    return server


def judge(settings, *rows, tier=Tier.FULL):
    evaluations = [evaluation_of(**row) for row in rows]
    Extras(settings, MODELS).apply(evaluations, tier)
    return evaluations


def test_the_four_formulas(settings, server):
    (judged,) = judge(settings, ROW)
    assert judged.judge_scores == pytest.approx(
        {
            "faithfulness": 2 / 4,
            "context_recall": 3 / 4,
            "context_precision": (1 / 2 + 2 / 4) / 2,
            "answer_relevance": (1 + 0.6 + 0) / 3,
        }
    )
    assert (judged.judge_status, judged.scores) == (Status.SCORED, {})


def test_what_does_not_apply_has_no_score(settings, server):
    refusal, bare = judge(
        settings,
        {"question": "When?", "answer": "I don't know", "contexts": ["noise"]},
        {"question": "When?", "answer": "a"},
    )
    assert (refusal.judge_status, refusal.judge_scores) == ("no_claims", {"context_precision": 0})
    assert (bare.judge_status, list(bare.judge_scores)) == ("no_context", ["answer_relevance"])


@pytest.mark.parametrize(
    "reply",
    [
        completion({"findings": [{"reason": "", "verdict": True}]}),
        completion('{"findings": [{"rea', "length"),
    ],
    ids=["a verdict short", "cut off"],
)
def test_a_broken_reply_is_an_error_that_is_not_cached(settings, server, reply):
    server.respond = lambda body: reply if '"Findings"' in json.dumps(body) else scripted(body)
    (judged,) = judge(settings, ROW)
    assert (judged.judge_status, judged.status) == (Status.ERROR, Status.SCORED)
    assert judged.judge_error.startswith("faithfulness: ")
    assert set(judged.judge_scores) == {"answer_relevance", "context_precision"}
    server.respond = scripted
    assert judge(settings, ROW)[0].judge_scores["faithfulness"] == 0.5


def test_the_cache_outlives_the_process_and_follows_the_model(settings, server, database):
    first, twin = judge(settings, ROW | {"id": "1"}, ROW | {"id": "2"})
    calls = len(server.bodies)
    assert calls == 2 + 2 + 4 + 1
    assert judge(settings, ROW)[0].judge_scores == first.judge_scores == twin.judge_scores
    assert len(server.bodies) == calls
    settings.llm.model = "another"
    assert judge(settings, ROW)[0].judge_version != first.judge_version
    assert len(server.bodies) == 2 * calls


def test_a_spent_budget_stops_the_calls_and_says_so(settings, server):
    settings.llm.daily_tokens = 100
    (judged,) = judge(settings, ROW)
    assert (server.bodies, judged.judge_status) == ([], Status.ERROR)
    assert "llm.daily_tokens" in judged.judge_error


def test_a_sample_is_drawn_by_id_and_runs_are_judged_whole(settings, server):
    settings.judge.sample_rate = 0.2

    def drawn(tier=Tier.FULL, **fields):
        rows = [ROW | fields | {"id": str(number)} for number in range(300)]
        return [each.id for each in judge(settings, *rows, tier=tier) if each.judge_status]

    assert 40 < len(drawn()) < 80
    assert drawn() == drawn()
    assert (len(drawn(traffic="run")), drawn(Tier.SCREEN)) == (300, [])


def test_rubrics_work_without_the_judges_metrics_and_fail_together(settings, server):
    settings.judge.enabled = False
    criteria = {"tone": {"criterion": "Is polite."}, "steps": {"criterion": "Lists steps."}}
    elsewhere = {"legal": {"criterion": "Cites law.", "apps": ["legal"]}}
    settings.checks = ChecksSettings(rubrics=criteria | elsewhere)
    (judged,) = judge(settings, ROW)
    assert (judged.rubrics, judged.judge_scores) == ({"tone": 1, "steps": 2}, {})

    three = completion({"reason": "", "score": 3})
    server.respond = lambda body: three if "polite" in json.dumps(body) else scripted(body)
    (judged,) = judge(settings, ROW | {"answer": "another"})
    assert (judged.rubrics, judged.judge_status) == ({}, Status.ERROR)


def test_a_judge_without_an_endpoint_is_refused_at_the_start(settings):
    settings.judge.enabled = True
    with pytest.raises(BadInput, match=r"llm\.url"):
        Extras(settings, MODELS)


class Capital(BaseModel):
    city: str


def test_the_protocol_against_a_real_server(settings, tmp_path):
    """The model is too small to judge well. It shows that a real server takes the requests."""
    from tests.experiments.llama import llama_server

    with llama_server(tmp_path) as url:
        settings.llm = LlmSettings(url=url, model="smol", reply_tokens=300, concurrency=1)
        question = "What is the capital of France?"
        assert LlmClient(settings.llm).ask(question, Capital).city == "Paris"
        with pytest.raises(BadReply, match="cut off"):
            LlmClient(settings.llm.model_copy(update={"reply_tokens": 3})).ask(question, Capital)

        settings.judge = JudgeSettings(enabled=True, metrics=["context_precision"])
        fact = "Paris is the capital of France."
        row = {"question": "Capital of France?", "answer": fact, "contexts": [fact]}
        (judged,) = judge(settings, row)
    assert (judged.judge_status, judged.judge_error) == (Status.SCORED, None)
    assert judged.judge_scores["context_precision"] in (0, 1)
