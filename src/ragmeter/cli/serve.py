import logging
from importlib import import_module
from typing import Annotated

import typer

from ragmeter.errors import BadInput
from ragmeter.local.services import SERVICES
from ragmeter.serving.access import require_certificates
from ragmeter.settings import load_settings


def command(name: Annotated[str, typer.Argument(help=f"One of {', '.join(SERVICES)}.")]) -> None:
    """Run one service in the foreground, until SIGTERM or Ctrl-C."""
    if name not in SERVICES:
        raise BadInput(f"no service is named {name!r}: choose one of {', '.join(SERVICES)}")
    logging.basicConfig(format=f"%(asctime)s %(levelname)s {name} %(name)s: %(message)s")
    for package in ("ragmeter", SERVICES[name].module.partition(".")[0]):
        logging.getLogger(package).setLevel(logging.INFO)
    settings = load_settings()
    require_certificates(settings)
    import_module(SERVICES[name].module).main(settings)
