"""What a run found: each stage apart, and by the samples' groups."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ragmeter.experiments.report import Report, Table, interval, number
from ragmeter.experiments.rows import (
    COSTS,
    RunRow,
    Stage,
    describe_run,
    headline_metrics,
    is_ranking,
    leak_findings,
    metrics_of,
    scale_of,
    stage_of,
)
from ragmeter.experiments.statistics import mean_estimate

_GROUPINGS = ("question_type", "difficulty", "persona", "origin", "language")
_MOST_ERRORS = 3

Groups = Mapping[str, Sequence[RunRow]]


def run_report(rows: Sequence[RunRow], traffic: Mapping[str, float]) -> Report:
    """`traffic` is each question type's share of live traffic, if that is known."""
    metrics = headline_metrics(metrics_of(rows))
    groupings = {field: _grouped(rows, field) for field in _GROUPINGS}
    types = groupings["question_type"]
    covered = sum(traffic.get(name, 0.0) for name in types)
    tables = []
    for stage in Stage:
        if names := [metric for metric in metrics if stage_of(metric) is stage]:
            tables.append(_overall(stage, names, rows, types, traffic if covered else {}))
            tables.append(_by_group(stage, names, groupings))
    tables.append(Table("Cost of a call", ["", "mean", "median", "95th percentile"], _costs(rows)))
    facts = [[name, value] for name, value in describe_run(rows).items() if value != "-"]
    tables.append(Table("Run", ["", ""], facts))
    weighting = (
        f"The weighted means cover the question types of {covered:.0%} of live traffic."
        if covered
        else "No live traffic of these question types is on record, so no mean is weighted by it."
    )
    return Report("Run of the golden dataset", list(_findings(rows)), tables, [weighting])


def _findings(rows: Sequence[RunRow]) -> Iterator[str]:
    failures = Counter(row.error or "unknown" for row in rows if row.failed)
    yield f"{len(rows)} samples; {failures.total()} calls failed" + (
        " and have the worst scores." if failures else "."
    )
    for error, count in failures.most_common(_MOST_ERRORS):
        yield f"Failed calls, {count}: {error}"
    yield from leak_findings(rows)
    unscored = Counter(row.scoring_error for row in rows if row.scoring_error)
    for error, count in unscored.most_common(_MOST_ERRORS):
        yield f"Answers that were not fully scored, {count}: {error}"
    for field, label in (("status", "Statuses"), ("diagnosis", "Diagnoses")):
        if counts := Counter(value for row in rows if (value := getattr(row, field))):
            yield f"{label}: {', '.join(f'{name} {n}' for name, n in counts.most_common())}."
    if failures.total() < len(rows) and not any(map(is_ranking, metrics_of(rows))):
        yield (
            "No ranking metrics: they need samples with relevant chunks or documents, and replies "
            "with contexts (run.reply.contexts) that have ids or hold the samples' evidence."
        )


def _grouped(rows: Sequence[RunRow], field: str) -> Groups:
    groups: dict[str, list[RunRow]] = {}
    for row in rows:
        groups.setdefault(getattr(row, field) or "not stated", []).append(row)
    return dict(sorted(groups.items()))


def _values(rows: Sequence[RunRow], metric: str) -> list[float]:
    return [value for row in rows if (value := row.value(metric)) is not None]


def _mean(rows: Sequence[RunRow], metric: str) -> float | None:
    values = _values(rows, metric)
    return sum(values) / len(values) if values else None


def _weighted(types: Groups, traffic: Mapping[str, float], metric: str) -> float | None:
    shares = [
        (traffic[name], mean)
        for name, rows in types.items()
        if traffic.get(name) and (mean := _mean(rows, metric)) is not None
    ]
    total = sum(share for share, _ in shares)
    return sum(share * mean for share, mean in shares) / total if shares else None


def _overall(
    stage: Stage,
    metrics: Sequence[str],
    rows: Sequence[RunRow],
    types: Groups,
    traffic: Mapping[str, float],
) -> Table:
    lines = []
    for metric in metrics:
        values = _values(rows, metric)
        estimate = mean_estimate(values, (0, scale_of(metric, values)))
        weighted = [number(_weighted(types, traffic, metric))] if traffic else []
        lines.append([metric, str(len(values)), interval(estimate), *weighted])
    columns = ["metric", "samples", "mean (95% interval)"]
    return Table(stage, [*columns, "weighted by traffic"] if traffic else columns, lines)


def _by_group(stage: Stage, metrics: Sequence[str], groupings: Mapping[str, Groups]) -> Table:
    metrics = [metric for metric in metrics if not _is_overall_only(metric)]
    lines = [
        [field.replace("_", " "), name, str(len(rows)), *(number(_mean(rows, m)) for m in metrics)]
        for field, groups in groupings.items()
        if len(groups) > 1
        for name, rows in groups.items()
    ]
    return Table(f"{stage}, by group", ["by", "group", "samples", *metrics], lines)


def _is_overall_only(metric: str) -> bool:
    """A column for every ranking metric would not fit a terminal."""
    return metric.removeprefix("document_").partition("@")[0] in ("map", "precision", "hit_rate")


def _costs(rows: Sequence[RunRow]) -> list[list[str]]:
    lines = []
    for cost in COSTS:
        spent = [getattr(row, cost) for row in rows if not row.failed]
        if values := [value for value in spent if value is not None]:
            figures = (np.mean(values), *np.percentile(values, [50, 95]))
            digits = 3 if cost == "latency_seconds" else 0
            lines.append([cost, *(number(figure, digits) for figure in figures)])
    return lines
