"""`ragmeter dataset`."""

import typer

from ragmeter.cli.dataset import checks, exchange, upkeep, versions

command = typer.Typer(
    help="The golden dataset. SOURCE is a file, a version's name, `latest`, or by default `store`."
)
command.command("import")(exchange.import_samples)
command.command("validate")(checks.validate_samples)
command.command("split")(checks.split_samples)
command.command("release")(versions.release)
command.command("versions")(versions.versions)
command.command("diff")(versions.diff_versions)
command.command("refresh")(upkeep.refresh)
command.command("generate")(upkeep.generate)
command.command("export")(exchange.export_samples)
