"""The SDK's cost to its caller, the logger's throughput, and the redactor on public text.

python -m benchmarks.intake [sdk] [logger] [redactor]
"""

import json
import os
import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np
import psutil

from benchmarks.common import print_table, read_jsonl
from benchmarks.live import on_kafka
from ragmeter.models.interaction import Interaction
from ragmeter.models.wire import to_message
from ragmeter.privacy import Redactor
from ragmeter.proto import interaction_pb2, logger_pb2, logger_pb2_grpc
from ragmeter.sdk import Client, Transport
from ragmeter.sdk.encoding import encode
from ragmeter.sdk.transport import INTERACTIONS
from ragmeter.serving.rpc import open_channel
from ragmeter.settings.privacy import PrivacySettings
from tests.support import free_port, running, scrape, total

CORPORA = {"English": "mtrag_retrieval", "Korean": "korquad"}
CONTACTS = {
    "English": " Call me on (415) 555-0132 or write to kim@example.com.",
    "Korean": " 010-1234-5678이나 kim@example.com으로 연락 주세요.",
}


def interactions(language, count=1000):
    """About 3 KB each, of real passages. One question in five has a phone number and an address."""
    draw = random.Random(0)
    passages = read_jsonl(f"retrieval/{CORPORA[language]}/corpus.jsonl")
    text = " ".join(passage["text"] for passage in passages).encode()

    def piece(size):
        start = draw.randrange(len(text) - size)
        return text[start : start + size].decode(errors="ignore")

    return [
        {
            "app": "bench",
            "tenant": "acme",
            "user": f"u-{number}",
            "question": piece(80) + (CONTACTS[language] if number % 5 == 0 else ""),
            "answer": piece(400),
            "contexts": [
                {"id": f"c-{rank}", "text": piece(580), "score": 0.5} for rank in range(4)
            ],
            "latency_seconds": 1.4,
            "metadata": {"channel": "web"},
        }
        for number in range(count)
    ]


@contextmanager
def logger():
    with on_kafka() as settings, ExitStack() as stack:
        process = psutil.Process(
            stack.enter_context(running(settings, "logger")).process("logger").pid
        )
        for thread in process.threads():
            os.sched_setaffinity(thread.id, {max(os.sched_getaffinity(0))})
        yield settings, process


def time_calls(client, rows, pause):
    seconds, cpu = [], time.process_time()
    for row in rows:
        start = time.perf_counter()
        client.log(**row)
        seconds.append(time.perf_counter() - start)
        time.sleep(pause)
    median, high = np.percentile(seconds, [50, 99]) * 1e6
    return f"{median:.0f}", f"{high:.0f}", f"{(time.process_time() - cpu) / len(rows) * 1e6:.0f}"


def sdk():
    rows = []
    with logger() as (settings, _):
        for language in CORPORA:
            sample = interactions(language) * 3
            for state, url in (
                ("up", settings.logger_url),
                ("down", f"http://127.0.0.1:{free_port()}"),
            ):
                client = Client(url)
                rows.append((language, state, *time_calls(client, sample, 0.001)))
                client.flush(10 if state == "up" else 0)
    header = ["Text", "Logger", "Median µs", "99th percentile µs", "Whole process, CPU µs a call"]
    print_table("ragmeter.log, 3,000 calls 1 ms apart", header, rows)


def throughput():
    rows = []
    with logger() as (settings, process):
        channel = open_channel(settings, settings.own_address(settings.ports.logger_grpc), None)
        over_http = partial(Transport(settings.logger_url).post, INTERACTIONS)
        over_grpc = logger_pb2_grpc.LoggerServiceStub(channel).LogInteractions
        for language in CORPORA:
            sample = interactions(language)
            items = [encode(row) for row in sample]
            messages = [
                to_message(Interaction(**row), interaction_pb2.Interaction) for row in sample
            ]
            starts = range(0, len(sample), 100)
            calls = [
                logger_pb2.LogInteractionsRequest(interactions=messages[n : n + 100])
                for n in starts
            ]
            for way, send, requests in (
                ("HTTP, 100 a request", over_http, [items[n : n + 100] for n in starts] * 15),
                ("gRPC, 100 a request", over_grpc, calls * 15),
                ("HTTP, 1 a connection", over_http, [[item] for item in items]),
            ):
                figures = load(settings, process, send, requests)
                rows.append((language, round(np.mean(list(map(len, items)))), way, *figures))
        memory = process.memory_info().rss >> 20
    header = ["Text", "Bytes", "Way", "Accepted", "Per CPU-second", "Per second"]
    print_table(f"The logger on one core, 4 senders ({memory} MiB at the end)", header, rows)


def load(settings, process, send, requests):
    def counters():
        accepted = total(scrape(settings, "logger"), "ragmeter_received_total", outcome="accepted")
        return np.array([accepted, sum(process.cpu_times()[:2])])

    send(requests[0])
    before, start = counters(), time.perf_counter()
    with ThreadPoolExecutor(4) as senders:
        list(senders.map(send, requests))
    seconds = time.perf_counter() - start
    accepted, cpu = counters() - before
    return round(accepted), round(accepted / cpu), round(accepted / seconds)


def redactor():
    find = Redactor("a key for the benchmark", PrivacySettings()).find
    sets = {
        name: [row["text"] for row in read_jsonl(f"retrieval/{name}/corpus.jsonl")]
        for name in ("scifact", "xquad_en", "mtrag_retrieval", "korquad")
    } | {
        name: [row["question"] for row in read_jsonl(f"questions/{name}.jsonl")]
        for name in ("tatqa", "banking77", "parakqc_ko")
    }
    rows = []
    for name, texts in sets.items():
        start = time.process_time()
        kinds = Counter(match.kind for text in texts for match in find(text))
        megabytes = sum(len(text.encode()) for text in texts) / 1e6
        speed = round(megabytes / (time.process_time() - start))
        rows.append((name, f"{megabytes:.1f}", speed, json.dumps(kinds)))
    print_table("Public text", ["Set", "MB", "MB per CPU-second", "Replaced"], rows)

    rows = []
    for unit in (
        "1",
        "1 ",
        "+1-",
        "a@",
        "a@a.",
        "eyJ-",
        "sk-a-",
        "token=",
        "123-4567 ",
        "010-1234-5678 ",
    ):
        times = []
        for size in (100_000, 1_000_000):
            text, start = unit * (size // len(unit)), time.process_time()
            find(text)
            times.append(round((time.process_time() - start) * 1000))
        rows.append((f"`{unit}`", *times))
    print_table("Worst cases, CPU ms", ["Repeated", "100 KB", "1 MB"], rows)


if __name__ == "__main__":
    parts = {"sdk": sdk, "logger": throughput, "redactor": redactor}
    for name in sys.argv[1:] or parts:
        parts[name]()
