"""What the benchmarks and the fitting scripts share."""

import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table


def data_folder() -> Path:
    """The public data sets, laid out as docs/benchmarks.md describes."""
    folder = Path(os.environ.get("BENCH_DATA", Path(__file__).parents[2] / "shared/data"))
    if not folder.is_dir():
        sys.exit(f"No data in {folder}: set BENCH_DATA to the folder (see docs/benchmarks.md).")
    return folder


def read_jsonl(name: str) -> list[dict[str, Any]]:
    with (data_folder() / name).open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def fold_of(group: str, folds: int) -> int:
    """A fixed split: a group's fold depends on its name alone."""
    return int.from_bytes(hashlib.sha256(group.encode()).digest()[:8]) % folds


def bootstrap_interval(
    statistic: Callable[[np.ndarray], float], groups: Sequence[Any], rounds: int = 1000
) -> tuple[float, float]:
    """The 95% interval of `statistic(row indices)`, resampling whole groups."""
    rows: dict[Any, list[int]] = {}
    for index, group in enumerate(groups):
        rows.setdefault(group, []).append(index)
    members = [np.array(indices) for indices in rows.values()]
    draws = np.random.default_rng(0).integers(len(members), size=(rounds, len(members)))
    values = [statistic(np.concatenate([members[group] for group in draw])) for draw in draws]
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return float(low), float(high)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Prints Markdown, ready for docs/benchmarks.md."""
    table = Table(*header, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row))
    Console(width=200, markup=False).print(f"\n{title}", table)
