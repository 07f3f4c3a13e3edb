import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from ragmeter.cli.output import say
from ragmeter.demo.help_centre import chunks
from ragmeter.demo.questions import golden_samples
from ragmeter.errors import BadInput
from ragmeter.formats import write_jsonl
from ragmeter.settings import load_settings


def command(
    keep: Annotated[
        bool, typer.Option("--keep", help="Stay up afterwards, until Ctrl-C, for a look around.")
    ] = False,
    export: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            file_okay=False,
            help="Only write the demo's corpus.jsonl and golden.jsonl to this folder.",
        ),
    ] = None,
) -> None:
    """Watch a small RAG app ship a bad release and get caught.

    It runs every service in a temporary folder and on free ports. Of your settings it takes only
    `models` and `kafka.maven_url`. Exits 1 if the alarm does not come.
    """
    if export and keep:
        raise BadInput("--export starts nothing, so there is nothing to --keep")
    if export:
        _export(export)
    else:
        _play(keep)


def _export(folder: Path) -> None:
    files = {folder / "corpus.jsonl": chunks().values(), folder / "golden.jsonl": golden_samples()}
    if taken := [path for path in files if path.exists()]:
        raise BadInput(f"{taken[0]} exists: name another folder")
    for path, records in files.items():
        write_jsonl(path, (record.to_json() for record in records))
        say(f"Wrote {path}.")


def _play(keep: bool) -> None:
    from ragmeter.demo.stage import own_settings, running_stage
    from ragmeter.demo.story import Story
    from ragmeter.local.pipeline import addresses

    # Before the pipeline takes the signals too, so that the temporary folder always goes.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with own_settings(load_settings()) as settings, running_stage(settings, say) as supervisor:
        Story(settings, supervisor).tell()
        if not keep:
            print("\nTo explore all this in the console, run `ragmeter demo --keep`.", flush=True)
            return
        print(
            f"\nStill up. Ctrl-C stops it and deletes its state.\n\n{addresses(settings)}",
            flush=True,
        )
        with suppress(KeyboardInterrupt):
            supervisor.keep_running()
