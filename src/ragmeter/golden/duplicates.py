"""Finds the samples that ask the same thing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ragmeter.models.sample import Sample
from ragmeter.sampling.meaning import Meaning, Question, Reader, closest_first
from ragmeter.sampling.wording import is_misspelling, same_details

Pair = tuple[int, int]

_BLOCK = 256
# A shorter question changes its meaning with one more word.
_STEMS_TO_SPARE_ONE = 4
_SHORTEST_MISSPELLING = 5
_COMPARED = 8


class Duplicates:
    """Compares by wording in linear time, and with a `reader` by meaning too."""

    def __init__(self, samples: Sequence[Sample], reader: Reader | None, threshold: float) -> None:
        self._questions = [Question.of(sample, sample.question_type) for sample in samples]
        self._wordings = [question.wording() for question in self._questions]
        self._reader, self._threshold = reader, threshold
        self._meanings: dict[int, Meaning] = {}

    def pairs(self, among: Sequence[int], across_audiences: bool) -> list[Pair]:
        """(later, earlier) in the order of `among`: enough pairs to link all that are alike.

        Another tenant's equal question is no duplicate, but in another split it is a leak.
        """
        groups: dict[object, list[int]] = defaultdict(list)
        for at in among:
            question = self._questions[at]
            audience = None if across_audiences else (question.app, question.audience())
            if question.text.strip():
                groups[audience, self._wordings[at].numbers].append(at)
        alike = [group for group in groups.values() if len(group) > 1]
        found = [pair for group in alike for pair in self._by_wording(group)]
        if self._reader:
            unread = [at for group in alike for at in group if at not in self._meanings]
            meanings = self._reader.read([self._questions[at] for at in unread])
            self._meanings.update(zip(unread, meanings, strict=True))
            found += [pair for group in alike for pair in self._by_meaning(group)]
        return list(dict.fromkeys(found))

    def _by_wording(self, group: list[int]) -> Iterator[Pair]:
        """The same content words, one more, or one of them misspelt."""
        # A set's key is the sum of its hashes, so leaving a word out is one subtraction.
        whole: dict[int, list[int]] = defaultdict(list)
        shortened: dict[int, list[int]] = defaultdict(list)
        spellings: dict[tuple[int, str], list[tuple[int, str]]] = defaultdict(list)
        for at in group:
            wording = self._wordings[at]
            key = hash(wording.asks) + sum(map(hash, wording.stems or wording.fillers))
            near = whole[key][:_COMPARED] + shortened.get(key, [])[:_COMPARED]
            for stem in wording.stems:
                rest = key - hash(stem)
                if len(wording.stems) > _STEMS_TO_SPARE_ONE:
                    near += whole.get(rest, [])[:_COMPARED]
                    shortened[rest].append(at)
                if len(stem) >= _SHORTEST_MISSPELLING and len(wording.stems) > 1:
                    others = spellings[rest, stem[0]]
                    near += [each for each, word in others[-2:] if is_misspelling(stem, word)]
                    others.append((at, stem))
            whole[key].append(at)
            for earlier in dict.fromkeys(near):
                if same_details(wording, self._wordings[earlier], model_similarity=0):
                    yield at, earlier

    def _by_meaning(self, group: list[int]) -> Iterator[Pair]:
        meanings = [self._meanings[at] for at in group]
        vectors = np.stack([meaning.vector for meaning in meanings])
        for start in range(0, len(group), _BLOCK):
            block = vectors[start : start + _BLOCK] @ vectors[: start + _BLOCK].T
            for later, row in enumerate(block, start):
                for earlier in closest_first(row, row[:later] >= self._threshold):
                    if meanings[later].matches(meanings[earlier]):
                        yield group[later], group[earlier]
