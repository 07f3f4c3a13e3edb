"""What `ragmeter calibrate` shows: the choosing split's figures beside the held-out ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from ragmeter.experiments.agreement import Fit
from ragmeter.experiments.cutoff import Cutoff
from ragmeter.experiments.report import Report, Table, interval
from ragmeter.experiments.statistics import Estimate

_NOTE = "Brackets hold 95% intervals. The choosing split flatters its threshold: trust the other."


def cutoff_report(cutoffs: Sequence[Cutoff], choosing: str, held_out: str) -> Report:
    rows = [
        [
            "on" if each.scoped else "off",
            each.language,
            f"{each.cutoff:g} (for {each.chosen_for})",
            "{} and {}".format(*each.samples),
            measure,
            interval(each.on_choosing.get(measure)),
            interval(each.on_held_out.get(measure)),
        ]
        for each in cutoffs
        for measure in ("precision", "recall", "f1")
    ]
    columns = ["scope filter", "language", "cut-off", "samples", "measure"]
    columns += [f"chose it: {choosing}", f"held out: {held_out}"]
    first = cutoffs[0]
    finding = (
        f"Keep chunks that score {first.cutoff:g} or {'less' if first.is_distance else 'more'}. "
        f"Held out, precision is {interval(first.on_held_out.get('precision'))} and recall "
        f"{interval(first.on_held_out.get('recall'))}."
    )
    return Report("Similarity cut-off", [finding], [Table("Cut-offs", columns, rows)], [_NOTE])


def cutoff_rows(cutoffs: Sequence[Cutoff]) -> Iterator[dict[str, Any]]:
    for each in cutoffs:
        yield {
            "scope_filter": each.scoped,
            "language": each.language,
            "chosen_for": each.chosen_for,
            "cutoff": each.cutoff,
            "is_distance": each.is_distance,
            "choosing": _side(each.samples[0], each.on_choosing),
            "held_out": _side(each.samples[1], each.on_held_out),
        }


def agreement_report(fit: Fit, findings: Sequence[str]) -> Report:
    rows = [
        [
            f"{each.threshold:g} ({name})",
            measure,
            interval(each.on_choosing.get(measure)),
            interval(each.on_held_out.get(measure)),
        ]
        for name, each in (("present", fit.present), ("fitted", fit.fitted))
        for measure in ("kappa", "accuracy", "precision", "recall", "f1")
    ]
    columns = ["threshold", "measure"]
    columns += [f"chose it: {fit.answers[0]} answers", f"held out: {fit.answers[1]} answers"]
    notes = ["Precision, recall and F1 are those of finding the unfaithful answers.", _NOTE]
    return Report("Agreement with the labels", findings, [Table("Agreement", columns, rows)], notes)


def agreement_rows(fit: Fit, versions: tuple[str, str]) -> Iterator[dict[str, Any]]:
    for each, version in zip((fit.present, fit.fitted), versions, strict=True):
        yield {
            "threshold": each.threshold,
            "fitted": each is fit.fitted,
            "scorer_version": version,
            "choosing": _side(fit.answers[0], each.on_choosing),
            "held_out": _side(fit.answers[1], each.on_held_out),
        }


def _side(samples: int, figures: Mapping[str, Estimate]) -> dict[str, Any]:
    return {"samples": samples, **{name: asdict(figure) for name, figure in figures.items()}}
