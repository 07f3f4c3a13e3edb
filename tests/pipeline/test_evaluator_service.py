"""The evaluator's server and worker, on real Kafka and with the real models."""

import pytest

from ragmeter.errors import BadInput
from ragmeter.evaluator import open_evaluator
from ragmeter.models.evaluation import Tier
from ragmeter.models.interaction import Interaction
from ragmeter.scoring.tiers import is_drawn
from ragmeter.serving.evaluator_client import EvaluatorClient
from ragmeter.streams.topics import EVALUATIONS, INTERACTIONS
from tests.support import export, make_settings, publish, read_topic, running, wait_for
from tests.support.traffic import interaction


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    settings = make_settings(tmp_path_factory.mktemp("evaluator"))
    with running(settings, "evaluator"):
        yield settings


@pytest.fixture
def worker_settings(kafka, server, monkeypatch):
    kafka.evaluator.address = server.evaluator_address
    export(kafka, monkeypatch)
    return kafka


def evaluations(settings, count):
    wait_for(lambda: len(read_topic(settings, EVALUATIONS)) >= count)
    return read_topic(settings, EVALUATIONS)


@pytest.mark.parametrize("tier", Tier)
def test_the_service_and_the_file_commands_agree(server, tier):
    rows = [Interaction(**interaction(n, faithful=n > 0)) for n in range(3)]
    with EvaluatorClient(server) as remote, open_evaluator(server) as local:
        served = remote.evaluate(rows, tier)
        assert served == local.evaluate(rows, tier)
    assert [each.faithful for each in served] == [False, True, True]


def test_a_bad_request_is_refused_with_its_cause(server):
    with EvaluatorClient(server) as remote:
        with pytest.raises(BadInput, match="question"):
            remote.evaluate([Interaction.model_construct(question=" ")])
        with pytest.raises(BadInput, match="unknown metric charm"):
            remote.evaluate([Interaction(question="Why?")], metrics=["charm"])


def test_past_capacity_all_are_screened_and_a_recorded_draw_is_scored_in_full(worker_settings):
    worker_settings.evaluator.max_lag_seconds = 3
    live = [interaction(n, question_type="common" if n % 20 else "rare") for n in range(400)]
    others = [interaction(400, traffic="run"), interaction(401, traffic="backfill")]
    publish(worker_settings, INTERACTIONS, [Interaction(**row) for row in live + others])
    with running(worker_settings, "worker"):
        found = {each.id: each for each in evaluations(worker_settings, 402)}
    assert found.pop("q-400").tier is Tier.SCREEN
    assert found.pop("q-401").tier is Tier.FULL
    assert len(found) == 400
    assert all((each.tier is Tier.FULL) == is_drawn(each) for each in found.values())
    assert {each.tier for each in found.values()} == set(Tier)

    def mean_chance(name):
        chances = [it.inclusion_probability for it in found.values() if it.question_type == name]
        return sum(chances) / len(chances)

    assert mean_chance("rare") > mean_chance("common")


def test_a_dead_letter_is_listed_and_sent_again_once(worker_settings, cli):
    assert cli("dead-letters", "--resend").stderr == "Dead letters sent again: 0.\n"
    publish(worker_settings, INTERACTIONS, [b"\xff\xff"])

    def waiting():
        return cli("dead-letters", "--format", "jsonl").rows

    with running(worker_settings, "worker"):
        (first,) = wait_for(waiting)
        assert first["consumer"] == "worker"
        assert first["reason"] == "the bytes are no Interaction message"
        assert cli("dead-letters", "--resend").stderr == "Dead letters sent again: 1.\n"
        (second,) = wait_for(waiting)
    assert (second["partition"], second["offset"]) == (first["partition"], first["offset"] + 1)


def test_dead_letters_says_how_to_start_the_local_broker(cli, monkeypatch):
    monkeypatch.delenv("RAGMETER_KAFKA__ADDRESS", raising=False)
    refused = cli("dead-letters")
    assert (refused.exit_code, "`ragmeter up` starts it" in refused.stderr) == (1, True)
