"""Finds the command, runs it, and turns its errors into exit codes."""

import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from ragmeter.errors import BadInput, RagmeterError

COMMANDS = {
    "demo": "Watch a small RAG app ship a bad release and get caught.",
    "up": "Run every service and a local Kafka.",
    "serve": "Run one service.",
    "send": "Stream a file of interactions to the logger.",
    "evaluate": "Score a file of interactions, with no broker.",
    "index": "Load a corpus into ragmeter's own Qdrant collection.",
    "drift": "Run the drift detectors over a file of evaluations.",
    "sample": "Pick golden candidates from a file.",
    "dataset": "Import, validate, split, release and export the golden dataset.",
    "run": "Run golden samples against Qdrant or your RAG system.",
    "compare": "Compare two runs, and fail on a regression.",
    "calibrate": "Fit a threshold to your own data.",
    "forget": "Erase a user's or a tenant's data.",
    "dead-letters": "List the records that a consumer gave up on, or send them again.",
    "doctor": "Check the set-up.",
}


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("ragmeter", version("ragmeter"))
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Continuous evaluation of RAG systems in production."""


def _build(called: str | None) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name, summary in COMMANDS.items():
        if name != called:
            app.command(name, short_help=summary)(lambda: None)
            continue
        command = import_module(f"ragmeter.cli.{name.replace('-', '_')}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, no_args_is_help=True)
        else:
            app.command(name)(command)
    return app


def run(arguments: Sequence[str]) -> int:
    """Returns 0 for success, 1 for a failed check or dependency, and 2 for bad input."""
    # These log every attempt to reconnect, and ragmeter says the same once.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    logging.getLogger("faust").setLevel(logging.ERROR)
    logging.getLogger("mode").setLevel(logging.ERROR)
    called = next((argument for argument in arguments if not argument.startswith("-")), None)
    try:
        _build(called)(list(arguments), prog_name="ragmeter")
    except SystemExit as end:
        return int(end.code or 0)
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (RagmeterError, OSError) as error:
        from ragmeter.cli.output import say

        say(f"error: {error}")
        return 2 if isinstance(error, BadInput | OSError) else 1
    return 0
