"""Runs one model: tokenises, batches by length, and returns results in the order given."""

import threading
from collections.abc import Iterator, Sequence

import numpy as np
from tokenizers import Tokenizer, Truncation

from ragmeter.inference.checkpoint import Checkpoint, Floats
from ragmeter.inference.graph import BertGraph, DebertaGraph
from ragmeter.inference.runtime import ov
from ragmeter.settings.models import ModelSettings

_GRAPHS = {
    "bert": BertGraph,
    "roberta": BertGraph,
    "xlm-roberta": BertGraph,
    "deberta-v2": DebertaGraph,
}
_BATCH_TOKENS = 768
_MASKED = -1e4


class Encoder:
    def __init__(
        self, checkpoint: Checkpoint, settings: ModelSettings, classify: bool, limit: int = 512
    ) -> None:
        self._weights = checkpoint
        config = checkpoint.config
        self._first_position = (
            config["pad_token_id"] + 1 if "roberta" in config["model_type"] else 0
        )
        self._tokenizer = Tokenizer.from_file(checkpoint.folder / "tokenizer.json").compile()
        self._truncation = Truncation(
            min(limit, config["max_position_embeddings"] - self._first_position)
        )
        graph = _GRAPHS[config["model_type"]](checkpoint).build(classify)
        options = {"INFERENCE_NUM_THREADS": settings.threads, "ENABLE_CPU_PINNING": False}
        self._request = ov.Core().compile_model(graph, "CPU", options).create_infer_request()
        self._lock = threading.Lock()

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        encodings = self._tokenizer.encode_batch(
            list(texts),
            add_special_tokens=False,
            encode_special_tokens=True,
            padding=None,
            truncation=None,
        )
        return [len(encoding) for encoding in encodings]

    def run(
        self, inputs: Sequence[str] | Sequence[tuple[str, str]]
    ) -> Iterator[tuple[int, Floats]]:
        encodings = self._tokenizer.encode_batch(
            list(inputs), encode_special_tokens=True, padding=None, truncation=self._truncation
        )
        lengths = [len(encoding) for encoding in encodings]
        for batch in _batches(lengths):
            ids = np.zeros((len(batch), lengths[batch[0]]), np.int64)
            types = np.zeros_like(ids)
            mask = np.zeros(ids.shape, np.float32)
            for row, index in enumerate(batch):
                ids[row, : lengths[index]] = encodings[index].ids
                types[row, : lengths[index]] = encodings[index].type_ids
                mask[row, lengths[index] :] = _MASKED
            embedded = self._weights.rows("embeddings.word_embeddings.weight", ids)
            if "embeddings.position_embeddings.weight" in self._weights:
                embedded += self._weights.rows(
                    "embeddings.position_embeddings.weight",
                    np.arange(ids.shape[1]) + self._first_position,
                )
            if "embeddings.token_type_embeddings.weight" in self._weights:
                embedded += self._weights.rows("embeddings.token_type_embeddings.weight", types)
            with self._lock:
                output = self._request.infer([embedded, mask[:, None, None]], share_inputs=True)[0]
            for row, index in enumerate(batch):
                yield index, output[row, : lengths[index]]


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        if batch and (
            (len(batch) + 1) * lengths[batch[0]] > _BATCH_TOKENS
            or lengths[index] < 0.8 * lengths[batch[0]]
        ):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
