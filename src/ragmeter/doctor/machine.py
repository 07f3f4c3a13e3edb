"""What this machine must have: a folder, credentials, the models and the corpus."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from huggingface_hub import try_to_load_from_cache

from ragmeter.doctor.findings import error, ok, warning
from ragmeter.errors import BadInput
from ragmeter.inference.checkpoint import Checkpoint
from ragmeter.models.finding import Finding
from ragmeter.serving.access import certificate_problems, is_loopback
from ragmeter.serving.corpus_client import open_corpus
from ragmeter.settings import Settings, settings_file

_LOW_DISK_BYTES = 2 << 30
_CREDENTIALS = {
    "send_token": "the logger",
    "evaluator_token": "the evaluator",
    "metrics_token": "any service with /metrics",
    "reviewers": "the console",
}


def check_settings(settings: Settings) -> Iterator[Finding]:
    file = settings_file()
    yield ok("settings", f"from {file} and variables" if file else "no ragmeter.toml here")
    uses_llm = settings.judge.enabled or settings.checks.rubrics
    if uses_llm and not (settings.llm.url and settings.llm.model):
        yield error("settings", "the judge and rubrics need llm.url and llm.model")


def check_home(settings: Settings) -> Iterator[Finding]:
    home = settings.home
    nearest = next(folder for folder in (home, *home.parents) if os.path.lexists(folder))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        yield error("home", f"{nearest} is not a folder that can be written to: set RAGMETER_HOME")
    elif (free := shutil.disk_usage(nearest).free) < _LOW_DISK_BYTES:
        yield warning("home", f"the disk of {home} has only {free >> 20:,} MiB free")
    else:
        yield ok("home", str(home) if nearest == home else f"{home} will be made at first use")


def check_access(settings: Settings) -> Iterator[Finding]:
    access, host = settings.access, settings.host
    findings = [error("access", problem) for problem in certificate_problems(settings)]
    if not is_loopback(host):
        # A container is rightly given its own service's credentials alone.
        findings += [
            warning("access", f"{service} will not start on {host} without access.{name}")
            for name, service in _CREDENTIALS.items()
            if not getattr(access, name)
        ]
        if not access.certificate_file:
            message = "tokens and unredacted text travel in the clear: set access.certificate_file"
            findings.append(warning("access", message))
    tls = " over TLS" if access.certificate_file else ""
    yield from findings or [ok("access", f"the services listen on {host}{tls}")]


def check_models(settings: Settings) -> Iterator[Finding]:
    for job in ("entailment", "relevance", "embedding"):
        yield _check_model(job, getattr(settings.models, job))


def _check_model(job: str, name: str) -> Finding:
    folder = Path(name).expanduser()
    if not folder.is_dir():
        try:
            weights = try_to_load_from_cache(name, "model.safetensors")
        except ValueError:
            return error("model", f"{name} is neither a folder nor a Hugging Face name", job)
        if not isinstance(weights, str):
            return warning("model", f"{name} is not on disk: its first use downloads it", job)
        folder = Path(weights).parent
    try:
        Checkpoint(str(folder))
    except BadInput as cause:
        return error("model", str(cause), job)
    return ok("model", name, job)


def check_corpus(settings: Settings) -> Iterator[Finding]:
    with open_corpus(settings) as corpus:
        yield from corpus.check()
