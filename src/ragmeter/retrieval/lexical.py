"""BM25, as sparse vectors for a Qdrant server and as postings in memory."""

import re
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import mmh3
import numpy as np
import Stemmer
from numpy.typing import NDArray

from ragmeter.text.korean import korean_stem
from ragmeter.text.terms import normalise, word_terms, words

K1 = 1.2
B = 0.75

# This bit of a term's id marks a pair of words, which weighs less than a word.
_PAIR = 1 << 31
_PAIR_WEIGHT = 0.3
_WRITTEN_WORD = re.compile(r"[^\W_]+")
_HANGUL = re.compile("[가-힣]+")
_stemmer = Stemmer.Stemmer("english")
_stemmer_lock = threading.Lock()


class Sparse(NamedTuple):
    indices: NDArray[np.uint32]
    values: NDArray[np.float32]


def _term_ids(tokens: Iterable[str]) -> list[int]:
    return [abs(mmh3.hash(token)) for token in tokens]


def _own_ids(text: str) -> list[int]:
    """Stems, and each two stems in a row, which reward words that stand together."""
    content = list(filter(None, map(word_terms, words(text))))
    single = [term for found in content for term in found]
    pairs = ["".join((*first, " ", *second)) for first, second in pairwise(content)]
    if not text.isascii():
        single += _korean_pieces(text)
    return _term_ids(single) + [code | _PAIR for code in _term_ids(pairs)]


def _korean_pieces(text: str) -> Iterator[str]:
    """The stemmer is a guess, so pairs of characters as written count too, and single syllables."""
    for word in _WRITTEN_WORD.findall(normalise(text)):
        if runs := _HANGUL.findall(word):
            yield from (f"+{word[at : at + 2]}" for at in range(max(len(word) - 1, 1)))
            yield from (f"-{syllable}" for run in runs for syllable in korean_stem(run))


def own_query(text: str) -> list[int]:
    return sorted(set(_own_ids(text)))


def qdrant_bm25_query(text: str) -> list[int]:
    """The terms as the `Qdrant/bm25` model names them. Its stop words just match nothing."""
    with _stemmer_lock:
        stems = _stemmer.stemWords(re.findall(r"\w+", text.lower()))
    return sorted(set(_term_ids(stems)))


def term_counts(text: str) -> Sparse:
    counts = Counter(_own_ids(text))
    return Sparse(np.fromiter(counts, np.uint32), np.fromiter(counts.values(), np.float32))


def bm25_weights(counted: Sparse, average_length: float) -> Sparse:
    """BM25's weights but for the IDF, which depends on the rest of the corpus."""
    indices, counts = counted
    relative_length = float(counts.sum()) / (average_length or 1)
    weights = counts * (K1 + 1) / (counts + K1 * (1 - B + B * relative_length))
    weights[indices >= _PAIR] *= _PAIR_WEIGHT
    return Sparse(indices, weights.astype(np.float32, copy=False))


def bm25_vectors(texts: Iterable[str]) -> list[Sparse]:
    counted = [term_counts(text) for text in texts]
    average = sum(float(each.values.sum()) for each in counted) / max(len(counted), 1)
    return [bm25_weights(each, average) for each in counted]


class Postings:
    """Sparse vectors sorted by term, so that a query reads only its own terms' rows."""

    def __init__(self, vectors: Sequence[Sparse]) -> None:
        indices = np.concatenate([np.empty(0, np.uint32), *(each.indices for each in vectors)])
        values = np.concatenate([np.empty(0, np.float32), *(each.values for each in vectors)])
        rows = np.arange(len(vectors), dtype=np.int32).repeat(
            [len(each.indices) for each in vectors]
        )
        order = np.argsort(indices)
        self._terms, self._rows, self._weights = indices[order], rows[order], values[order]

    def scores(self, query: Sequence[int], allowed: NDArray[np.bool_]) -> NDArray[np.float32]:
        """The IDF counts allowed rows alone: one tenant's text never moves another's ranking."""
        scores = np.zeros(len(allowed), np.float32)
        total = np.count_nonzero(allowed)
        wanted = np.array(query, np.uint32)
        starts, ends = self._terms.searchsorted(wanted), self._terms.searchsorted(wanted, "right")
        for start, end in zip(starts, ends, strict=True):
            rows = self._rows[start:end]
            having = np.count_nonzero(allowed[rows])
            scores[rows] += self._weights[start:end] * np.log1p(
                (total - having + 0.5) / (having + 0.5)
            )
        return scores
