import json
import os
from dataclasses import dataclass

import hypothesis
import pytest
from pydantic import SecretStr

from tests.support import export, make_settings, require_program

# The libraries that the tests compare with would report their use.
os.environ |= {
    "RAGAS_DO_NOT_TRACK": "true",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LANGSMITH_TRACING": "false",
}

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"a skip fails in CI: {report.longrepr}"
    return report


@pytest.fixture
def settings(tmp_path, monkeypatch):
    """Settings with their own home, which commands find too. `export` changes them."""
    settings = make_settings(tmp_path / "home")
    export(settings, monkeypatch)
    return settings


@pytest.fixture(scope="session")
def models():
    from ragmeter.inference import shared_models

    return shared_models(make_settings("unused").models)


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """The address of a real Kafka."""
    if address := os.environ.get("RAGMETER_TEST_KAFKA"):
        yield address
        return
    from ragmeter.local.kafka import kafka_program
    from ragmeter.local.supervisor import Supervisor

    require_program("java")
    settings = make_settings(tmp_path_factory.mktemp("broker"))
    with Supervisor(settings.home) as supervisor:
        supervisor.start(kafka_program(settings))
        supervisor.wait_until_healthy()
        yield settings.kafka_address


@pytest.fixture
def kafka(settings, broker, monkeypatch):
    """The test's settings, with topics of their own on a real Kafka."""
    settings.kafka.address = broker
    export(settings, monkeypatch)
    return settings


@pytest.fixture(scope="session")
def postgres():
    from tests.support.postgres import running_postgres

    with running_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, settings, monkeypatch):
    from ragmeter.store.database import open_database

    if request.param == "postgresql":
        settings.database = SecretStr(request.getfixturevalue("postgres").new_database())
        export(settings, monkeypatch)
    database = open_database(settings)
    yield database
    database.close()


@dataclass
class Outcome:
    exit_code: int
    stdout: str
    stderr: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.stdout.split("\n") if line]


@pytest.fixture
def cli(settings, capsys):
    """Runs a command in this process."""
    from ragmeter.cli.app import run

    def call(*arguments):
        capsys.readouterr()
        exit_code = run(list(map(str, arguments)))
        return Outcome(exit_code, *capsys.readouterr())

    return call
