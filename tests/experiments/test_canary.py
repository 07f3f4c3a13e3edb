import shutil

import pytest
from prometheus_client import CollectorRegistry

from ragmeter.experiments.extras import Extras
from ragmeter.models.evaluation import Tier
from ragmeter.models.sample import Sample
from ragmeter.settings.experiments import ChecksSettings
from ragmeter.store.database import open_database
from ragmeter.store.releases import create_release
from ragmeter.store.samples import insert_samples
from ragmeter_monitor.canary import Canary
from tests.experiments.library import CHUNKS, FACTS, samples, saved
from tests.experiments.scripts import evaluation_of
from tests.support import running, scrape, total, wait_for


def release(settings):
    rows = samples()[:3] + samples(split="test")[3:]
    database = open_database(settings)
    with database.write() as connection:
        create_release(connection, [Sample(**row) for row in rows], "v1", None)
    return database


def test_a_broken_reindex_shows_in_the_canary(cli, settings, tmp_path):
    canary, registry = Canary(settings, release(settings)), CollectorRegistry()
    registry.register(canary)

    def value(name, **labels):
        return registry.get_sample_value(f"ragmeter_canary_{name}", {"dataset": "v1", **labels})

    assert (canary.replay(), value("up")) == (False, None)

    cli("index", saved(tmp_path / "corpus.jsonl", CHUNKS))
    assert (canary.replay(), value("up"), value("samples", question_type="all")) == (True, 1, 3)
    assert value("ndcg_ratio", question_type="conditional") == 1

    garbled = [
        each | {"text": "Loading…"} if each["id"] == "shipping-1" else each for each in CHUNKS
    ]
    cli("index", saved(tmp_path / "corpus.jsonl", garbled))
    canary.replay()
    assert value("ndcg_ratio", question_type="conditional") == 0
    assert value("recall_ratio", question_type="single_hop_fact") == 1

    for folder in filter(lambda path: path.is_dir(), settings.home.iterdir()):
        shutil.rmtree(folder)
    assert (canary.replay(), value("up"), value("ndcg_ratio", question_type="all")) == (
        False,
        0,
        None,
    )


def test_the_monitor_exports_it_with_no_traffic(cli, kafka, tmp_path):
    release(kafka)
    cli("index", saved(tmp_path / "corpus.jsonl", CHUNKS))
    with running(kafka, "monitor"):
        wait_for(lambda: total(scrape(kafka, "monitor"), "ragmeter_canary_up"))
        assert (
            total(scrape(kafka, "monitor"), "ragmeter_canary_mrr_ratio", question_type="all") == 1
        )


@pytest.mark.parametrize(
    ("sample", "asked", "matches"),
    [
        ({}, {"question": "how long does a  REFUND take"}, True),
        ({}, {"question": "How long does a refund not take?"}, False),
        ({"tenant": "acme"}, {"tenant": "acme"}, True),
        ({"tenant": "acme"}, {"tenant": "other"}, False),
        ({"app": "billing"}, {}, False),
        ({}, {"history": [{"role": "user", "content": "For gift cards:"}]}, False),
        ({"review_status": "candidate"}, {}, False),
        ({"split": "Test"}, {}, False),
    ],
)
def test_a_live_question_is_scored_against_its_approved_sample(
    settings, models, sample, asked, matches
):
    with open_database(settings).write() as connection:
        insert_samples(connection, [Sample(**samples(**sample)[0])])
    _, question, fact = FACTS[0]
    evaluation = evaluation_of(**{"question": question, "answer": fact, "contexts": [fact]} | asked)
    Extras(settings, models).apply([evaluation], Tier.FULL)
    assert evaluation.matched_sample == ("refunds" if matches else None)
    assert (evaluation.scores.get("answer_correctness", 0) > 0.9) == matches


def test_a_database_that_a_newer_version_has_migrated_does_not_stop_the_scoring(settings, models):
    with open_database(settings).write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    settings.checks = ChecksSettings(phrases={"polite": {"required": ["please"]}})
    evaluation = evaluation_of(question="Why?", answer="Please wait.")
    Extras(settings, models).apply([evaluation], Tier.FULL)
    assert (evaluation.checks, evaluation.matched_sample) == ({"polite": True}, None)
