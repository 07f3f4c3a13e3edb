"""Starts programs, restarts one that dies, and leaves none behind."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn, Self

from ragmeter.errors import Unavailable
from ragmeter.serving.access import listen

_STOP_SECONDS = 15
_REMINDER_SECONDS = 60
_LONGEST_PAUSE_SECONDS = 30
_LARGEST_LOG_BYTES = 20 << 20
_PR_SET_PDEATHSIG = 1


@dataclass
class Program:
    name: str
    command: Sequence[str]
    addresses: Sequence[tuple[str, int]]
    is_healthy: Callable[[], bool]
    folder: Path | None = None
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass
class _Child:
    program: Program
    process: subprocess.Popen[bytes]
    start_time: float
    # The time from one start to the next, which grows while the program keeps dying.
    pause: float = 1.0


class Supervisor:
    """Leaving it stops the programs, the last started first."""

    def __init__(self, logs: Path, report: Callable[[str], None] = print) -> None:
        self._logs = logs
        self._report = report
        self._children: dict[str, _Child] = {}
        self._groups: list[list[str]] = []

    def __enter__(self) -> Self:
        self._logs.mkdir(parents=True, exist_ok=True)
        return self

    def __exit__(self, *error: object) -> None:
        for group in reversed(self._groups):
            processes = [self.process(name) for name in group]
            for process in processes:
                process.terminate()
            deadline = time.monotonic() + _STOP_SECONDS
            for process in processes:
                try:
                    process.wait(max(deadline - time.monotonic(), 0))
                except subprocess.TimeoutExpired:
                    process.kill()
                    process.wait()

    def process(self, name: str) -> subprocess.Popen[bytes]:
        return self._children[name].process

    def log_file(self, name: str) -> Path:
        return self._logs / f"{name}.log"

    def start(self, *programs: Program) -> None:
        """Returns at once. Raises BadInput if a port is taken."""
        check_ports(programs)
        self._groups.append([])
        for program in programs:
            self._children[program.name] = _Child(program, self._spawn(program), time.monotonic())
            self._groups[-1].append(program.name)

    def wait_until_healthy(self, *names: str) -> None:
        """Waits for those named, or for all. Raises Unavailable if any program ends."""
        reminded = time.monotonic()
        for name in names or self._children:
            while not self._children[name].program.is_healthy():
                for other, child in self._children.items():
                    if child.process.poll() is not None:
                        raise Unavailable(f"{other} did not start.\n{self.last_words(other)}")
                if time.monotonic() - reminded > _REMINDER_SECONDS:
                    self._report(f"Still waiting for {name} (see {self.log_file(name)}).")
                    reminded = time.monotonic()
                time.sleep(0.25)

    def keep_running(self) -> NoReturn:
        while True:
            time.sleep(0.5)
            self.restart_the_dead()

    def restart_the_dead(self) -> None:
        now = time.monotonic()
        for name, child in self._children.items():
            age = now - child.start_time
            if child.process.poll() is None or age < child.pause:
                continue
            self._report(
                f"{name} ended with status {child.process.returncode}: starting it again "
                f"(see {self.log_file(name)})"
            )
            was_stable = age > 2 * _LONGEST_PAUSE_SECONDS
            child.pause = 1.0 if was_stable else min(child.pause * 2, _LONGEST_PAUSE_SECONDS)
            child.process, child.start_time = self._spawn(child.program), now

    def last_words(self, name: str) -> str:
        lines = self.log_file(name).read_text(errors="replace").splitlines()
        return "\n".join([*lines[-12:], f"(from {self.log_file(name)})"])

    def _spawn(self, program: Program) -> subprocess.Popen[bytes]:
        log = self.log_file(program.name)
        if log.exists() and log.stat().st_size > _LARGEST_LOG_BYTES:
            log.replace(log.with_suffix(".old.log"))
        with log.open("ab") as output:
            return subprocess.Popen(
                program.command,
                cwd=program.folder,
                env={**os.environ, **program.environment},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                # Ctrl-C reaches the supervisor alone, which then stops them in order.
                start_new_session=True,
                preexec_fn=_end_with_parent() if sys.platform == "linux" else None,
            )


def check_ports(programs: Sequence[Program]) -> None:
    for program in programs:
        for address in program.addresses:
            listen(*address).close()


def _end_with_parent() -> Callable[[], object]:
    """Even a supervisor that is killed outright leaves no orphans."""
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
