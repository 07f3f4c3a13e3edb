"""The `ragmeter` command."""

import sys
from importlib.util import find_spec


def main() -> None:
    if not all(map(find_spec, ["typer", "faust"])):
        sys.exit('This install holds the SDK alone. For the commands, install "ragmeter[server]".')
    from ragmeter.cli.app import run

    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # As JSON must be.
    sys.exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
