"""Turns a checkpoint into a compiled model, once for each machine."""

import hashlib
import json
import os
import platform
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from ragmeter.errors import BadInput
from ragmeter.formats import replacing
from ragmeter.inference.bert import BertGraph, Head, Product, float_product
from ragmeter.inference.checkpoint import Checkpoint, Floats
from ragmeter.inference.deberta import DebertaGraph
from ragmeter.inference.inputs import Inputs
from ragmeter.inference.quantise import Channels, IntegerProduct, integers_are_faster
from ragmeter.inference.runtime import Node, core, ov
from ragmeter.settings import cache_folder
from ragmeter.settings.models import ModelSettings

GRAPHS = {
    "bert": BertGraph,
    "roberta": BertGraph,
    "xlm-roberta": BertGraph,
    "deberta-v2": DebertaGraph,
}

_HERE = Path(__file__).parent
_SOURCES = ("bert.py", "deberta.py", "quantise.py", "compiler.py", "calibration.json")
_FLOAT32 = {"INFERENCE_PRECISION_HINT": "f32"}
# More streams would each hold their own activations; further cores join these streams.
_MOST_STREAMS = 4
# The error of the integer graph, over the spread of the outputs, above which it is not used.
_TOLERATED_ERROR = 0.12


def compiled_model(
    checkpoint: Checkpoint, head: Head, settings: ModelSettings, inputs: Callable[[], Inputs]
) -> ov.CompiledModel:
    """Several processes may call this at once: one compiles, and the others wait for it."""
    # On ARM, OpenVINO would choose f16, on which these graphs have not been tried.
    precision = settings.precision if platform.machine() == "x86_64" else "exact"
    options = {
        "INFERENCE_NUM_THREADS": settings.threads,
        "NUM_STREAMS": min(settings.threads or os.cpu_count() or 1, _MOST_STREAMS),
        "ENABLE_CPU_PINNING": False,
        **({} if precision == "fast" else _FLOAT32),
    }
    path = cache_folder() / "compiled" / f"{_cache_key(checkpoint, head, precision)}.blob"
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            # One lock for all models, since each takes over a gigabyte while it is compiled.
            with FileLock(path.with_name("lock")):
                if not path.exists():
                    model = None
                    if precision != "exact" and integers_are_faster():
                        model = _compile_integer(checkpoint, head, inputs(), options)
                    _save(model or _compile_float(checkpoint, head, options), path)
        blob = path.read_bytes()
    except OSError as error:
        raise BadInput(f"cannot keep compiled models in {path.parent}: {error.strerror}") from None
    try:
        return core.import_model(blob, "CPU", options)
    except RuntimeError as error:
        raise BadInput(f"the compiled model {path} is damaged: delete it") from error


def _save(model: ov.CompiledModel, path: Path) -> None:
    with replacing(path) as file:
        file.buffer.write(model.export_model().getbuffer())
        file.flush()
        os.fsync(file.fileno())


def _cache_key(checkpoint: Checkpoint, head: Head, precision: str) -> str:
    processor = [
        core.get_property("CPU", key) for key in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
    ]
    weights = checkpoint.weights_file.stat()
    limit = os.environ.get("ONEDNN_MAX_CPU_ISA")
    facts = (
        checkpoint.fingerprint,
        weights.st_mtime // 1,
        head,
        precision,
        ov.__version__,
        processor,
        limit,
    )
    sources = b"".join((_HERE / name).read_bytes() for name in _SOURCES)
    return hashlib.sha256(repr(facts).encode() + sources).hexdigest()[:24]


def _graph(checkpoint: Checkpoint, head: Head, product: Product) -> ov.Model:
    return GRAPHS[checkpoint.config["model_type"]](checkpoint, product).build(head)


def _compile_float(checkpoint: Checkpoint, head: Head, options: dict[str, Any]) -> ov.CompiledModel:
    return core.compile_model(_graph(checkpoint, head, float_product), "CPU", options)


def _compile_integer(
    checkpoint: Checkpoint, head: Head, inputs: Inputs, options: dict[str, Any]
) -> ov.CompiledModel | None:
    """The integer graph, or None if it strays from the exact one with this model or processor."""
    pairs = [tuple(pair) for pair in json.loads((_HERE / "calibration.json").read_bytes())]
    texts = pairs if head == Head.LOGITS else [text for pair in pairs for text in pair]
    batches = [batch for _, batch in inputs.batches(texts)]
    expected, channels = _observe(checkpoint, head, batches, options)
    graph = _graph(checkpoint, head, IntegerProduct(channels))
    model = core.compile_model(graph, "CPU", options)
    error = np.concatenate([model(batch)[0] for batch in batches]) - expected
    return model if (error**2).mean() <= _TOLERATED_ERROR**2 * expected.var(0).mean() else None


def _observe(
    checkpoint: Checkpoint, head: Head, batches: list[list[Floats]], options: dict[str, Any]
) -> tuple[Floats, dict[str, Channels]]:
    """The exact graph's outputs, and what enters each of its matrix products."""
    taps: dict[str, Node] = {}

    def tapped(name: str, x: Node, weight: Floats, bias: Floats) -> Node:
        taps[name] = x
        return float_product(name, x, weight, bias)

    graph = _graph(checkpoint, head, tapped)
    graph.add_outputs([x.output(0) for x in taps.values()])
    model = core.compile_model(graph, "CPU", {**options, **_FLOAT32, "NUM_STREAMS": 1})
    outputs = []
    tokens = defaultdict(list)
    for batch in batches:
        output, *activations = model(batch).to_tuple()
        outputs.append(output)
        is_token = batch[1].ravel() == 0
        for name, values in zip(taps, activations, strict=True):
            tokens[name].append(values[is_token])
    channels = {name: Channels.of(np.concatenate(parts)) for name, parts in tokens.items()}
    return np.concatenate(outputs), channels
