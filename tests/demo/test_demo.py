import os
import re
import subprocess
import sys
import tempfile
from contextlib import nullcontext

import psutil
import pytest

from ragmeter.demo import stage, story
from ragmeter.demo.readings import Counts, Services
from ragmeter.errors import Unavailable
from ragmeter.settings import Settings


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """The folder in which the demo makes its home."""
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_without_java_it_still_alarms_on_comparisons_alone(settings, temporary, tmp_path):
    # Any of these would break the demo if it took them.
    users = {"RAGMETER_DRIFT__WARMUP_ANSWERS": "900", "RAGMETER_ACCESS__METRICS_TOKEN": "secret"}
    no_java = {"PATH": str(tmp_path), "JAVA_HOME": ""}
    result = subprocess.run(
        [sys.executable, "-m", "ragmeter", "demo"],
        env=os.environ | users | no_java,
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    shown = result.stdout
    assert result.returncode == 0, shown + result.stderr
    assert "needs Java" in result.stderr and "in-memory cluster" in result.stderr
    assert "a baseline from 15 answers" in shown

    rows = re.findall(r"^  (\w+) +(\d+) +(\d\.\d\d) ", shown, re.MULTILINE)
    assert sum(int(answers) for _, answers, _ in rows) == 136
    is_low = [float(faithfulness) < 0.8 for *_, faithfulness in rows]
    assert (rows[4][0], is_low) == ("comparison", [False] * 4 + [True] + [False] * 3)
    assert re.findall("ALARM: (.*)", shown) == ["faithfulness of comparison questions"]
    assert "Diagnosis: hallucination" in shown
    english, korean = re.findall(r"source says +(.*)", shown)
    assert "plan" in english and "요금제" in korean
    assert shown.partition("golden dataset")[2].count("?") >= 4

    assert not settings.home.exists()
    assert not list(temporary.glob("ragmeter-demo-*"))
    homes = [each.info["environ"] or {} for each in psutil.process_iter(["environ"])]
    assert not [each for each in homes if str(temporary) in each.get("RAGMETER_HOME", "")]


def test_it_exits_1_if_the_alarm_does_not_come(cli, temporary, monkeypatch):
    monkeypatch.setattr(stage, "running_stage", lambda *_: nullcontext())
    monkeypatch.setattr(story.Story, "_serve", lambda *_: Counts())
    monkeypatch.setattr(Services, "alarms", lambda _: [])
    result = cli("demo")
    assert (result.exit_code, "the alarm did not come" in result.stderr) == (1, True)


def test_it_takes_the_models_and_the_mirror_and_a_failure_keeps_the_logs(temporary, monkeypatch):
    monkeypatch.setenv("RAGMETER_KAFKA__ADDRESS", "127.0.0.1:1")
    users = Settings(models={"precision": "exact"}, kafka={"maven_url": "http://127.0.0.1:2"})
    with pytest.raises(Unavailable), stage.own_settings(users) as own:
        (own.home / "logs").mkdir()
        raise Unavailable("a service did not start")
    assert (own.models, own.kafka.maven_url) == (users.models, users.kafka.maven_url)
    assert own.kafka.address is None and own.ports.logger != users.ports.logger
    assert (own.home.parent, (own.home / "logs").exists()) == (temporary, True)
    assert os.environ["RAGMETER_KAFKA__ADDRESS"] == "127.0.0.1:1"
