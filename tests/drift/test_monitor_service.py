"""The monitor process between real Kafka, Prometheus and Alertmanager."""

import json
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import httpx
import pytest
from prometheus_client import CollectorRegistry, start_http_server

from ragmeter.metrics import catalogue
from ragmeter.models.evaluation import Status
from ragmeter.models.interaction import Feedback, Interaction
from ragmeter.streams.topics import EVALUATIONS, FEEDBACK
from tests.drift.alerting import DEPLOY, alertmanager
from tests.drift.traffic import Traffic
from tests.support import make_settings, prometheus, publish, running, scrape, total, wait_for

HEALTHY = {"comparison": 0.1, "conditional": 0.2}
GRAFANA_VARIABLES = {
    "$app": "helpdesk",
    "$question_type": ".+",
    "$signal": "faithfulness",
    "$window": "5m",
    "$__rate_interval": "5m",
    "$__range": "1h",
}


@pytest.fixture(scope="module")
def canary_port():
    """The canary's gauge, which would otherwise take a corpus, a release and the models."""
    registry = CollectorRegistry()
    for metric in catalogue.CANARY_SCORES.values():
        metric.gauge(registry).labels("v1", "all").set(0.9)
    server, _ = start_http_server(0, "127.0.0.1", registry)
    yield server.server_port
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="module")
def stack(tmp_path_factory, broker, canary_port):
    folder = tmp_path_factory.mktemp("alerting")
    settings = make_settings(folder / "home", broker, kafka={"replication": 1})
    ports, rules = [settings.ports.monitor, canary_port], [DEPLOY / "prometheus/rules.yml"]
    with (
        running(settings, "monitor") as supervisor,
        alertmanager(folder) as (port, received),
        prometheus(folder, ports, rules, port) as query,
    ):
        yield SimpleNamespace(
            settings=settings, supervisor=supervisor, received=received, query=query
        )


def counted(stack, app):
    return total(scrape(stack.settings, "monitor"), "ragmeter_evaluations_total", app=app)


def answers(traffic, count, flagged, release):
    scores = {"faithfulness": 0.9, "answer_relevance": 0.9, "context_precision": 0.8}
    rows = traffic.answers(count, flagged, release=release, scores=scores, checks={"polite": True})
    for row in rows:
        row.interaction = Interaction(question=row.id, latency_seconds=1.0, input_tokens=500)
    rows[0].status = Status.ABSTAINED
    return rows


@pytest.fixture(scope="module")
def incident(stack):
    """Healthy traffic, then a release that breaks one type, up to the page."""
    traffic = Traffic(start=datetime.now(UTC) - timedelta(hours=2))
    publish(stack.settings, EVALUATIONS, answers(traffic, 600, HEALTHY, "v1"))
    feedback = Feedback(interaction_id="q-1", app="helpdesk", kind="thumbs_down")
    publish(stack.settings, FEEDBACK, [feedback])
    wait_for(lambda: stack.query('sum(ragmeter_evaluations_total{app="helpdesk"}) == 600'))
    assert not stack.query("ALERTS")
    publish(stack.settings, EVALUATIONS, answers(traffic, 160, HEALTHY | {"comparison": 0.8}, "v2"))
    wait_for(lambda: stack.received["/webhook"] and stack.received["/slack"], what="the page")
    return traffic


def test_every_dashboard_query_has_data(stack, incident):
    dashboard = json.loads((DEPLOY / "grafana/dashboards/ragmeter.json").read_text())
    targets = [target for panel in dashboard["panels"] for target in panel.get("targets", [])]
    targets += dashboard["annotations"]["list"]
    assert {target["datasource"]["uid"] for target in targets} == {"${datasource}"}
    queries = [target["expr"] for target in targets] + [
        each["query"].removeprefix("label_values(").rpartition(",")[0]
        for each in dashboard["templating"]["list"]
        if each["type"] == "query"
    ]
    for query in queries:
        for name, value in GRAFANA_VARIABLES.items():
            query = query.replace(name, value)
        series = wait_for(lambda query=query: stack.query(query), 20, what=query)
        assert "NaN" not in {each["value"][1] for each in series}, query
    exemplars = httpx.get(
        f"{stack.query.url}/api/v1/query_exemplars",
        params={"query": "ragmeter_faithfulness_ratio_bucket"},
    )
    assert exemplars.json()["data"][0]["exemplars"][0]["labels"]["id"].startswith("q-")


def test_bad_traffic_pages_with_its_type_outlives_a_kill_and_resolves(stack, incident):
    pages = stack.received["/webhook"]
    (alert,) = pages[0]["alerts"]
    assert (pages[0]["status"], alert["labels"]["question_type"]) == ("firing", "comparison")
    assert "Release: v2. Likely cause: hallucination." in alert["annotations"]["description"]
    link = "/alarm?app=helpdesk&question_type=comparison&signal=faithfulness"
    assert alert["annotations"]["console_url"] == stack.settings.console_url + link
    assert link in stack.received["/slack"][0]["attachments"][0]["text"]

    publish(stack.settings, EVALUATIONS, Traffic().answers(4000, 0.1, app="other"))
    wait_for(lambda: counted(stack, "other"))
    stack.supervisor.process("monitor").kill()
    stack.supervisor.process("monitor").wait()
    stack.supervisor.restart_the_dead()
    stack.supervisor.wait_until_healthy()
    assert len(pages) == 1

    publish(stack.settings, EVALUATIONS, answers(incident, 600, dict.fromkeys(HEALTHY, 0.05), "v3"))
    wait_for(lambda: pages[-1]["status"] == "resolved", what="the all-clear")
    assert [page["status"] for page in pages] == ["firing", "resolved"]
    wait_for(lambda: counted(stack, "helpdesk") >= 1360 and counted(stack, "other") >= 4000)
    assert (counted(stack, "helpdesk"), counted(stack, "other")) == (1360, 4000)
