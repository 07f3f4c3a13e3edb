import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import tomlkit
import typer

from ragmeter.cli.options import EncodingOption, FormatOption, MapOption
from ragmeter.cli.output import Format, progress
from ragmeter.cli.reporting import show
from ragmeter.cli.targets import (
    CallOption,
    DatasetArgument,
    SearchOption,
    UrlOption,
    announce_test_use,
    open_system,
    warn_of_unsent,
)
from ragmeter.errors import BadInput
from ragmeter.experiments.agreement import Fit, Judged, fit_threshold
from ragmeter.experiments.calibration_report import (
    agreement_report,
    agreement_rows,
    cutoff_report,
    cutoff_rows,
)
from ragmeter.experiments.cutoff import Cutoff, calibrate_cutoff, group_of, rank
from ragmeter.experiments.labels import Labelled, console_labels, read_labels
from ragmeter.experiments.report import interval
from ragmeter.experiments.selection import VALIDATION, select_samples, split_of
from ragmeter.experiments.statistics import in_first_half
from ragmeter.formats import replacing
from ragmeter.models.evaluation import Metric
from ragmeter.models.sample import Sample
from ragmeter.privacy import Redactor, open_redactor
from ragmeter.retrieval.corpus import SearchMode
from ragmeter.serving.corpus_client import open_corpus
from ragmeter.settings import CONFIG_VARIABLE, load_settings

if TYPE_CHECKING:
    from ragmeter.evaluator import Evaluator

command = typer.Typer(help="Fit a threshold to your own data, and measure it on other data.")


@command.command()
def retriever(
    dataset: DatasetArgument,
    url: UrlOption = None,
    call: CallOption = None,
    search: SearchOption = None,
    choose_on: Annotated[str | None, typer.Option(help="The split that chooses.")] = None,
    report_on: Annotated[str | None, typer.Option(help="The split that is held out.")] = None,
    min_recall: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, help="Take the strictest cut-off with this recall, not best F1."
        ),
    ] = None,
    output_format: FormatOption = Format.TABLE,
    encoding: EncodingOption = "utf-8",
    mapping: MapOption = None,
) -> None:
    """Choose a similarity cut-off on one split, and report precision and recall on another.

    By default train chooses and validation reports. A dataset without both is halved by document.
    """
    named = [name.strip().lower() for name in (choose_on, report_on) if name]
    if named and len(set(named)) != 2:
        raise BadInput("give --choose-on and --report-on together, with two different splits")
    settings = load_settings()
    samples = select_samples(settings, dataset, named, encoding, mapping).samples
    if not named and {"train", VALIDATION} <= set(map(split_of, samples)):
        named = ["train", VALIDATION]
        samples = [sample for sample in samples if split_of(sample) in named]

    def chooses(sample: Sample) -> bool:
        return split_of(sample) == named[0] if named else in_first_half(group_of(sample))

    # The tenant always stays: only the scope filter is tried both ways.
    variants = {False: [sample.model_copy(update={"scope": {}}) for sample in samples]}
    if any(sample.scope for sample in samples):
        variants = {True: samples, **variants}
    cutoffs: list[Cutoff] = []
    with open_corpus(settings) as corpus:
        system = open_system(settings, corpus, url, call, search, SearchMode.DENSE)
        warn_of_unsent(system, samples)
        announce_test_use(settings, samples, system)
        for scoped, variant in variants.items():
            with closing(system.attempts(variant)) as attempts:
                ranked = rank(progress(attempts, "Searching", len(variant)))
            cutoffs += calibrate_cutoff(ranked, chooses, scoped=scoped, least_recall=min_recall)
    report = cutoff_report(cutoffs, *(named or ["one half", "the other"]))
    show(report, cutoff_rows(cutoffs), output_format)


@command.command()
def scorer(
    labels: Annotated[
        Path | None,
        typer.Argument(help="Interactions with `faithful`. Default: the console's labels."),
    ] = None,
    apply: Annotated[
        bool, typer.Option("--apply", help="Write the threshold to the settings if it does better.")
    ] = False,
    output_format: FormatOption = Format.TABLE,
    encoding: EncodingOption = "utf-8",
    mapping: MapOption = None,
) -> None:
    """Report the scorer's agreement with people's labels, and fit its threshold to them."""
    from ragmeter.evaluator import open_evaluator

    settings = load_settings()
    labelled = list(read_labels(labels, encoding, mapping)) if labels else console_labels(settings)
    with open_evaluator(settings) as evaluator:
        present_version = evaluator.version
        scored = _probabilities(labelled, evaluator, open_redactor(settings))
        judged = [
            Judged(each.faithful, probability, each.group)
            for each, probability in progress(scored, "Scoring", len(labelled))
            if probability is not None
        ]
    fit = fit_threshold(judged, settings.faithfulness.threshold)
    settings.faithfulness.threshold = fit.fitted.threshold
    with open_evaluator(settings) as evaluator:
        fitted_version = evaluator.version
    findings = _advise(fit, fitted_version, apply)
    if unscored := len(labelled) - len(judged):
        findings.insert(0, f"{unscored} labelled answers have no verdict, and are left out.")
    rows = agreement_rows(fit, (present_version, fitted_version))
    show(agreement_report(fit, findings), rows, output_format)


def _probabilities(
    labelled: Sequence[Labelled], evaluator: "Evaluator", redactor: Redactor
) -> Iterator[tuple[Labelled, float | None]]:
    """A stored probability counts only if today's scorer would give it too."""
    stale = []
    for each in labelled:
        if each.probability is not None and each.scorer_version in (None, "", evaluator.version):
            yield each, each.probability
        elif each.interaction:
            stale.append((each, redactor.interaction(each.interaction)))
        else:
            yield each, None
    evaluations = evaluator.stream((asked for _, asked in stale), metrics=[Metric.FAITHFULNESS])
    for (each, _), evaluation in zip(stale, evaluations, strict=True):
        yield each, evaluation.hallucination_probability


def _advise(fit: Fit, version: str, apply: bool) -> list[str]:
    threshold = fit.fitted.threshold
    change = f"Held out, {threshold:g} changes kappa by {interval(fit.gain, '+.3f')}."
    if fit.gain.value <= 0:
        return [change, f"Keep the threshold at {fit.present.threshold:g}."]
    step = (
        f"Wrote faithfulness.threshold = {threshold:g} to {_write_threshold(threshold)}."
        if apply
        else f"To adopt it, add --apply or set faithfulness.threshold = {threshold:g}."
    )
    effect = f"That is scorer version {version}: restarted services begin new baselines."
    return [change, step, effect]


def _write_threshold(threshold: float) -> Path:
    path = Path(os.environ.get(CONFIG_VARIABLE) or "ragmeter.toml")
    document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
    document.setdefault("faithfulness", {})["threshold"] = threshold
    with replacing(path) as file:
        file.write(document.as_string())
    if load_settings().faithfulness.threshold != threshold:
        raise BadInput(
            f"the threshold in {path} has no effect, since the environment decides it: "
            f"set RAGMETER_FAITHFULNESS__THRESHOLD={threshold:g}"
        )
    return path
