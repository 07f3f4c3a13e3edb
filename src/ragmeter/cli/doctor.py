from collections import Counter
from collections.abc import Callable, Iterator

import typer

from ragmeter.cli.options import FormatOption
from ragmeter.cli.output import Format, print_table, say, write_jsonl
from ragmeter.doctor import machine, running, state
from ragmeter.doctor.findings import error
from ragmeter.errors import RagmeterError
from ragmeter.models.finding import Finding, Severity
from ragmeter.settings import Settings, load_settings

# By the name that each goes under when it fails as a whole.
_CHECKS: dict[str, Callable[[Settings], Iterator[Finding]]] = {
    "settings": machine.check_settings,
    "home": machine.check_home,
    "access": machine.check_access,
    "java": running.check_java,
    "kafka": running.check_kafka,
    "service": running.check_services,
    "model": machine.check_models,
    "corpus": machine.check_corpus,
    "database": state.check_state,
}


def command(output_format: FormatOption = Format.TABLE) -> None:
    """Check the set-up, and say which fields live traffic lacks. Exits with 1 on an error."""
    findings = list(_findings(load_settings()))
    if output_format is Format.JSONL:
        write_jsonl(finding.to_json() for finding in findings)
    else:
        rows = [(each.severity, each.rule, each.id or "", each.message) for each in findings]
        print_table(["result", "check", "of", "finding"], rows)
    counts = Counter(finding.severity for finding in findings)
    say(f"Errors: {counts[Severity.ERROR]}. Warnings: {counts[Severity.WARNING]}.")
    if counts[Severity.ERROR]:
        raise typer.Exit(1)


def _findings(settings: Settings) -> Iterator[Finding]:
    for name, check in _CHECKS.items():
        try:
            yield from check(settings)
        except (RagmeterError, OSError) as cause:
            yield error(name, str(cause))
