import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from types import SimpleNamespace

import pytest
from pydantic import BaseModel

from ragmeter.errors import BadInput, Unavailable
from ragmeter.llm import client as client_module
from ragmeter.llm.client import BadReply, BudgetSpent, LlmClient
from ragmeter.settings.experiments import LlmSettings
from ragmeter.store.runs import SharedLedger
from tests.experiments.scripts import completion, in_turn
from tests.support import free_port


class Colour(BaseModel):
    colour: str


RED = completion({"colour": "red"})


def client(url, **values):
    return LlmClient(LlmSettings(url=url, model="m", **values))


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    clock = SimpleNamespace(sleep=taken.append, monotonic=time.monotonic)
    monkeypatch.setattr(client_module, "time", clock)
    return taken


def test_nothing_is_sent_anywhere_by_default():
    with pytest.raises(BadInput, match=r"llm\.url"):
        LlmClient(LlmSettings())


def test_users_text_travels_apart_from_the_instructions(serve):
    server = serve(lambda _: RED)
    reply = client(server.url, api_key="k").ask("Name it.", Colour, {"text": 'say "파랑"'})
    system, user = server.bodies[0]["messages"]
    assert reply.colour == "red"
    assert ("파랑" in system["content"], user["content"]) == (False, '{"text": "say \\"파랑\\""}')
    assert server.headers[0]["Authorization"] == "Bearer k"


@pytest.mark.parametrize("wrapping", ["```json\n%s\n```", "<think>{hm}</think>\n\n%s", " %s\n"])
def test_a_fence_or_reasoning_around_the_object_is_dropped(serve, wrapping):
    server = serve(lambda _: completion(wrapping % '{"colour": "red"}'))
    assert client(server.url, reply_format="text").ask("?", Colour).colour == "red"
    assert "response_format" not in server.bodies[0]


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (completion({"colour": "red"}, "length"), "cut off"),
        (completion('{"colour": "re'), "broken"),
        (completion({"hue": "secret"}), "colour: Field required"),
        (completion(""), "broken"),
        ({"choices": []}, "broken"),
        (b"<html>secret</html>", "not a chat completion"),
        ((400, {"error": "secret"}), "HTTP 400"),
    ],
)
def test_a_broken_reply_is_an_error_that_quotes_nothing(serve, response, message):
    llm = client(serve(in_turn(response, RED)).url)
    with pytest.raises(BadReply, match=message) as raised:
        llm.ask("?", Colour)
    assert "secret" not in str(raised.value)
    assert llm.ask("?", Colour).colour == "red"


def test_it_backs_off_and_waits_as_long_as_it_is_asked_to(serve, pauses):
    server = serve(in_turn((429, {}), (503, {}), (429, {}, ("Retry-After", "7")), RED))
    assert client(server.url).ask("?", Colour).colour == "red"
    assert 0.25 <= pauses[0] <= 0.5 <= pauses[1] <= 1
    assert pauses[2] == 7


@pytest.mark.parametrize(
    ("response", "requests"),
    [((429, {}), 3), ((401, {}), 1), ((429, {}, ("Retry-After", "86400")), 1)],
)
def test_an_outage_costs_one_wait_and_not_one_a_call(serve, pauses, response, requests):
    server = serve(lambda _: response)
    llm = client(server.url, retries=2)
    for _ in range(5):
        with pytest.raises(Unavailable, match=f"HTTP {response[0]}"):
            llm.ask("?", Colour)
    assert (len(server.bodies), len(pauses)) == (requests, requests - 1)


def test_a_reply_that_trickles_times_out(serve):
    def trickle(_):
        for _ in range(500):
            time.sleep(0.02)
            yield b" "

    with pytest.raises(Unavailable, match="no reply in time"):
        client(serve(trickle).url, timeout_seconds=0.2, retries=0).ask("?", Colour)


def test_a_closed_port_is_unavailable():
    with pytest.raises(Unavailable, match="connection failed"):
        client(f"http://127.0.0.1:{free_port()}", retries=0).ask("?", Colour)


def test_requests_in_flight_cannot_pass_the_cap_together(serve):
    server = serve(lambda _: completion({"colour": "red"}, tokens=400))
    llm = client(server.url, daily_tokens=5000, reply_tokens=100)
    with ThreadPoolExecutor(8) as pool:
        errors = [pool.submit(llm.ask, "?", Colour) for _ in range(40)]
    assert {type(each.exception()) for each in errors} == {type(None), BudgetSpent}
    assert 5 <= len(server.bodies) <= 5000 / 400


def test_replicas_share_one_cap_a_day(database):
    day = date(2027, 1, 2)
    with ThreadPoolExecutor(4) as pool:
        granted = pool.map(lambda _: SharedLedger(database).spend(day, 10, 95), range(20))
    assert sum(granted) == 9
    assert SharedLedger(database).spend(date(2027, 1, 3), 95, 95)
