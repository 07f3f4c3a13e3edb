from pathlib import Path

import pytest
from pydantic import BaseModel

from ragmeter.errors import BadInput
from ragmeter.settings import Settings, as_environment, load_settings
from ragmeter.settings.names import check_variables, dotted_names, section_of, variable_name
from ragmeter.settings.reference import reference
from tests.support import clear_variables, export

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(toml="", **variables):
        clear_variables(monkeypatch)
        monkeypatch.chdir(tmp_path)
        (tmp_path / "ragmeter.toml").write_text(toml, "utf-8-sig")
        for name, value in variables.items():
            monkeypatch.setenv(f"RAGMETER_{name}", value)
        return load_settings()

    return load


def test_the_reference_is_current():
    assert (DOCS / "settings.md").read_text() == reference(), (
        "run: python -m ragmeter.settings.reference > docs/settings.md"
    )


def undescribed(model: type[BaseModel]):
    for name, field in model.model_fields.items():
        if section := section_of(field):
            yield from undescribed(section)
        elif not field.description:
            yield name


def test_every_setting_is_described():
    assert list(undescribed(Settings)) == []


def test_a_variable_overrides_one_key_of_a_table(load):
    settings = load("[kafka]\nprefix = 'a.'\npartitions = 2", KAFKA__PARTITIONS="9", HOST="")
    assert (settings.kafka.prefix, settings.kafka.partitions) == ("a.", 9)
    assert settings.host == "127.0.0.1"


def test_an_argument_wins_over_its_variable(load, tmp_path):
    load(HOME="/elsewhere", DATABASE="postgresql://production/ragmeter", KAFKA__PARTITIONS="9")
    settings = Settings(home=tmp_path, database=None)
    assert (settings.home, settings.database, settings.kafka.partitions) == (tmp_path, None, 9)


def test_a_child_process_gets_the_same_settings(load, monkeypatch):
    settings = load("home = '한글'\n[access.reviewers]\nAna = '123'", PRIVACY__ALLOW='["a@b.co"]')
    export(settings, monkeypatch)
    assert load_settings() == settings
    assert "123" in as_environment(settings)["RAGMETER_ACCESS"]


@pytest.mark.parametrize(
    ("toml", "variables", "message"),
    [
        ("[kafka]\nadress = 'x'", {}, "ragmeter.toml: `kafka.adress` .* `kafka.address`"),
        ("[kafak]\naddress = 'x'", {}, "`kafak` .* `kafka`"),
        ("send_token = 'hunter2'", {}, "`send_token` .* `access.send_token`"),
        ("[ports]\nhost = 'x'", {}, "`ports.host` .* `host`"),
        ("[checks.phrases.a]\nforbiden = ['x']", {}, "checks.phrases.a.forbiden"),
        ("[kafka\n", {}, "ragmeter.toml.*line 1"),
        ("", {"HOEM": "/x"}, "RAGMETER_HOEM .* RAGMETER_HOME"),
        ("", {"KAFKA_ADDRESS": "x"}, "RAGMETER_KAFKA_ADDRESS .* RAGMETER_KAFKA__ADDRESS"),
        ("", {"KAFKA__PASWORD": "hunter2"}, "RAGMETER_KAFKA__PASSWORD"),
        ("", {"PRIVCY__KEY": "hunter2"}, "RAGMETER_PRIVACY__KEY"),
        ("", {"SEND_TOKEN": "hunter2"}, "RAGMETER_ACCESS__SEND_TOKEN"),
        ("", {"DATABASE_URL": "hunter2"}, "RAGMETER_DATABASE\\?"),
        ("", {"NOTHING__LIKE_IT": "x"}, "RAGMETER_NOTHING__LIKE_IT is no setting"),
        ("", {"KAFKA__PARTITIONS": "many"}, "kafka.partitions: .* integer"),
        ("", {"PORTS__CONSOLE": "74000"}, "ports.console: .* 65535"),
        ("", {"KAFKA__ADDRESS": "SASL_SSL://hunter2:9092"}, "kafka.address: .* host:port"),
        ("", {"KAFKA__ADDRESS": "a:9092, b:"}, "kafka.address: .* host:port"),
        ("", {"PRIVACY__KEY": "hunter2"}, "privacy.key: .* 16"),
        ("", {"PRIVACY__ALLOW": "a@b.co"}, "privacy"),
        ("", {"CONFIG": "absent.toml"}, "absent.toml"),
    ],
)
def test_a_wrong_setting_is_named_and_its_value_is_not(load, toml, variables, message):
    with pytest.raises(BadInput, match=message) as failure:
        load(toml, **variables)
    assert "hunter2" not in str(failure.value)


def test_variables_of_the_sdk_and_of_kubernetes_pass_and_a_strange_one_is_noted(load, caplog):
    check_variables(Settings, {variable_name(name): "x" for name in dotted_names(Settings)})
    settings = load(
        APP="helpdesk",
        RELEASE="v1",
        RUN__HEADERS__AUTHORIZATION="Bearer x",
        EVALUATOR_SERVICE_HOST="10.0.0.1",
        EVALUATOR_SERVICE_PORT_GRPC="7420",
        EVALUATOR_PORT="tcp://10.0.0.1:7420",
        EVALUATOR_PORT_7420_TCP_ADDR="10.0.0.1",
        PORT="tcp://10.0.0.1:7400",
        IMAGE_TAG="latest",
    )
    assert list(settings.run.headers) == ["authorization"]
    assert caplog.messages == ["RAGMETER_IMAGE_TAG is no setting, and is ignored"]
