"""Questions as vectors, and when two of them are paraphrases."""

import hashlib
import math
import zlib
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ragmeter.models.base import Record
from ragmeter.models.evaluation import QuestionType
from ragmeter.models.interaction import Interaction
from ragmeter.models.sample import Sample
from ragmeter.privacy import PLACEHOLDER
from ragmeter.sampling.wording import Wording, read_wording, same_details
from ragmeter.text.terms import normalise, terms

Vectors = NDArray[np.float32]

# The model alone puts many unrelated Korean questions close together and misspellings far apart,
# so a quarter of the similarity comes from the letters of the content words.
_LETTER_SHARE = 0.25
_LETTER_SIZE = 128
_CONTEXT_SHARE = 0.4
_PART_SIMILARITY = 0.75
_KEPT_LENGTH = 2000
_EMBEDDED_LENGTH = 500
_CACHED = 10_000
_COMPARED = 8
_STANDALONE_TYPES = frozenset(QuestionType) - {QuestionType.FOLLOW_UP}


class Embedder(Protocol):
    dimension: int

    def embed(self, texts: Sequence[str]) -> Vectors: ...


def _ends(text: str, length: int) -> str:
    """A long text's start and end: a pasted log or a template surrounds the question itself."""
    return text if len(text) <= length else f"{text[: length // 2]} {text[-length // 2 :]}"


class Question(Record):
    """As much of a question as decides whether another is the same one."""

    text: str
    # What a follow-up follows.
    context: str = ""
    app: str | None = None
    tenant: str | None = None
    scope: dict[str, str] = Field(default_factory=dict)

    @classmethod
    def of(cls, source: Interaction | Sample, question_type: str | None) -> Self:
        turns = [] if question_type in _STANDALONE_TYPES else source.history
        asked = [turn for turn in turns if turn.role.lower() in ("user", "human")] or turns
        return cls(
            text=_ends(source.question, _KEPT_LENGTH),
            context=_ends(asked[-1].content, _KEPT_LENGTH) if asked else "",
            app=source.app,
            tenant=source.tenant or None,
            scope=source.scope,
        )

    def digest(self) -> bytes:
        """Equal for questions in the very same words, whoever asks them."""
        return hashlib.blake2s(repr((self.text, self.context)).encode()).digest()

    def audience(self) -> int:
        """Equal for questions that the same documents answer. It holds within one process."""
        return hash((self.tenant, *sorted(self.scope.items())))

    def wording(self) -> Wording:
        return _wording(f"{self.text}\n{self.context}")


def _wording(text: str) -> Wording:
    return read_wording(PLACEHOLDER.sub(" ", text))


@dataclass(frozen=True, slots=True)
class Meaning:
    vector: Vectors
    wording: Wording
    # Of a follow-up: the question alone, and what it follows.
    parts: tuple["Meaning", ...] = ()

    def matches(self, other: "Meaning") -> bool:
        """Whether a question whose vector is close to this one is its paraphrase."""
        if self.parts and other.parts:
            # "What about the other plan?" is the same in every conversation, and proves little.
            return all(
                own.vector @ theirs.vector >= _PART_SIMILARITY and own.matches(theirs)
                for own, theirs in zip(self.parts, other.parts, strict=True)
            )
        by_model = self.vector[:-_LETTER_SIZE] @ other.vector[:-_LETTER_SIZE]
        return same_details(self.wording, other.wording, float(by_model) / (1 - _LETTER_SHARE))


def closest_first(similarities: Vectors, eligible: NDArray[np.bool_]) -> list[int]:
    """The few eligible positions that are worth a check with `Meaning.matches`."""
    near = np.flatnonzero(eligible)
    closest: list[int] = near[np.argsort(-similarities[near], kind="stable")[:_COMPARED]].tolist()
    return closest


class Reader:
    """Gives questions their meanings, and remembers the latest. Not thread-safe."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._cache: OrderedDict[bytes, Meaning] = OrderedDict()
        self.size = embedder.dimension + _LETTER_SIZE

    def remembers(self, digest: bytes) -> bool:
        return digest in self._cache

    def read(self, questions: Sequence[Question]) -> list[Meaning]:
        keys = [question.digest() for question in questions]
        found = {key: self._cache.pop(key) for key in keys if key in self._cache}
        new = {key: each for key, each in zip(keys, questions, strict=True) if key not in found}
        vectors = self._vectors([question.text for question in new.values()])
        contexts = iter(self._vectors([each.context for each in new.values() if each.context]))
        for (key, question), vector in zip(new.items(), vectors, strict=True):
            meaning = Meaning(vector.copy(), _wording(question.text))
            if question.context:
                context = Meaning(next(contexts).copy(), _wording(question.context))
                joined = _in_context(vector, context.vector)
                meaning = Meaning(joined, question.wording(), (meaning, context))
            found[key] = meaning
        self._cache.update(found)
        while len(self._cache) > _CACHED:
            self._cache.popitem(last=False)
        return [found[key] for key in keys]

    def _vectors(self, texts: Sequence[str]) -> Vectors:
        vectors = np.zeros((len(texts), self.size), np.float32)
        if texts:
            plain = [" ".join(normalise(PLACEHOLDER.sub(" ", text)).split()) for text in texts]
            embedded = self._embedder.embed([_ends(text, _EMBEDDED_LENGTH) for text in plain])
            vectors[:, :-_LETTER_SIZE] = embedded * math.sqrt(1 - _LETTER_SHARE)
            for letters, text in zip(vectors[:, -_LETTER_SIZE:], plain, strict=True):
                for term in set(terms(text)) or {text}:
                    letters += _letters(term[:40])
                letters *= math.sqrt(_LETTER_SHARE / (letters @ letters or 1))
        return vectors


def _in_context(question: Vectors, context: Vectors) -> Vectors:
    """Follow-ups are close only if both parts are. The shift keeps the parts from mixing."""
    shifted = np.concatenate([np.roll(part, 1) for part in np.split(context, [-_LETTER_SIZE])])
    vector = math.sqrt(1 - _CONTEXT_SHARE) * question + math.sqrt(_CONTEXT_SHARE) * shifted
    return np.asarray(vector / np.linalg.norm(vector), np.float32)


@lru_cache(maxsize=8192)
def _letters(term: str) -> Vectors:
    """The term's letter triples, hashed into a vector."""
    padded = f" {term} "
    pieces = [padded[at : at + 3] for at in range(len(term))] if term.isascii() else [term]
    vector = np.zeros(_LETTER_SIZE, np.float32)
    for piece in pieces:
        code = zlib.crc32(piece.encode(errors="replace"))
        vector[code % _LETTER_SIZE] += (1 if code >> 31 else -1) / math.sqrt(len(pieces))
    return vector
