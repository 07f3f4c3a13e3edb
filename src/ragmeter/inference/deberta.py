"""DeBERTa-v2 and v3, whose attention adds two terms for the distance between tokens."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ragmeter.inference.bert import BertGraph, cut
from ragmeter.inference.checkpoint import Floats
from ragmeter.inference.runtime import Node, floats, ints, ops


class DebertaGraph(BertGraph):
    """The distance embeddings are projected when the graph is built, not on every call."""

    projections = ("query_proj", "key_proj", "value_proj")
    score_terms = 3
    options: ClassVar[dict[str, tuple[Any, Any]]] = {
        "hidden_act": ("gelu", "gelu"),
        "pooler_hidden_act": ("gelu", "gelu"),
        "relative_attention": (False, True),
        "share_att_key": (False, True),
        "position_biased_input": (True, False),
        "norm_rel_ebd": ("none", "layer_norm"),
        "position_buckets": (-1, 256),
        "max_relative_positions": (-1, -1),
        "conv_kernel_size": (0, 0),
    }

    def classifier(self, x: Node) -> Node:
        return self.exact(ops.gelu(self.exact(x, "pooler.dense"), "erf"), "classifier")

    @property
    def longest(self) -> int:
        return int(self.config["max_position_embeddings"])

    @cached_property
    def distances(self) -> Floats:
        """A row for each distance from query to key, from -longest to longest."""
        terms = str(self.config.get("pos_att_type"))
        if "c2p" not in terms or "p2c" not in terms:
            raise self.weights.unsupported("its pos_att_type lacks c2p or p2c")
        table = self.weights["encoder.rel_embeddings.weight"]
        table -= table.mean(1, keepdims=True)
        table /= np.sqrt(table.var(1, keepdims=True) + self.config["layer_norm_eps"])
        table *= self.weights["encoder.LayerNorm.weight"]
        table += self.weights["encoder.LayerNorm.bias"]
        buckets = self.config["position_buckets"]
        near = buckets // 2
        distance = np.arange(-self.longest, self.longest + 1)
        far = np.log(np.maximum(abs(distance), near) / near) / np.log((self.longest - 1) / near)
        far = np.sign(distance) * (np.ceil(far * (near - 1)).astype(int) + near)
        bucket = np.where(abs(distance) <= near, distance, far)
        rows: Floats = table.take(np.clip(bucket + buckets, 0, 2 * buckets - 1), axis=0)
        return rows

    def projected(self, name: str) -> Floats:
        table = self.distances @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]
        return table.reshape(1, -1, self.heads, self.head_size).transpose(0, 2, 1, 3)

    def score_bias(self, queries: Node, keys: Node, name: str, first_only: bool) -> Node:
        key_table = self.projected(f"{name}.attention.self.key_proj")[:, :, ::-1]
        query_table = self.projected(f"{name}.attention.self.query_proj") * self.scale
        if first_only:
            ahead = (ints(self.longest), ops.add(self.length, ints(self.longest)), 2)
            to_position = ops.matmul(queries, cut(floats(key_table), *ahead), False, True)
            products = ops.multiply(keys, cut(floats(query_table[:, :, ::-1]), *ahead))
            to_content = ops.unsqueeze(ops.reduce_sum(products, ints(3)), ints(2))
        else:
            to_position = self.by_distance(queries, key_table)
            to_content = ops.transpose(self.by_distance(keys, query_table), ints(0, 1, 3, 2))
        return ops.add(ops.add(to_position, to_content), self.mask)

    def by_distance(self, x: Node, table: Floats) -> Node:
        """out[i, j] = x[i] . table[longest + j - i], with no gather.

        The products with the 2L distances in reach are reread as rows of 2L - 1, which shifts
        each row by one more place than the row above.
        """
        last = ops.subtract(self.length, ints(1))
        start = ops.subtract(ints(self.longest), last)
        in_reach = cut(floats(table), start, ops.add(self.length, ints(self.longest + 1)), 2)
        flat = ops.reshape(ops.matmul(x, in_reach, False, True), ints(0, 0, -1), True)
        width = ops.add(self.length, last)
        flat = cut(flat, last, ops.add(last, ops.multiply(self.length, width)), 2)
        shifted = ops.reshape(flat, ops.concat([ints(0, 0), self.length, width], 0), True)
        return cut(shifted, ints(0), self.length, 3)
