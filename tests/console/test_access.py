import logging

import pytest
from pydantic import SecretStr

from ragmeter.errors import BadInput
from ragmeter_console import monitoring_pages

NEW = {"question": "How do I pay?"}


def total(console):
    return console.get("/api/v1/samples").json()["total"]


def expose(settings):
    settings.host = "0.0.0.0"
    settings.access.reviewers = {"지민": SecretStr("비밀 word"), "ana": SecretStr("other")}
    settings.access.metrics_token = SecretStr("metrics")


def test_foreign_hosts_are_refused_on_loopback(console):
    for host in ["evil.example", "127.0.0.1.evil.example", "10.0.0.1", "[", ""]:
        for path in ["/", "/api/v1/samples", "/metrics"]:
            assert console.get(path, headers={"host": host}).status_code == 421, (host, path)
    for host in ["localhost:8000", "[::1]:7400", "127.0.0.1"]:
        assert console.get("/", headers={"host": host}).status_code == 200


def test_cross_site_requests_change_and_read_nothing(console):
    for headers in [
        {"origin": "https://evil.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate"},
        {"sec-fetch-site": "same-site"},
    ]:
        assert console.post("/api/v1/samples", json=NEW, headers=headers).status_code == 403
    as_a_form = {"content": '{"question": "x"}', "headers": {"content-type": "text/plain"}}
    assert console.post("/api/v1/samples", **as_a_form).status_code == 422
    assert total(console) == 0
    script = {"sec-fetch-site": "cross-site", "sec-fetch-mode": "no-cors"}
    assert console.get("/api/v1/samples", headers=script).status_code == 403

    link_in_an_alert = {"sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate"}
    assert console.get("/alarms", headers=link_in_an_alert).status_code == 200
    own = {"origin": str(console.base_url), "sec-fetch-site": "same-origin"}
    assert console.post("/api/v1/samples", json=NEW, headers=own).status_code == 201


def test_every_reply_has_a_strict_policy(console):
    for path in ["/", "/nowhere", "/api/v1/samples", "/static/common.js"]:
        policy = console.get(path).headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy


@pytest.mark.parametrize(
    "change",
    [
        lambda settings: setattr(settings, "host", "0.0.0.0"),
        lambda settings: setattr(settings.access, "console_url", "https://rag.example"),
        lambda settings: setattr(settings.access, "reviewers", {"ana": SecretStr("")}),
    ],
)
def test_a_reachable_console_needs_reviewers(open_console, settings, change):
    change(settings)
    with pytest.raises(BadInput, match=r"access\.reviewers"):
        open_console(settings)


def test_only_a_reviewers_own_password_opens_it(open_console, settings):
    expose(settings)
    settings.access.send_token = SecretStr("send")
    console = open_console(settings)
    for credentials in [
        {},
        {"auth": ("지민", "other")},
        {"auth": ("nobody", "")},
        {"headers": {"authorization": "Bearer send"}},
        {"headers": {"authorization": "Bearer metrics"}},
        {"headers": {"authorization": b"Basic \xff"}},
    ]:
        for path in ["/", "/api/v1/samples", "/api/v1/openapi.json"]:
            assert console.get(path, **credentials).status_code == 401
    added = console.post("/api/v1/samples", json=NEW, auth=("지민", "비밀 word"))
    assert added.json()["sample"]["reviewer"] == "지민"


def test_an_exposed_console_answers_probes_and_its_own_names(open_console, settings):
    expose(settings)
    settings.access.console_url = "https://rag.example/meter"
    console = open_console(settings)
    in_cluster = {"host": "console:7400"}
    assert console.get("/healthz", headers=in_cluster).status_code == 200
    assert console.get("/metrics", headers=in_cluster).status_code == 401
    console.auth = ("ana", "other")
    for host, status in {"rag.example": 200, "10.0.0.7:7400": 200, "evil.example": 421}.items():
        assert console.get("/", headers={"host": host}).status_code == status
    through_a_proxy = {"origin": "https://rag.example"}
    assert console.post("/api/v1/samples", json=NEW, headers=through_a_proxy).status_code == 201


def test_bad_bodies_are_refused_without_being_quoted(console):
    def post(body):
        headers = {"content-type": "application/json"}
        return console.post("/api/v1/samples", content=body, headers=headers)

    assert post(b'{"question": "%s"}' % (b"x" * 3_000_000)).status_code == 413
    assert post(iter([b" " * 1_000_000] * 3)).status_code == 413
    for body in [b"[" * 100_000, b"\xff", b'{"question": " "}', b'{"question": "a\\ud800"}']:
        assert post(body).status_code in (400, 422), body[:30]
    reply = post(b'{"question": ["private"]}')
    assert "question" in reply.json()["error"] and "private" not in reply.text
    assert total(console) == 0


def test_a_failure_keeps_users_text_out_of_the_log(console, monkeypatch, caplog):
    def fail(_):
        raise KeyError("private words")

    monkeypatch.setattr(monitoring_pages, "app_spans", fail)
    with caplog.at_level(logging.ERROR):
        reply = console.get("/")
    assert reply.status_code == 500
    assert "KeyError at" in caplog.text and "private" not in caplog.text + reply.text
