import asyncio
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from pathlib import Path

import httpx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ragmeter
from ragmeter.errors import BadInput, Unavailable
from ragmeter.sdk import Client, run_traffic
from ragmeter.sdk.encoding import as_contexts, encode
from ragmeter.sdk.transport import Transport
from tests.support import free_port, wait_for


def questions(logger):
    return sorted(item["question"] for item in logger.accepted)


def run_script(code, url):
    """With the standard library and ragmeter alone on the path, as in the base install."""
    environment = {"RAGMETER_URL": url, "PYTHONPATH": str(Path(ragmeter.__file__).parents[1])}
    command = [sys.executable, "-S", "-c", f"import ragmeter\n{code}"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def test_calls_from_many_threads_arrive_once_in_few_requests(logger):
    client = Client(logger.url)
    with ThreadPoolExecutor(8) as threads:
        ids = list(threads.map(lambda n: client.log(f"q{n}"), range(3000)))
    assert client.flush(60)
    assert sorted(item["id"] for item in logger.accepted) == sorted(set(ids))
    assert len(logger.requests) < 300
    assert client.stats() == (3000, 0, {})


def test_it_sends_without_a_flush_and_keeps_what_was_true_at_the_call(logger):
    contexts = [{"text": "before"}]
    Client(logger.url).log("q", contexts=contexts)
    contexts[0]["text"] = "after"
    assert wait_for(lambda: logger.accepted, 30)[0]["contexts"] == [{"text": "before"}]


def test_a_retry_repeats_the_same_ids_and_feedback_follows_its_interaction(logger):
    logger.script = [503, None, 429]
    client = Client(logger.url)
    logged = client.log("q")
    client.feedback(logged, "handoff")
    assert client.flush(60)
    paths, bodies = zip(*logger.requests, strict=True)
    assert paths == ("/v1/interactions",) * 4 + ("/v1/feedback",)
    assert {item["id"] for body in bodies[:4] for item in body} == {logged}
    assert client.stats() == (2, 0, {})


def test_what_can_never_be_sent_is_dropped_and_does_not_hold_up_the_rest(logger):
    logger.script = [401]
    client = Client(logger.url)
    for question in ("lost", "kept"):
        client.log(question)
        assert client.flush(60)
    assert questions(logger) == ["kept"]
    assert client.stats().dropped == {"refused": 1}


def test_a_stalled_logger_fills_a_bounded_buffer_and_never_holds_up_the_app(logger, caplog):
    logger.open.clear()
    client = Client(logger.url, buffer_bytes=50_000)
    for _ in range(200):
        client.log("secret words " * 80)
    assert not client.flush(0.01)
    _, pending, dropped = client.stats()
    assert 30 < pending < 50
    assert dropped == {"buffer_full": 200 - pending}
    assert len(caplog.records) <= 1
    assert "secret words" not in caplog.text
    logger.open.set()
    assert client.flush(60)
    client.log("room again")
    assert client.flush(60)
    assert len(logger.accepted) == pending + 1


def test_no_argument_makes_it_raise(logger):
    circular = {}
    circular["self"] = circular
    client = Client(logger.url)
    client.log("q", metadata=circular)
    client.log("q", contexts=3)
    client.log("q", answer="a" * (9 << 20))
    client.log(
        "half an emoji \ud83d",
        time=datetime(2027, 1, 2, 9, tzinfo=timezone(timedelta(hours=9))),
        query_vector=np.array([0.5], np.float32),
        latency_seconds=np.float32("nan"),
        metadata={"thing": Path("a")},
        misspelt=1,
    )
    assert client.flush(60)
    assert client.stats().dropped == {"invalid": 3}
    [item] = logger.accepted
    assert item["time"] == "2027-01-02T00:00:00+00:00"
    assert (item["query_vector"], item["latency_seconds"]) == ([0.5], None)


@given(
    st.recursive(
        st.none() | st.floats() | st.integers() | st.text(st.characters()) | st.binary(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=8,
    )
)
def test_any_value_is_encoded_as_strict_json(value):
    assert json.loads(encode({"value": value}).decode(), parse_constant=pytest.fail).keys() == {
        "value"
    }


def test_results_of_qdrant_and_langchain_are_contexts_as_they_are():
    from langchain_core.documents import Document
    from qdrant_client.models import ScoredPoint

    point, document = as_contexts(
        [
            ScoredPoint(id=7, version=0, score=0.5),
            (Document("text", metadata={"_id": 8, "source": "refunds"}), 0.25),
        ]
    )
    assert point == {"id": 7, "score": 0.5}
    assert document == {"id": 8, "document_id": "refunds", "text": "text", "score": 0.25}


def test_history_may_be_a_frameworks_messages(logger):
    from langchain_core.messages import HumanMessage

    client = Client(logger.url)
    in_parts = {"role": "assistant", "content": [{"type": "text", "text": "Hello"}]}
    client.log("q", history=[HumanMessage("Hi"), in_parts])
    assert client.flush(60)
    assert logger.accepted[0]["history"] == [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": "Hello"},
    ]


def test_only_the_task_or_request_of_a_run_is_marked(logger):
    client = Client(logger.url)

    async def in_run():
        with run_traffic():
            await asyncio.sleep(0.01)
            client.log("task")

    async def beside_it():
        await asyncio.sleep(0)
        client.log("live", request_headers={"cookie": "secret"})

    async def both():
        await asyncio.gather(in_run(), beside_it())

    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, both()).result()
    client.log("request", request_headers={"x-ragmeter-traffic": "run"})
    assert client.flush(60)
    traffic = {item["question"]: item.get("traffic") for item in logger.accepted}
    assert traffic == {"task": "run", "live": None, "request": "run"}
    assert "secret" not in json.dumps(logger.accepted)


def test_a_malformed_url_is_an_error_at_set_up_and_only_a_warning_in_a_call():
    with pytest.raises(BadInput, match="URL"):
        Client("localhost:7410")
    assert "URL" in run_script("assert ragmeter.log('q')", "localhost:7410").stderr


def test_each_process_sends_its_own_at_exit(logger):
    run_script(
        """
import multiprocessing, os, sys
ragmeter.log("before the fork")
if not os.fork():
    ragmeter.log("forked")
    sys.exit()
os.wait()
worker = multiprocessing.get_context("fork").Process(target=ragmeter.log, args=["worker"])
worker.start()
worker.join()
ragmeter.log("last")
""",
        logger.url,
    )
    assert questions(logger) == ["before the fork", "forked", "last", "worker"]


def test_a_process_ends_though_the_logger_is_down_and_says_what_it_dropped():
    ended = run_script("ragmeter.log('q'); ragmeter.log('q')", f"http://127.0.0.1:{free_port()}")
    assert ended.stderr.count("dropped 2 (2 so far)") == 1


def test_a_grpc_port_is_named_and_its_bytes_are_not_printed(logger):
    logger.script = [b"\x00\x00\x00\x04\x00\x00\x00\x00\x00"]  # HTTP/2's first frame.
    with pytest.raises(Unavailable, match="gRPC port"):
        Transport(logger.url).send([{"question": "q"}])


def test_evaluate_in_the_base_install_names_the_extra():
    with pytest.raises(subprocess.CalledProcessError) as failure:
        run_script("ragmeter.evaluate", "")
    assert "ragmeter[server]" in failure.value.stderr


def test_gunicorn_workers_of_a_preloaded_app(logger, tmp_path):
    (tmp_path / "shop.py").write_text("""
import ragmeter
ragmeter.log("/preload")

def app(request, respond):
    ragmeter.log(request["PATH_INFO"])
    respond("200 OK", [])
    return []
""")
    address = f"127.0.0.1:{free_port()}"
    command = [sys.executable, "-m", "gunicorn", "--preload", "-w2", "-b", address, "shop:app"]
    environment = os.environ | {"RAGMETER_URL": logger.url, "HOME": str(tmp_path)}
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as server:
        try:
            with httpx.Client(transport=httpx.HTTPTransport(retries=7), timeout=60) as browser:
                for number in range(10):
                    browser.get(f"http://{address}/{number}").raise_for_status()
        finally:
            server.terminate()
    assert questions(logger) == [*(f"/{number}" for number in range(10)), "/preload"]
