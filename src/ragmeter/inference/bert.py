"""BERT, RoBERTa and XLM-R as an OpenVINO graph: embeddings and a mask in, a vector a row out."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, ClassVar

import numpy as np

from ragmeter.inference.checkpoint import Checkpoint, Floats
from ragmeter.inference.runtime import Node, floats, ints, ops, ov

# Computes x @ weight.T + bias. The name is that of x, which several products may share.
Product = Callable[[str, Node, Floats, Floats], Node]


class Head(StrEnum):
    """What becomes of the last layer's token vectors."""

    LOGITS = "logits"
    CLS = "cls"
    MEAN = "mean"


def float_product(name: str, x: Node, weight: Floats, bias: Floats) -> Node:
    return ops.add(ops.matmul(x, floats(weight), False, True), floats(bias[None]))


def cut(x: Node, start: Node, stop: Node, axis: int) -> Node:
    return ops.slice(x, start, stop, ints(1), ints(axis))


class BertGraph:
    """Outside attention, the tokens of all rows form one matrix of [tokens, width]."""

    projections = ("query", "key", "value")
    score_terms = 1
    # For each option of config.json: what its absence means, and the value that is built here.
    options: ClassVar[dict[str, tuple[Any, Any]]] = {
        "hidden_act": ("gelu", "gelu"),
        "position_embedding_type": ("absolute", "absolute"),
        "is_decoder": (False, False),
    }

    def __init__(self, checkpoint: Checkpoint, product: Product) -> None:
        self.weights = checkpoint
        self.config = checkpoint.config
        for option, (default, supported) in self.options.items():
            if (value := self.config.get(option, default)) != supported:
                raise checkpoint.unsupported(f"its {option} is {value}, and not {supported}")
        self.product = product
        self.width = self.config["hidden_size"]
        self.heads = self.config["num_attention_heads"]
        self.head_size = self.width // self.heads
        self.scale = (self.head_size * self.score_terms) ** -0.5
        self.embedded = ops.parameter([-1, -1, self.width], np.float32, name="embedded")
        # 0 at a token, and very negative at padding.
        self.mask = ops.parameter([-1, 1, 1, -1], np.float32, name="mask")
        shape = ops.shape_of(self.embedded)
        self.rows, self.length = (ops.gather(shape, ints(axis), ints(0)) for axis in (0, 1))

    def build(self, head: Head) -> ov.Model:
        x = self.norm(self.flatten(self.embedded), "embeddings.LayerNorm")
        layers = self.config["num_hidden_layers"]
        for layer in range(layers):
            first_only = head != Head.MEAN and layer == layers - 1
            x = self.layer(x, f"encoder.layer.{layer}", first_only)
        if head == Head.LOGITS:
            x = self.classifier(x)
        elif head == Head.MEAN:
            shares = ops.softmax(ops.squeeze(self.mask, ints(1)), 2)
            x = self.flatten(ops.matmul(shares, self.by_row(x, self.width), False, False))
        return ov.Model([x], [self.embedded, self.mask])

    def classifier(self, x: Node) -> Node:
        if "classifier.dense.weight" in self.weights:
            return self.exact(ops.tanh(self.exact(x, "classifier.dense")), "classifier.out_proj")
        return self.exact(ops.tanh(self.exact(x, "pooler.dense")), "classifier")

    def layer(self, x: Node, name: str, first_only: bool) -> Node:
        """With `first_only`, it finishes only the first token, which is all the head reads."""

        def linear(role: str, x: Node, part: str, scale: float = 1.0) -> Node:
            product = float_product if first_only and role != "input" else self.product
            weight, bias = (self.weights[f"{name}.{part}.{kind}"] for kind in ("weight", "bias"))
            return product(f"{name}.{role}", x, weight * scale, bias * scale)

        query, key, value = (f"attention.self.{part}" for part in self.projections)
        kept = x
        if first_only:
            kept = self.flatten(cut(self.by_row(x, self.width), ints(0), ints(1), 1))
        queries = self.by_head(linear("first" if first_only else "input", kept, query, self.scale))
        keys = self.by_head(linear("input", x, key))
        values = self.by_head(linear("input", x, value))
        scores = ops.matmul(queries, keys, False, True)
        scores = ops.add(scores, self.score_bias(queries, keys, name, first_only))
        x = ops.matmul(ops.softmax(scores, 3), values, False, False)
        x = self.flatten(ops.transpose(x, ints(0, 2, 1, 3)))
        x = ops.add(linear("attended", x, "attention.output.dense"), kept)
        x = self.norm(x, f"{name}.attention.output.LayerNorm")
        activated = ops.gelu(linear("middle", x, "intermediate.dense"), "erf")
        x = ops.add(linear("activated", activated, "output.dense"), x)
        return self.norm(x, f"{name}.output.LayerNorm")

    def score_bias(self, queries: Node, keys: Node, name: str, first_only: bool) -> Node:
        return self.mask

    def flatten(self, x: Node) -> Node:
        return ops.reshape(x, ints(-1, self.width), False)

    def by_row(self, x: Node, *token_shape: int) -> Node:
        return ops.reshape(x, ops.concat([self.rows, ints(-1, *token_shape)], 0), False)

    def by_head(self, x: Node) -> Node:
        return ops.transpose(self.by_row(x, self.heads, self.head_size), ints(0, 2, 1, 3))

    def exact(self, x: Node, name: str) -> Node:
        return float_product(name, x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def norm(self, x: Node, name: str) -> Node:
        x = ops.mvn(x, ints(1), True, self.config["layer_norm_eps"], "inside_sqrt")
        x = ops.multiply(x, floats(self.weights[f"{name}.weight"][None]))
        return ops.add(x, floats(self.weights[f"{name}.bias"][None]))
