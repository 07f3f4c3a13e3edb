"""Assigns train, validation and test by group, so that no document or question is in two."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from scipy.cluster.hierarchy import DisjointSet

from ragmeter.golden.duplicates import Duplicates
from ragmeter.models.sample import Sample

SPLITS = TRAIN, VALIDATION, TEST = ("train", "validation", "test")
# Types with a sample or two each would all go to train, if the whole did not outweigh them.
_WHOLE_WEIGHT = 4
_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)(?:[-./]?(\d\d)(?:[-./]?(\d\d))?)?(?!\d)")


@dataclass(frozen=True)
class Assignment:
    # By position, and only for the samples that had no split.
    splits: dict[int, str]
    # The samples that stay out, with the splits that each would link.
    left_out: dict[int, list[str]]


def sources_of(sample: Sample) -> set[tuple[str, str]]:
    """The documents and chunks that answer the sample. Its negatives tie it to nothing."""
    quoted = (each.document_id for each in sample.relevant_evidence())
    return {
        *(("document", name) for name in (*sample.relevant_documents, *quoted) if name),
        *(("chunk", name) for name in sample.relevant_chunks),
    }


def dates_from_versions(samples: Sequence[Sample]) -> dict[str, date]:
    """Each document's latest date, where its version or a sample's source version holds one."""
    dates: dict[str, date] = {}
    for sample in samples:
        versions = {each.document_id: each.document_version for each in sample.evidence}
        for document in sample.relevant_documents:
            if found := _DATE.search(versions.get(document) or sample.source_version or ""):
                try:
                    day = date(*(int(part or 1) for part in found.groups()))
                except ValueError:
                    continue
                dates[document] = max(day, dates.get(document, day))
    return dates


def assign(
    samples: Sequence[Sample],
    duplicates: Duplicates,
    shares: Mapping[str, float],
    held_out: Collection[str] = (),
) -> Assignment:
    """The documents in `held_out` go to test. The result does not depend on the rows' order."""
    order = sorted(range(len(samples)), key=lambda at: _shuffled(samples[at].id))
    paraphrases = DisjointSet(order)
    for later, earlier in duplicates.pairs(order, across_audiences=True):
        paraphrases.merge(later, earlier)

    groups = _Groups({("document", name): {TEST} for name in held_out})
    left_out, placed = {}, []
    for at in sorted(order, key=lambda at: not samples[at].split):
        links: list[Hashable] = [paraphrases[at], *sources_of(samples[at])]
        splits, own = groups.splits_of(links), samples[at].split
        if not own and len(splits) > 1:
            left_out[at] = sorted(splits)
        else:
            groups.join(links, splits | {own} if own else splits)
            placed.append(at)

    assigned: dict[int, str] = {}
    free: dict[Hashable, list[int]] = defaultdict(list)
    for at in placed:
        if samples[at].split:
            continue
        if splits := groups.splits_of([paraphrases[at]]):
            (assigned[at],) = splits
        else:
            free[groups.root(paraphrases[at])].append(at)

    balance = _Balance([samples[at] for at in placed], shares)
    for at in placed:
        if split := samples[at].split or assigned.get(at):
            balance.add([samples[at]], split)
    for group in sorted(free.values(), key=len, reverse=True):
        members = [samples[at] for at in group]
        split = balance.best_split(members)
        balance.add(members, split)
        assigned |= dict.fromkeys(group, split)
    return Assignment(assigned, left_out)


def _shuffled(sample_id: str) -> bytes:
    return hashlib.sha256(sample_id.encode()).digest()


class _Groups:
    """Documents, chunks and paraphrases that are tied together, and the splits that they are in."""

    def __init__(self, splits: dict[Hashable, set[str]]) -> None:
        self._sets: DisjointSet[Hashable] = DisjointSet(splits)
        self._splits = splits

    def root(self, link: Hashable) -> Hashable:
        self._sets.add(link)
        return self._sets[link]

    def splits_of(self, links: Sequence[Hashable]) -> set[str]:
        return {split for link in links for split in self._splits.get(self.root(link), ())}

    def join(self, links: Sequence[Hashable], splits: set[str]) -> None:
        for link in links[1:]:
            self._sets.merge(links[0], link)
        self._splits[self.root(links[0])] = splits


class _Balance:
    """Keeps each split near its share of every type, and of the whole."""

    def __init__(self, samples: Sequence[Sample], shares: Mapping[str, float]) -> None:
        self._totals = _strata(samples)
        self._shares = {split: share for split, share in shares.items() if share > 0}
        self._held: dict[str, Counter[str | None]] = defaultdict(Counter)

    def add(self, members: Sequence[Sample], split: str) -> None:
        self._held[split].update(_strata(members))

    def best_split(self, members: Sequence[Sample]) -> str:
        strata = _strata(members).items()

        def added_error(split: str) -> float:
            """How much the squared distances from the targets grow, each against its target."""
            held, share = self._held[split], self._shares[split]
            growth = {kind: n * (2 * held[kind] + n) / self._totals[kind] for kind, n in strata}
            growth[None] *= _WHOLE_WEIGHT
            return sum(growth.values()) / share

        return min(self._shares, key=added_error)


def _strata(samples: Sequence[Sample]) -> Counter[str | None]:
    strata: Counter[str | None] = Counter(sample.question_type or "" for sample in samples)
    strata[None] = len(samples)
    return strata
