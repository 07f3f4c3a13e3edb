"""Seconds for each feature through each interface, on one row, a usual input and ten times that.

A command's time includes its start. The dataset commands, `run`, `compare` and the console's pages
have benchmarks of their own.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import httpx

import ragmeter
from benchmarks.common import print_table, read_jsonl
from benchmarks.intake import logger
from benchmarks.live import ragtruth_traffic
from ragmeter.formats import write_jsonl
from ragmeter.models.evaluation import Tier
from ragmeter.models.interaction import Interaction
from ragmeter.sdk.client import Client
from ragmeter.serving.evaluator_client import EvaluatorClient
from ragmeter.settings import Settings, as_environment
from tests.support import make_settings, running
from tests.support.spans import export, rag_trace

FEW, SOME, MANY = (1, 10, 100), (1, 200, 2000), (1, 1000, 10_000)
_SPANS_AN_EXPORT = 512
# Takes a size and does the set-up; what it returns is timed.
Feature = Callable[[int], Callable[[], object]]


def timed(name: str, sizes: Sequence[int], feature: Feature) -> list[str]:
    feature(1)()  # Models are compiled once for a machine, and loaded once for a process.
    seconds = []
    for size in sizes:
        call, start = feature(size), time.perf_counter()
        call()
        seconds.append(f"{time.perf_counter() - start:.3f}")
    return [name, f"{sizes[1]:,}", *seconds]


def command(settings: Settings, rows_of: Callable[[int], Any], line: str) -> Feature:
    def prepare(size: int) -> Callable[[], object]:
        folder = Path(tempfile.mkdtemp(dir=settings.make_home()))
        write_jsonl(folder / "FILE", rows_of(size))
        return partial(
            subprocess.run,
            [sys.executable, "-m", "ragmeter", *line.split()],
            cwd=folder,
            env=os.environ | as_environment(settings) | {"RAGMETER_HOME": str(folder)},
            check=True,
            capture_output=True,
        )

    return prepare


def evaluations(size: int) -> list[dict[str, Any]]:
    fixed = {"time": "2027-01-01T00:00:00Z", "status": "scored"}
    return [
        {"id": n, "question_type": f"type-{n % 7}", "faithful": n % 10 > 0, **fixed}
        for n in range(size)
    ]


def commands(settings: Settings) -> list[list[str]]:
    questions = read_jsonl("questions/canard.jsonl")
    chunks = read_jsonl("retrieval/scifact/corpus.jsonl")
    lines = {
        "--help": (FEW, lambda size: []),
        "evaluate FILE": (FEW, ragtruth_traffic),
        "evaluate FILE --tier screen": (MANY, ragtruth_traffic),
        "evaluate FILE --tier screen --report out.html": (MANY, ragtruth_traffic),
        "send FILE": (MANY, ragtruth_traffic),
        "drift FILE": ((1, 10_000, 100_000), evaluations),
        "sample FILE --budget 20": (SOME, lambda size: questions[:size]),
        "index FILE": (SOME, lambda size: chunks[:size]),
    }
    return [
        timed(f"`ragmeter {line}`", sizes, command(settings, rows_of, line))
        for line, (sizes, rows_of) in lines.items()
    ]


def ways_in(settings: Settings) -> list[list[str]]:
    def sdk(size: int) -> Callable[[], object]:
        client, rows = Client(settings.logger_url), ragtruth_traffic(size)
        return lambda: ([client.log(**row) for row in rows], client.flush(60))

    def otlp(size: int) -> Callable[[], object]:
        spans = [span for trace in range(1, size + 1) for span in rag_trace(trace)]
        bodies = [
            export(*spans[at : at + _SPANS_AN_EXPORT]).SerializeToString()
            for at in range(0, len(spans), _SPANS_AN_EXPORT)
        ]
        client = httpx.Client(headers={"content-type": "application/x-protobuf"}, timeout=60)
        url = f"{settings.logger_url}/v1/traces"
        return lambda: [client.post(url, content=body).raise_for_status() for body in bodies]

    return [timed("SDK, logged and flushed", MANY, sdk), timed("OTLP, traces", MANY, otlp)]


def scoring(settings: Settings) -> list[list[str]]:
    def python(tier: Tier, size: int) -> Callable[[], object]:
        return partial(ragmeter.evaluate, ragtruth_traffic(size), tier=tier, settings=settings)

    def grpc(tier: Tier, size: int) -> Callable[[], object]:
        rows = [Interaction(**row) for row in ragtruth_traffic(size)]
        return partial(evaluator.evaluate, rows, tier)

    with running(settings, "evaluator"), EvaluatorClient(settings) as evaluator:
        return [
            timed(f"{name}, `{tier}`", sizes, partial(call, tier))
            for name, call in {"`ragmeter.evaluate`": python, "the evaluator's gRPC": grpc}.items()
            for tier, sizes in {Tier.FULL: FEW, Tier.SCREEN: MANY}.items()
        ]


def main() -> None:
    with logger() as (settings, _):
        rows = commands(settings) + ways_in(settings)
    with tempfile.TemporaryDirectory() as home:
        rows += scoring(make_settings(Path(home)))
    print_table("Seconds", ["interface", "usual rows", "one row", "usual", "ten times"], rows)


if __name__ == "__main__":
    main()
