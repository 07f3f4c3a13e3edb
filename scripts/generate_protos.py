"""Generates the typed stubs in `ragmeter.proto`. With --check, fails if they are out of date."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
TARGET = ROOT / "src/ragmeter/proto"


def generate() -> dict[str, str]:
    sources = sorted((ROOT / "protos").rglob("*.proto"))
    services = [path for path in sources if "\nservice " in path.read_text()]
    plugins_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as out:
        for outputs, files in [
            ([f"--python_out={out}", f"--mypy_out=quiet:{out}"], sources),
            ([f"--grpc_python_out={out}", f"--mypy_grpc_out=quiet:{out}"], services),
        ]:
            subprocess.run(
                [sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT}/protos", *outputs, *files],
                env=os.environ | {"PATH": plugins_path},
                check=True,
            )
        # protoc derives Python imports from the protobuf package; the stubs live elsewhere.
        return {
            path.name: path.read_text().replace("from ragmeter.v1 ", "from ragmeter.proto ")
            for path in Path(out).rglob("*_pb2*")
        }


if __name__ == "__main__":
    wanted = generate()
    present = {path.name: path.read_text() for path in TARGET.glob("*_pb2*")}
    if "--check" in sys.argv:
        sys.exit(None if wanted == present else "The stubs differ from protos/: run `make protos`.")
    for name in present.keys() - wanted.keys():
        (TARGET / name).unlink()
    for name, text in wanted.items() - present.items():
        (TARGET / name).write_text(text)
