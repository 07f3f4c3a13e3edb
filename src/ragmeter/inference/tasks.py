"""The three jobs that ragmeter gives a model. Each is safe to call from several threads."""

from collections.abc import Sequence

import numpy as np

from ragmeter.inference.bert import Head
from ragmeter.inference.checkpoint import Checkpoint, Floats
from ragmeter.inference.encoder import MOST_TOKENS, Encoder
from ragmeter.settings.models import ModelSettings

Pairs = Sequence[tuple[str, str]]

_COLUMNS = {"entailment": 0, "neutral": 1, "not_entailment": 1, "contradiction": 2}
_POOLINGS = {"mean": Head.MEAN, "mean_tokens": Head.MEAN, "cls": Head.CLS, "cls_token": Head.CLS}
_PLAIN_MODULES = ("Transformer", "Pooling", "Normalize")


def _labels(checkpoint: Checkpoint) -> list[str]:
    labels = checkpoint.config.get("id2label", {})
    return [str(labels[key]).lower() for key in sorted(labels, key=int)]


class EntailmentModel:
    def __init__(self, checkpoint: Checkpoint, settings: ModelSettings) -> None:
        labels = _labels(checkpoint)
        if "entailment" not in labels or len(labels) < 2 or not set(labels) <= set(_COLUMNS):
            raise checkpoint.unsupported(
                "an entailment model's id2label names entailment, neutral and contradiction, "
                "or entailment and not_entailment"
            )
        self._columns = np.eye(3, dtype=np.float32)[[_COLUMNS[label] for label in labels]]
        self._encoder = Encoder(checkpoint, Head.LOGITS, settings)

    def predict(self, pairs: Pairs) -> Floats:
        """For each (premise, hypothesis), the chances of entailment, neutral and contradiction."""
        logits = self._encoder.run(pairs)
        odds = np.exp(logits - logits.max(1, keepdims=True))
        chances: Floats = odds / odds.sum(1, keepdims=True) @ self._columns
        return chances

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return self._encoder.inputs.count_tokens(texts)


class RelevanceModel:
    def __init__(self, checkpoint: Checkpoint, settings: ModelSettings) -> None:
        if len(_labels(checkpoint)) != 1:
            raise checkpoint.unsupported("a relevance model is a cross-encoder with one label")
        self._encoder = Encoder(checkpoint, Head.LOGITS, settings)

    def score(self, pairs: Pairs) -> Floats:
        """A logit for each (query, passage)."""
        return self._encoder.run(pairs)[:, 0]

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return self._encoder.inputs.count_tokens(texts)


class EmbeddingModel:
    def __init__(
        self, checkpoint: Checkpoint, settings: ModelSettings, pooling: str | None
    ) -> None:
        for module in checkpoint.read_json("modules.json"):
            if not module["type"].endswith(_PLAIN_MODULES):
                raise checkpoint.unsupported(f"it has a {module['type']} module")
        pooling = pooling or _own_pooling(checkpoint)
        if pooling not in _POOLINGS:
            raise checkpoint.unsupported(f"its pooling is {pooling}, and not mean or cls")
        limit = checkpoint.read_json("sentence_bert_config.json").get("max_seq_length")
        self._encoder = Encoder(checkpoint, _POOLINGS[pooling], settings, limit or MOST_TOKENS)
        self.dimension: int = checkpoint.config["hidden_size"]

    def embed(self, texts: Sequence[str]) -> Floats:
        """A unit vector for each text."""
        vectors = self._encoder.run(texts)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors


def _own_pooling(checkpoint: Checkpoint) -> str:
    config = checkpoint.read_json("1_Pooling/config.json")
    prefix = "pooling_mode_"
    modes = [
        key.removeprefix(prefix) for key, on in config.items() if key.startswith(prefix) and on
    ]
    return str(config.get("pooling_mode") or "+".join(modes) or "mean")
