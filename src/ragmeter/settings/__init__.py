"""Settings, from `RAGMETER_*` variables and then `ragmeter.toml`."""

import json
import os
import tomllib
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path, user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from ragmeter.errors import BadInput
from ragmeter.models.base import describe
from ragmeter.settings.drift import DriftSettings
from ragmeter.settings.experiments import (
    CanarySettings,
    ChecksSettings,
    JudgeSettings,
    LlmSettings,
    RunSettings,
    WebAddress,
)
from ragmeter.settings.faithfulness import FaithfulnessSettings
from ragmeter.settings.golden import DatasetSettings, SamplerSettings
from ragmeter.settings.models import ModelSettings
from ragmeter.settings.names import check_table, check_variables
from ragmeter.settings.privacy import OtlpSettings, PrivacySettings
from ragmeter.settings.retention import RetentionSettings
from ragmeter.settings.retrieval import CorpusSettings
from ragmeter.settings.scoring import ScoringSettings
from ragmeter.settings.services import AccessSettings, EvaluatorSettings, KafkaSettings, Ports

CONFIG_VARIABLE = "RAGMETER_CONFIG"
LOOPBACK = "127.0.0.1"


def cache_folder() -> Path:
    """Where downloads and what is compiled from them are kept."""
    return user_cache_path("ragmeter")


class Settings(BaseSettings):
    """Top-level settings. An argument wins over its variable; `load_settings` adds the file."""

    model_config = SettingsConfigDict(
        env_prefix="RAGMETER_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        use_attribute_docstrings=True,
    )

    home: Path = Field(default_factory=lambda: user_data_path("ragmeter"))
    """The folder for all state. Default: `ragmeter` in the user's data folder."""
    host: str = LOOPBACK
    """The address that the services listen on."""
    database: SecretStr | None = None
    """A PostgreSQL URL. Unset, state goes into SQLite under `home`."""
    url: WebAddress | None = None
    """The logger's URL, for `ragmeter send` and the SDK. Default: the local logger."""

    ports: Ports = Ports()
    kafka: KafkaSettings = KafkaSettings()
    access: AccessSettings = AccessSettings()
    evaluator: EvaluatorSettings = EvaluatorSettings()
    models: ModelSettings = ModelSettings()
    faithfulness: FaithfulnessSettings = FaithfulnessSettings()
    scoring: ScoringSettings = ScoringSettings()
    corpus: CorpusSettings = CorpusSettings()
    drift: DriftSettings = DriftSettings()
    retention: RetentionSettings = RetentionSettings()
    sampler: SamplerSettings = SamplerSettings()
    dataset: DatasetSettings = DatasetSettings()
    llm: LlmSettings = LlmSettings()
    judge: JudgeSettings = JudgeSettings()
    checks: ChecksSettings = ChecksSettings()
    run: RunSettings = RunSettings()
    canary: CanarySettings = CanarySettings()
    privacy: PrivacySettings = PrivacySettings()
    otlp: OtlpSettings = OtlpSettings()

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    def make_home(self) -> Path:
        """The home folder, created so that only its owner can read users' text in it."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.home

    @property
    def sqlite_file(self) -> Path:
        return self.home / "ragmeter.db"

    @property
    def has_database(self) -> bool:
        """Whether there is any state to read, so that a file command need not create it."""
        return self.database is not None or self.sqlite_file.exists()

    @property
    def kafka_address(self) -> str:
        return self.kafka.address or f"{LOOPBACK}:{self.ports.kafka}"

    @property
    def evaluator_address(self) -> str:
        return self.evaluator.address or self.own_address(self.ports.evaluator)

    @property
    def logger_url(self) -> str:
        return self.url or self.own_url(self.ports.logger)

    @property
    def console_url(self) -> str:
        return (self.access.console_url or self.own_url(self.ports.console)).rstrip("/")

    def own_address(self, port: int) -> str:
        """How a client on this machine reaches a service's port."""
        host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(self.host, self.host)
        return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"

    def own_url(self, port: int) -> str:
        scheme = "https" if self.access.certificate_file else "http"
        return f"{scheme}://{self.own_address(port)}"


def settings_file() -> Path | None:
    """The file that `RAGMETER_CONFIG` names, or else `ragmeter.toml` if it is here."""
    named = os.environ.get(CONFIG_VARIABLE)
    path = Path(named or "ragmeter.toml")
    return path if named or path.exists() else None


def load_settings() -> Settings:
    check_variables(Settings, os.environ)
    path = settings_file()
    try:
        values = tomllib.loads(path.read_text("utf-8-sig")) if path else {}
        check_table(Settings, values, str(path))
        return Settings(**_overlaid(values, EnvSettingsSource(Settings)()))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise BadInput(f"cannot read the settings in {path}: {error}") from None
    except ValidationError as error:
        raise BadInput(f"bad setting: {describe(error)}") from None
    except SettingsError as error:
        raise BadInput(
            f"a RAGMETER_* variable for a list or a table is not JSON: {error}"
        ) from None


def _overlaid(table: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    both = [name for name in changes if type(table.get(name)) is type(changes[name]) is dict]
    return table | changes | {name: _overlaid(table[name], changes[name]) for name in both}


def as_environment(settings: Settings) -> dict[str, str]:
    """The variables that give another process these settings, secrets included."""

    def reveal(value: object) -> object:
        return value.get_secret_value() if isinstance(value, SecretStr) else str(value)

    variables = {CONFIG_VARIABLE: os.devnull}
    for name, value in settings.model_dump(exclude_none=True, exclude_defaults=True).items():
        text = json.dumps(value, default=reveal)
        variables[f"RAGMETER_{name.upper()}"] = (
            text if isinstance(value, dict) else json.loads(text)
        )
    return variables
