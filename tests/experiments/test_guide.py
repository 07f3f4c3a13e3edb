import re
import shlex
import sys
from pathlib import Path
from xml.etree import ElementTree

PAGE = Path(__file__).parents[2] / "docs/gating.md"


def test_the_guide_leads_to_a_failing_gate_that_names_the_cause(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    guide = PAGE.read_text().split("\n## ")[1]
    *steps, (_, promised) = re.findall(r"```(\w+)\n(.*?)```", guide, re.DOTALL)
    results = []
    for language, code in steps:
        if language == "python":
            Path("candidate.py").write_text(code)
        else:
            results += [cli(*shlex.split(line)[1:]) for line in code.splitlines()]

    assert [each.exit_code for each in results] == [0, 0, 0, 0, 1], [r.stderr for r in results]
    *_, baseline, candidate, gate = (each.stdout for each in results)
    assert "retrieval_miss" not in baseline and "retrieval_miss" in candidate
    assert "Cause: retrieval_miss" in promised
    assert all(line.removesuffix("…") in gate for line in promised.splitlines()), gate[-600:]
    failed = ElementTree.parse("gate.xml").findall(".//testcase[failure]")
    assert {case.get("name") for case in failed} == {"all", "conditional"}
