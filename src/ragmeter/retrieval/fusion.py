"""Joins a dense and a lexical ranking."""

from collections.abc import Hashable, Mapping
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)

# How deep each search goes before the two are joined.
POOL = 50


def fuse(
    dense: Mapping[Key, float], lexical: Mapping[Key, float], dense_weight: float
) -> list[tuple[Key, float]]:
    """A weighted sum of scores, each scaled to 0..1 within its list, best first.

    Unlike a fusion of ranks, it keeps a clear winner of one search ahead of the other's guesses.
    """
    fused: dict[Key, float] = {}
    for scores, weight in ((lexical, 1 - dense_weight), (dense, dense_weight)):
        low, high = min(scores.values(), default=0), max(scores.values(), default=0)
        if scores is lexical and len(scores) < POOL:
            low = 0  # The chunks left out share no term with the query.
        for key, score in scores.items():
            scaled = (score - low) / (high - low) if high > low else 1
            fused[key] = fused.get(key, 0) + weight * scaled
    return sorted(fused.items(), key=lambda item: -item[1])
