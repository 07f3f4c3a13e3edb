"""The three jobs that ragmeter gives a model. Each is safe to call from several threads."""

from collections.abc import Sequence

import numpy as np

from ragmeter.inference.checkpoint import Checkpoint, Floats
from ragmeter.inference.encoder import Encoder
from ragmeter.settings.models import ModelSettings

Pairs = Sequence[tuple[str, str]]
_LABELS = ("entailment", "neutral", "contradiction")


class EntailmentModel:
    def __init__(self, name: str, settings: ModelSettings) -> None:
        checkpoint = Checkpoint(name)
        columns = {label.lower(): int(at) for at, label in checkpoint.config["id2label"].items()}
        self._columns = [columns[label] for label in _LABELS]
        self._encoder = Encoder(checkpoint, settings, classify=True)

    def predict(self, pairs: Pairs) -> Floats:
        """For each (premise, hypothesis), the chances of entailment, neutral and contradiction."""
        logits = np.empty((len(pairs), 3), np.float32)
        for index, output in self._encoder.run(pairs):
            logits[index] = output[0, self._columns]
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return odds / odds.sum(1, keepdims=True)

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return self._encoder.count_tokens(texts)


class RelevanceModel:
    def __init__(self, name: str, settings: ModelSettings) -> None:
        self._encoder = Encoder(Checkpoint(name), settings, classify=True)

    def score(self, pairs: Pairs) -> Floats:
        """A logit for each (query, passage)."""
        logits = np.empty(len(pairs), np.float32)
        for index, output in self._encoder.run(pairs):
            logits[index] = output[0, 0]
        return logits


class EmbeddingModel:
    def __init__(self, name: str, settings: ModelSettings, pooling: str | None) -> None:
        checkpoint = Checkpoint(name)
        self.dimension: int = checkpoint.config["hidden_size"]
        self._pooling = pooling
        limit = checkpoint.read_json("sentence_bert_config.json").get("max_seq_length", 512)
        self._encoder = Encoder(checkpoint, settings, classify=False, limit=limit)

    def embed(self, texts: Sequence[str]) -> Floats:
        """A unit vector for each text."""
        vectors = np.empty((len(texts), self.dimension), np.float32)
        for index, tokens in self._encoder.run(texts):
            vectors[index] = tokens[0] if self._pooling == "cls" else tokens.mean(0)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
