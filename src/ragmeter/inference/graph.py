"""The encoder as an OpenVINO graph: embeddings and a mask in, logits or token vectors out."""

from typing import Any

import numpy as np

from ragmeter.inference.checkpoint import Checkpoint, Floats
from ragmeter.inference.runtime import ops, ov

Node = Any


def _ints(*values: int) -> Node:
    return ops.constant(np.array(values, np.int64))


def _floats(values: Any) -> Node:
    return ops.constant(np.ascontiguousarray(values, np.float32))


def _cut(x: Node, start: Node, stop: Node, axis: int) -> Node:
    return ops.slice(x, start, stop, _ints(1), _ints(axis))


def _first_token(x: Node) -> Node:
    return _cut(x, _ints(0), _ints(1), 1)


class BertGraph:
    """BERT, RoBERTa and XLM-R."""

    projections = ("query", "key", "value")
    score_terms = 1

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.weights = checkpoint
        self.config = checkpoint.config
        self.width = self.config["hidden_size"]
        self.heads = self.config["num_attention_heads"]
        self.head_size = self.width // self.heads
        self.scale = (self.head_size * self.score_terms) ** -0.5
        self.embedded = ops.parameter([-1, -1, self.width], np.float32, name="embedded")
        self.mask = ops.parameter([-1, 1, 1, -1], np.float32, name="mask")

    def build(self, classify: bool) -> ov.Model:
        x = self.norm(self.embedded, "embeddings.LayerNorm")
        layers = self.config["num_hidden_layers"]
        for layer in range(layers):
            # A classifier reads the first token alone, so the last layer skips the others.
            x = self.layer(x, f"encoder.layer.{layer}", classify and layer == layers - 1)
        return ov.Model([self.classifier(x) if classify else x], [self.embedded, self.mask])

    def classifier(self, x: Node) -> Node:
        if "classifier.dense.weight" in self.weights:
            return self.linear(ops.tanh(self.linear(x, "classifier.dense")), "classifier.out_proj")
        return self.linear(ops.tanh(self.linear(x, "pooler.dense")), "classifier")

    def layer(self, x: Node, name: str, first_only: bool) -> Node:
        query, key, value = (f"{name}.attention.self.{part}" for part in self.projections)
        kept = _first_token(x) if first_only else x
        attended = self.attend(
            self.split_heads(self.linear(kept, query, self.scale)),
            self.split_heads(self.linear(x, key)),
            self.split_heads(self.linear(x, value)),
            name,
            first_only,
        )
        x = ops.reshape(ops.transpose(attended, _ints(0, 2, 1, 3)), _ints(0, 0, self.width), True)
        x = ops.add(self.linear(x, f"{name}.attention.output.dense"), kept)
        x = self.norm(x, f"{name}.attention.output.LayerNorm")
        inner = ops.gelu(self.linear(x, f"{name}.intermediate.dense"), "erf")
        x = ops.add(self.linear(inner, f"{name}.output.dense"), x)
        return self.norm(x, f"{name}.output.LayerNorm")

    def attend(self, query: Node, key: Node, value: Node, name: str, first_only: bool) -> Node:
        scores = ops.add(
            ops.matmul(query, key, False, True), self.bias(query, key, name, first_only)
        )
        return ops.matmul(ops.softmax(scores, 3), value, False, False)

    def bias(self, query: Node, key: Node, name: str, first_only: bool) -> Node:
        return self.mask

    def split_heads(self, x: Node) -> Node:
        x = ops.reshape(x, _ints(0, 0, self.heads, self.head_size), True)
        return ops.transpose(x, _ints(0, 2, 1, 3))

    def linear(self, x: Node, name: str, scale: float = 1.0) -> Node:
        product = ops.matmul(x, _floats(self.weights[f"{name}.weight"] * scale), False, True)
        return ops.add(product, _floats(self.weights[f"{name}.bias"][None, None] * scale))

    def norm(self, x: Node, name: str) -> Node:
        x = ops.mvn(x, _ints(2), True, self.config["layer_norm_eps"], "inside_sqrt")
        x = ops.multiply(x, _floats(self.weights[f"{name}.weight"][None, None]))
        return ops.add(x, _floats(self.weights[f"{name}.bias"][None, None]))


class DebertaGraph(BertGraph):
    """DeBERTa-v2 and v3, whose attention adds two terms for the distance between tokens."""

    projections = ("query_proj", "key_proj", "value_proj")
    score_terms = 3

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint)
        self.longest = self.config["max_position_embeddings"]
        self.length = ops.gather(ops.shape_of(self.embedded), _ints(1), _ints(0))
        self.distances = self._distance_embeddings()

    def classifier(self, x: Node) -> Node:
        return self.linear(ops.gelu(self.linear(x, "pooler.dense"), "erf"), "classifier")

    def _distance_embeddings(self) -> Floats:
        """A row for each distance from query to key, from -longest to longest."""
        table = self.weights["encoder.rel_embeddings.weight"]
        table = (table - table.mean(1, keepdims=True)) / np.sqrt(
            table.var(1, keepdims=True) + self.config["layer_norm_eps"]
        )
        table = table * self.weights["encoder.LayerNorm.weight"]
        table += self.weights["encoder.LayerNorm.bias"]
        buckets = self.config["position_buckets"]
        exact = buckets // 2
        distance = np.arange(-self.longest, self.longest + 1)
        far = np.log(np.maximum(abs(distance), exact) / exact) / np.log((self.longest - 1) / exact)
        far = np.sign(distance) * (np.ceil(far * (exact - 1)).astype(int) + exact)
        bucket = np.where(abs(distance) <= exact, distance, far)
        return table[np.clip(bucket + buckets, 0, 2 * buckets - 1)]

    def _projected(self, name: str) -> Floats:
        table = self.distances @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]
        return table.reshape(1, -1, self.heads, self.head_size).transpose(0, 2, 1, 3)

    def bias(self, query: Node, key: Node, name: str, first_only: bool) -> Node:
        keys = self._projected(f"{name}.attention.self.key_proj")[:, :, ::-1]
        queries = self._projected(f"{name}.attention.self.query_proj") * self.scale
        if first_only:
            start, stop = _ints(self.longest), ops.add(self.length, _ints(self.longest))
            to_position = ops.matmul(query, _cut(_floats(keys), start, stop, 2), False, True)
            queries = _cut(_floats(queries[:, :, ::-1]), start, stop, 2)
            to_content = ops.unsqueeze(
                ops.reduce_sum(ops.multiply(key, queries), _ints(3)), _ints(2)
            )
        else:
            to_position = self._by_distance(query, keys)
            to_content = ops.transpose(self._by_distance(key, queries), _ints(0, 1, 3, 2))
        return ops.add(ops.add(to_position, to_content), self.mask)

    def _by_distance(self, x: Node, table: Floats) -> Node:
        """out[i, j] = x[i] . table[longest + j - i], by a reshape that shifts each row by one."""
        length = self.length
        last = ops.subtract(length, _ints(1))
        middle = _ints(self.longest)
        needed = _cut(
            _floats(table),
            ops.subtract(middle, last),
            ops.add(ops.add(middle, length), _ints(1)),
            2,
        )
        flat = ops.reshape(ops.matmul(x, needed, False, True), _ints(0, 0, -1), True)
        width = ops.add(length, last)
        flat = _cut(flat, last, ops.add(last, ops.multiply(length, width)), 2)
        rows = ops.reshape(flat, ops.concat([_ints(0, 0), length, width], 0), True)
        return _cut(rows, _ints(0), length, 3)
