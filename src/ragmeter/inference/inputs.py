"""Texts as the graphs take them: tokenised, batched by length and embedded."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from tokenizers import Encoding, Tokenizer, Truncation

from ragmeter.inference.checkpoint import Checkpoint, Floats

# Single texts, or pairs.
Texts = Sequence[str | tuple[str, str]]

_BATCH_TOKENS = 512
# A row's padding depends on its own length alone, and so its result does not on other rows.
_LENGTH_STEP = 8
_MASKED = -1e4
_WORDS = "embeddings.word_embeddings.weight"
_POSITIONS = "embeddings.position_embeddings.weight"
_TYPES = "embeddings.token_type_embeddings.weight"


class Inputs:
    """The vocabulary's embeddings, most of a multilingual model, are read only as needed."""

    def __init__(self, checkpoint: Checkpoint, limit: int) -> None:
        self._weights = checkpoint
        config = checkpoint.config
        is_roberta = "roberta" in config["model_type"]
        self._first_position = config.get("pad_token_id", 1) + 1 if is_roberta else 0
        self._limit = min(limit, config["max_position_embeddings"] - self._first_position)
        try:
            self._tokenizer = Tokenizer.from_file(checkpoint.folder / "tokenizer.json").compile()
        except ValueError as error:
            raise checkpoint.unsupported(f"its tokenizer.json is not valid: {error}") from None

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return [len(encoding) for encoding in self._encode(texts, whole=True)]

    def batches(self, texts: Texts) -> Iterator[tuple[list[int], list[Floats]]]:
        """The places in `texts` of each batch's rows, and the graph's inputs for them."""
        encodings = self._encode(texts, whole=False)
        by_length = defaultdict(list)
        for place, encoding in enumerate(encodings):
            padded = len(encoding) + -len(encoding) % _LENGTH_STEP
            by_length[min(padded, self._limit)].append(place)
        for length, places in sorted(by_length.items(), reverse=True):
            rows = max(_BATCH_TOKENS // length, 1)
            for start in range(0, len(places), rows):
                batch = places[start : start + rows]
                yield batch, self._embed([encodings[place] for place in batch], length)

    def _encode(self, texts: Texts, whole: bool) -> list[Encoding]:
        return self._tokenizer.encode_batch(
            [
                _composed(each) if isinstance(each, str) else [*map(_composed, each)]
                for each in texts
            ],
            add_special_tokens=not whole,
            # "[SEP]" in a user's text is text.
            encode_special_tokens=True,
            padding=None,
            truncation=None if whole else Truncation(self._limit),
        )

    def _embed(self, encodings: list[Encoding], length: int) -> list[Floats]:
        ids = np.zeros((len(encodings), length), np.int64)
        types = np.zeros_like(ids)
        mask = np.full(ids.shape, _MASKED, np.float32)
        for row, encoding in enumerate(encodings):
            ids[row, : len(encoding)] = encoding.ids
            types[row, : len(encoding)] = encoding.type_ids
            mask[row, : len(encoding)] = 0
        embedded = self._weights.rows(_WORDS, ids)
        if _POSITIONS in self._weights:
            embedded += self._weights.rows(_POSITIONS, np.arange(length) + self._first_position)
        if _TYPES in self._weights:
            table = self._weights[_TYPES]
            embedded += table[np.minimum(types, len(table) - 1)]
        return [embedded, mask[:, None, None]]


def _composed(text: str) -> str:
    # The tokenisers do not join decomposed Hangul by themselves.
    return unicodedata.normalize("NFC", text)
