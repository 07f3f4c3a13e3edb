"""Cuts a stream into lists."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """`itertools.batched`, which Python 3.11 lacks."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def batched_by(items: Iterable[T], weight: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    """Lists that weigh at most the limit. A heavier item goes alone."""
    batch: list[T] = []
    total = 0
    for item in items:
        total += (own := weight(item))
        if batch and total > limit:
            yield batch
            batch, total = [], own
        batch.append(item)
    if batch:
        yield batch
