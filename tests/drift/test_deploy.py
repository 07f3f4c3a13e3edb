import re
import subprocess

import httpx
import pytest

from ragmeter.metrics.catalogue import all_metrics
from tests.drift.alerting import DEPLOY, alertmanager, read_yaml
from tests.support import require_program, wait_for

RULES = [rule for group in read_yaml("prometheus/rules.yml")["groups"] for rule in group["rules"]]
ALERTS = [rule for rule in RULES if "alert" in rule]


@pytest.mark.parametrize(
    "command",
    [
        "promtool check config prometheus/prometheus.yml",
        "promtool test rules prometheus/rules_test.yml",
        "amtool check-config alertmanager/alertmanager.yml",
    ],
)
def test_the_tools_accept_the_files(command):
    program, *arguments = command.split()
    subprocess.run([require_program(program), *arguments], cwd=DEPLOY, check=True)


def test_every_alert_has_a_runbook_entry_and_is_tested_firing_and_silent():
    runbook = (DEPLOY.parent / "docs/runbook.md").read_text()
    tested = {
        (case["alertname"], "exp_alerts" in case)
        for test in read_yaml("prometheus/rules_test.yml")["tests"]
        for case in test.get("alert_rule_test", [])
    }
    for rule in ALERTS:
        name = rule["alert"]
        assert rule["annotations"]["runbook"] == f"docs/runbook.md#{name.lower()}"
        assert f"\n## {name}\n" in runbook
        assert {(name, True), (name, False)} <= tested


def test_only_faithfulness_leaks_and_stalls_page():
    paging = {rule["alert"] for rule in ALERTS if rule["labels"]["severity"] == "critical"}
    assert paging == {"RagmeterFaithfulnessDrop", "RagmeterTenantLeak", "RagmeterEvaluatorStalled"}


def test_the_rules_use_declared_metrics_and_no_job_name():
    expressions = " ".join(rule["expr"] for rule in RULES)
    used = set(re.findall(r"(?<![:\w])ragmeter_\w+", expressions))
    assert used <= {metric.name for metric in all_metrics()}
    assert "job" not in expressions + (DEPLOY / "grafana/dashboards/ragmeter.json").read_text()


def test_a_drop_in_many_types_is_one_page_and_a_warning_is_none(tmp_path):
    def alert(name, severity, question_type):
        labels = {
            "alertname": name,
            "severity": severity,
            "app": "a",
            "question_type": question_type,
        }
        return {"labels": labels, "annotations": {"summary": f"{question_type} got worse"}}

    types = ["all", "comparison", "<!channel>"]
    alerts = [alert("RagmeterFaithfulnessDrop", "critical", name) for name in types]
    alerts.append(alert("RagmeterQualityDrift", "warning", "comparison"))
    with alertmanager(tmp_path) as (port, received):
        httpx.post(f"http://127.0.0.1:{port}/api/v2/alerts", json=alerts).raise_for_status()
        wait_for(lambda: len(received["/slack"]) == 2 and received["/webhook"])
    (page,) = received["/webhook"]
    assert {each["labels"]["question_type"] for each in page["alerts"]} == set(types)
    texts = " ".join(message["attachments"][0]["text"] for message in received["/slack"])
    assert texts.count("got worse") == 4
    assert "<!channel>" not in texts
