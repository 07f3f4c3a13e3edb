"""A comparison, for people, for scripts and for a CI server."""

from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ragmeter.experiments.causes import cause_of, remedy_for
from ragmeter.experiments.comparison import Change, Comparison
from ragmeter.experiments.gate import GateTest, Outcome
from ragmeter.experiments.pairs import ALL, Difference
from ragmeter.experiments.report import Report, Table, excerpt, interval, number, one_line
from ragmeter.experiments.rows import RunRow, describe_run, headline_metrics, stage_of

_TITLES = {
    Outcome.PASS: "Gate passed",
    Outcome.REGRESSION: "Gate failed: regression",
    Outcome.INCONCLUSIVE: "Gate not passed: inconclusive",
    Outcome.INCOMPARABLE: "Gate not passed: the runs cannot be compared",
}
_FIGURES = ("samples", "baseline", "candidate", "difference (95% interval)")
_MOST_CAUSES = 3


def comparison_report(comparison: Comparison) -> Report:
    gate = comparison.gate
    shown = _shown_differences(comparison)
    before, after = describe_run(comparison.baseline), describe_run(comparison.candidate)
    runs = [[key, before[key], after[key]] for key in before if {before[key], after[key]} != {"-"}]
    tests = [
        [
            test.measured.metric,
            test.measured.question_type,
            *_figures(test.measured),
            f"{test.adjusted_p:.2g}",
            "too few" if test.outcome is Outcome.INCONCLUSIVE else test.outcome,
        ]
        for test in gate.tests
    ]
    tables = [
        Table("Gate", ["metric", "question type", *_FIGURES, "adjusted p", "result"], tests),
        Table(
            "Differences",
            ["stage", "metric", *_FIGURES],
            [[stage_of(each.metric), each.metric, *_figures(each)] for each in shown],
        ),
        Table(
            "Cost of a call",
            ["mean", *_FIGURES],
            [[each.metric, *_figures(each)] for each in comparison.costs],
        ),
        _changes("Samples that fell most", comparison.worse),
        _changes("Samples that rose most", comparison.better),
        Table("Runs", ["", "baseline", "candidate"], runs),
    ]
    note = "Differences are the candidate less the baseline. A failed call has the worst score."
    return Report(_TITLES[gate.outcome], _findings(comparison), tables, [note])


def _shown_differences(comparison: Comparison) -> list[Difference]:
    headlines = headline_metrics([each.metric for each in comparison.differences])
    return [each for each in comparison.differences if each.metric in headlines]


def _findings(comparison: Comparison) -> list[str]:
    gate = comparison.gate
    findings = [*map(_describe, gate.regressions), *_causes(comparison), *gate.obstacles]
    if gate.outcome is Outcome.PASS:
        findings.append(f"No regression in {', '.join(gate.metrics)}.")
    ungated = [
        f"{each.metric} ({each.difference.value:+.3f})"
        for each in _shown_differences(comparison)
        if each.gain.high < 0 and each.metric not in gate.metrics
    ]
    if ungated:
        findings.append(f"Worse, though not gated: {', '.join(ungated)}.")
    return findings


def _describe(test: GateTest) -> str:
    measured = test.measured
    where = "overall" if measured.question_type == ALL else f"for {measured.question_type}"
    return (
        f"Worse {where}: {measured.metric} went from {measured.baseline:.3f} to "
        f"{measured.candidate:.3f} on {measured.samples} samples "
        f"(adjusted p {test.adjusted_p:.2g})."
    )


def _causes(comparison: Comparison) -> list[str]:
    total = comparison.causes.total()
    return [
        f"Cause: {cause}, in {count} of the {total} samples that fell. {remedy_for(cause)}".strip()
        for cause, count in comparison.causes.most_common(_MOST_CAUSES)
    ]


def _figures(each: Difference) -> list[str]:
    means = [number(each.baseline), number(each.candidate)]
    return [str(each.samples), *means, interval(each.difference, "+.3f")]


def _changes(title: str, changes: Sequence[Change]) -> Table:
    def score(row: RunRow, metric: str) -> str:
        if row.failed:
            return "failed"
        return number(row.scores[metric]) if metric in row.scores else row.status or "-"

    rows = [
        [
            change.pair.baseline.id,
            change.pair.baseline.question_type,
            excerpt(change.pair.baseline.question),
            change.metric,
            score(change.pair.baseline, change.metric),
            score(change.pair.candidate, change.metric),
            cause_of(change.pair) if change.gain < 0 else "",
        ]
        for change in changes
    ]
    columns = ["sample", "question type", "question", "metric", "baseline", "candidate", "cause"]
    used = [at for at in range(len(columns)) if any(row[at] for row in rows)]
    return Table(title, [columns[at] for at in used], [[row[at] for at in used] for row in rows])


def comparison_rows(comparison: Comparison) -> Iterator[dict[str, Any]]:
    """Everything in the report and every metric, with the verdict last."""

    def figures(kind: str, each: Difference) -> dict[str, Any]:
        return {
            "kind": kind,
            "metric": each.metric,
            "question_type": each.question_type,
            "samples": each.samples,
            "baseline": each.baseline,
            "candidate": each.candidate,
            "difference": each.difference.value,
            "low": each.difference.low,
            "high": each.difference.high,
        }

    gate = comparison.gate
    for test in gate.tests:
        verdict = {"adjusted_p": test.adjusted_p, "result": test.outcome}
        yield figures("test", test.measured) | verdict
    yield from (figures("difference", each) for each in comparison.differences)
    yield from (figures("cost", each) for each in comparison.costs)
    for change in (*comparison.worse, *comparison.better):
        yield {
            "kind": "change",
            "id": change.pair.baseline.id,
            "metric": change.metric,
            "baseline": change.pair.baseline.scores.get(change.metric),
            "candidate": change.pair.candidate.scores.get(change.metric),
            "cause": cause_of(change.pair) if change.gain < 0 else None,
        }
    yield {
        "kind": "verdict",
        "result": gate.outcome,
        "metrics": gate.metrics,
        "causes": {str(cause): count for cause, count in comparison.causes.most_common()},
        "findings": _findings(comparison),
    }


def to_junit(comparison: Comparison) -> str:
    """A case for each test, and one that fails if the runs are no ground for a decision."""
    gate = comparison.gate
    suite = Element("testsuite", name="ragmeter compare")

    def case(group: str, name: str) -> Element:
        return SubElement(suite, "testcase", classname=one_line(group), name=one_line(name))

    grounds = case("ragmeter", "the runs are comparable, large enough and free of leaks")
    if gate.obstacles:
        SubElement(grounds, "failure", message=one_line(" ".join(gate.obstacles)))
    for test in gate.tests:
        element = case(f"ragmeter.{test.measured.metric}", test.measured.question_type)
        if test.outcome is Outcome.REGRESSION:
            failure = SubElement(element, "failure", message=one_line(_describe(test)))
            failure.text = "\n".join(_causes(comparison))
        elif test.outcome is Outcome.INCONCLUSIVE:
            SubElement(element, "skipped", message=f"only {test.measured.samples} samples")
    for count, tag in (("tests", "testcase"), ("failures", "failure"), ("skipped", "skipped")):
        suite.set(count, str(len(suite.findall(f".//{tag}"))))
    suite.set("errors", "0")
    suites = Element("testsuites")
    suites.append(suite)
    indent(suites)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(suites, encoding="unicode")}\n'
