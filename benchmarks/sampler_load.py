"""The sampler service on Kafka, with default settings and questions that never repeat."""

import random
import sys
import time
from contextlib import ExitStack, closing, redirect_stdout

import psutil

from benchmarks.common import print_table, read_jsonl
from benchmarks.live import on_kafka
from benchmarks.sampling import evaluation
from ragmeter.store.database import open_database
from ragmeter.store.sampler import load_state
from ragmeter.streams.topics import EVALUATIONS
from tests.support import publish, running, scrape, total, wait_for

RATE = 300
STEADY_SECONDS = 15


def records(name: str) -> list[bytes]:
    passages = [row["text"] for row in read_jsonl("retrieval/xquad_en/corpus.jsonl")]
    questions = sorted({row["question"] for row in read_jsonl(f"questions/{name}.jsonl")})
    random.Random(0).shuffle(questions)
    return [
        EVALUATIONS.encode(evaluation(n, question, f"u{n}", contexts=passages[n % 200 :][:4]))
        for n, question in enumerate(questions)
    ]


def phase(settings, process, sends: list[list[bytes]]) -> list[object]:
    """Publishes one of `sends` each second, and waits until the sampler has taken them all."""

    def consumed() -> float:
        return total(scrape(settings, "sampler"), "ragmeter_consumed_records_total")

    def counted() -> int:
        with closing(open_database(settings)) as database, database.read() as connection:
            return load_state(connection).seen

    count, earlier, counted_earlier = sum(map(len, sends)), consumed(), counted()
    start, cpu = time.monotonic(), sum(process.cpu_times()[:2])
    for second, batch in enumerate(sends):
        time.sleep(max(start + second - time.monotonic(), 0))
        publish(settings, EVALUATIONS, batch)
    sent = time.monotonic()
    wait_for(lambda: consumed() == earlier + count)
    end, cpu = time.monotonic(), sum(process.cpu_times()[:2]) - cpu
    return [
        *(count, counted() - counted_earlier, round(count / (end - start))),
        *(f"{end - sent:.1f}", f"{cpu / count * 1000:.2f}"),
    ]


def measure(name: str) -> list[list[object]]:
    traffic = records(name)
    with on_kafka() as settings, ExitStack() as stack:
        stack.enter_context(redirect_stdout(sys.stderr))  # The service's log is not a result.
        services = stack.enter_context(running(settings, "sampler"))
        process = psutil.Process(services.process("sampler").pid)
        burst, rest = traffic[: settings.sampler.topics], traffic[settings.sampler.topics :]
        steady = [rest[second * RATE :][:RATE] for second in range(STEADY_SECONDS)]
        return [
            [name, "a backlog", *phase(settings, process, [burst])],
            [name, f"then {RATE} a second", *phase(settings, process, steady)],
        ]


if __name__ == "__main__":
    header = ["questions", "traffic", "interactions", "counted", "a second"]
    header += ["seconds behind at the end", "CPU ms each"]
    print_table("The sampler service", header, measure("banking77") + measure("parakqc_ko"))
