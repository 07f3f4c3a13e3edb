"""`ragmeter doctor` with no service running. tests/access runs it beside them."""

import socketserver
import threading
from contextlib import closing

import pytest
from sqlalchemy import inspect

from ragmeter.privacy import open_redactor, require_same_key
from ragmeter.settings import load_settings
from ragmeter.store.database import connect, open_database
from ragmeter.store.evaluations import insert_new
from tests.support import free_port
from tests.support.samples import asked, write_rows


@pytest.fixture
def doctor(cli, monkeypatch):
    def run(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"RAGMETER_{name}", str(value))
        outcome = cli("doctor", "--format", "jsonl")
        assert outcome.exit_code == any(row["severity"] == "error" for row in outcome.rows)
        return outcome.rows

    return run


def said(findings, severity, rule=None, id=None):
    return [
        each["message"]
        for each in findings
        if each["severity"] == severity and rule in (None, each["rule"])
        if id in (None, each.get("id"))
    ]


def test_before_any_start_it_says_what_to_do_and_creates_nothing(doctor, cli, settings, models):
    models.load("entailment", "relevance", "embedding")
    findings = doctor()
    assert said(findings, "error") == []
    assert len(said(findings, "ok", "java")) == 1
    assert len(said(findings, "ok", "model")) == 3
    assert "ragmeter up" in said(findings, "warning", "service")[0]
    assert "ragmeter index" in said(findings, "warning", "corpus")[0]
    assert "ragmeter up" in cli("doctor").stdout
    assert not settings.home.exists()


def test_an_empty_postgresql_and_a_cluster_stay_empty(doctor, kafka, postgres):
    findings = doctor(DATABASE=postgres.new_database())
    assert said(findings, "error") == []
    assert "creates the topics" in said(findings, "ok", "kafka")[0]
    assert doctor() == findings
    with closing(connect(load_settings())) as database:
        assert inspect(database.engine).get_table_names() == []


@pytest.mark.parametrize(
    ("variables", "rule", "cause"),
    [
        ({"KAFKA__ADDRESS": "127.0.0.1:{port}"}, "kafka", "does not answer"),
        ({"DATABASE": "postgresql://me@127.0.0.1:{port}/x"}, "database", "connection"),
        ({"DATABASE": "mysql://nothing"}, "database", "postgresql://"),
        ({"EVALUATOR__ADDRESS": "127.0.0.1:{port}"}, "service", "health check"),
        ({"CORPUS__URL": "http://127.0.0.1:{port}"}, "corpus", "Qdrant does not answer"),
        ({"HOME": "{folder}/file/home"}, "home", "not a folder"),
        ({"MODELS__RELEVANCE": "{folder}"}, "model", "has no config.json"),
        ({"MODELS__RELEVANCE": "{folder}/absent"}, "model", "neither a folder"),
        ({"ACCESS__CERTIFICATE_FILE": "{folder}/file"}, "access", "certificate_file"),
        ({"ACCESS__CA_FILE": "{folder}/absent"}, "access", "ca_file"),
        ({"PRIVACY__PATTERNS__BADGE": "(?=x)"}, "privacy_key", "patterns.badge"),
        ({"JUDGE__ENABLED": "true"}, "settings", "llm.url"),
    ],
)
def test_each_fault_is_named_and_the_other_checks_go_on(doctor, tmp_path, variables, rule, cause):
    (tmp_path / "file").write_text("text")
    places = {"port": free_port(), "folder": tmp_path}
    findings = doctor(**{name: value.format(**places) for name, value in variables.items()})
    (message,) = said(findings, "error", rule)
    assert cause in message
    assert len({each["rule"] for each in findings}) > 7


def test_missing_java_is_named(doctor, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("JAVA_HOME", raising=False)
    assert "Java 17" in said(doctor(), "error", "java")[0]


def test_a_model_that_is_not_on_disk_is_not_fetched(doctor):
    findings = doctor(MODELS__ENTAILMENT="nobody/no-model")
    assert "first use downloads" in said(findings, "warning", "model", "entailment")[0]


def test_an_open_address_needs_credentials_and_tls(doctor):
    messages = said(doctor(HOST="0.0.0.0", ACCESS__SEND_TOKEN="x"), "warning", "access")
    named = [message.rpartition("access.")[2] for message in messages]
    assert named == ["evaluator_token", "metrics_token", "reviewers", "certificate_file"]


def test_another_program_on_a_services_port(doctor, settings):
    class Greeter(socketserver.StreamRequestHandler):
        def handle(self):
            if self.rfile.readline():
                self.wfile.write(b"hello\n")

    with socketserver.TCPServer(("127.0.0.1", settings.ports.monitor), Greeter) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            findings = doctor()
        finally:
            server.shutdown()
    assert "another program" in said(findings, "error", "service", "monitor")[0]
    assert "ragmeter serve logger" in said(findings, "error", "service", "logger")[0]


def test_the_key_must_be_the_one_that_the_data_was_redacted_with(doctor, settings):
    require_same_key(settings, open_redactor(settings))
    assert "matches" in said(doctor(), "ok", "privacy_key")[0]
    key = settings.home / "privacy.key"
    key.chmod(0o644)
    assert said(doctor(), "warning", "privacy_key")
    key.unlink()
    assert said(doctor(), "error", "privacy_key")
    assert said(doctor(PRIVACY__KEY="another key, long enough"), "error", "privacy_key")
    assert not key.exists()


def test_a_damaged_database_is_named(doctor, settings):
    settings.make_home()
    settings.sqlite_file.write_text("no database " * 100)
    assert "not a database" in said(doctor(), "error", "database")[0]


def test_the_corpus_is_checked_against_the_settings(doctor, cli, tmp_path):
    corpus = write_rows(tmp_path / "corpus.jsonl", [{"id": "a", "text": "Orders ship daily."}])
    assert cli("index", corpus).exit_code == 0
    assert said(doctor(), "ok", "corpus_embedder")
    assert said(doctor(CORPUS__PASSAGE_PREFIX="passage: "), "error", "corpus_embedder")


def test_the_fields_that_each_app_lacks(doctor, settings):
    whole = {"user": "u", "release": "v1", "latency_seconds": 0}
    traffic = [
        *(asked("Why?", app="whole", interaction=whole) for _ in range(19)),
        asked("Hello", app="whole", interaction=whole | {"contexts": []}),
        asked("Why?", app="bare", interaction={"contexts": ["So."], "answer": ""}),
        asked("Why?", app="bare", user="u", replay={"status": "no_tenant"}),
    ]
    with closing(open_database(settings)) as database, database.write() as connection:
        insert_new(connection, traffic)
    findings = doctor()
    assert said(findings, "warning", "traffic", "whole") == []
    optional = " ".join(said(findings, "ok", "traffic", "whole"))
    assert "20 of 20 lack `tenant`" in optional
    assert "latency_seconds" not in optional
    assert [each.partition(",")[0] for each in said(findings, "warning", "traffic", "bare")] == [
        "1 of 2 lack `answer`",
        "1 of 2 lack `contexts[].id`",
        "1 of 2 lack `contexts[].document_id`",
        "1 of 2 lack `user`",
        "2 of 2 lack `release`",
        "1 of 1 lack `tenant`",
    ]
