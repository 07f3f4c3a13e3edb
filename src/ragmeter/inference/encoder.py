"""Runs one model on any number of texts."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ragmeter.inference.bert import Head
from ragmeter.inference.checkpoint import Checkpoint, Floats
from ragmeter.inference.compiler import GRAPHS, compiled_model
from ragmeter.inference.inputs import Inputs, Texts
from ragmeter.inference.runtime import ov
from ragmeter.settings.models import ModelSettings

MOST_TOKENS = 512
_SIZES = (
    "hidden_size",
    "num_attention_heads",
    "num_hidden_layers",
    "max_position_embeddings",
    "layer_norm_eps",
)


class Encoder:
    """Safe to call from several threads. A text beyond `limit` tokens loses its end."""

    def __init__(
        self, checkpoint: Checkpoint, head: Head, settings: ModelSettings, limit: int = MOST_TOKENS
    ) -> None:
        _require_supported(checkpoint)
        # A large vocabulary takes as long to load as the graph does.
        with ThreadPoolExecutor(1) as pool:
            inputs = pool.submit(Inputs, checkpoint, min(limit, MOST_TOKENS))
            model = compiled_model(checkpoint, head, settings, inputs.result)
        self.inputs = inputs.result()
        self._width: int = model.output(0).partial_shape[1].get_length()
        self._queue = ov.AsyncInferQueue(model)
        self._queue.set_callback(_store_rows)
        self._lock = threading.Lock()

    def run(self, texts: Texts) -> Floats:
        """A row for each text or pair of texts."""
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        outputs = np.empty((len(places), self._width), np.float32)
        with self._lock:
            for rows, batch in self.inputs.batches(list(places)):
                self._queue.start_async(batch, (outputs, rows))
            self._queue.wait_all()
        return outputs[[places[text] for text in texts]]


def _store_rows(request: ov.InferRequest, target: tuple[Floats, list[int]]) -> None:
    outputs, rows = target
    outputs[rows] = request.get_output_tensor().data


def _require_supported(checkpoint: Checkpoint) -> None:
    config = checkpoint.config
    if (kind := config.get("model_type")) not in GRAPHS:
        raise checkpoint.unsupported(f"its type is {kind}, and not one of {', '.join(GRAPHS)}")
    if missing := [key for key in _SIZES if key not in config]:
        raise checkpoint.unsupported(f"its config.json has no {missing[0]}")
    if config.get("embedding_size", config["hidden_size"]) != config["hidden_size"]:
        raise checkpoint.unsupported("its embedding_size differs from its hidden_size")
