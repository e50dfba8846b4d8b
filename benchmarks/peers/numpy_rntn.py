"""The RNTN in NumPy, one node at a time."""

from collections.abc import Sequence

import numpy as np

from benchmarks.peers import Encoded
from jaxsent.models.parts import Params


class Trainer:
    """AdaGrad with sparse updates of the words, from jaxsent's starting parameters."""

    def __init__(self, params: Params, trees: Sequence[Encoded]) -> None:
        self.arrays = [
            np.array(a) for a in (params.words, *params.shared, params.readout, params.head)
        ]
        self.sums = [np.full_like(array, 0.1) for array in self.arrays]
        self.trees = trees

    def loss(self, tree: Encoded, gradients: list[np.ndarray]) -> float:
        """Adds the tree's gradient to `gradients`."""
        words, tensor, matrix, bias, readout, head = self.arrays
        g_words, g_tensor, g_matrix, g_bias, g_readout, g_head = gradients
        nodes, kept, pairs = list(words[tree.rows]), [], np.asarray(tree.children).tolist()
        for left, right in pairs:
            x = np.concatenate([nodes[left], nodes[right]])
            slices = (tensor.reshape(-1, len(x)) @ x).reshape(-1, len(x))
            nodes.append(np.tanh((slices + matrix) @ x + bias))
            kept.append((x, slices))
        vectors = np.stack(nodes)
        chances = np.exp(vectors @ readout + head)
        chances /= chances.sum(axis=1, keepdims=True)
        at = np.arange(len(nodes)), tree.labels
        loss = -np.log(chances[at]).sum()
        chances[at] -= 1
        g_readout += vectors.T @ chances
        g_head += chances.sum(axis=0)
        g = chances @ readout.T
        for node in reversed(range(len(tree.rows), len(nodes))):
            (x, slices), pair = kept.pop(), pairs.pop()
            delta = g[node] * (1 - nodes[node] ** 2)
            outer = np.outer(delta, x)
            g_tensor += outer[:, :, None] * x
            g_matrix += outer
            g_bias += delta
            g_x = delta @ (matrix + slices) + outer.ravel() @ tensor.reshape(-1, len(x))
            g[pair] += g_x.reshape(2, -1)
        np.add.at(g_words, tree.rows, g[: len(tree.rows)])
        return float(loss)

    def zeros(self) -> list[np.ndarray]:
        return [np.zeros_like(array) for array in self.arrays]

    def epoch(self, batch_size: int) -> None:
        gradients = self.zeros()
        for first in range(0, len(self.trees), batch_size):
            trees = self.trees[first : first + batch_size]
            for tree in trees:
                self.loss(tree, gradients)
            rows = np.unique(np.concatenate([tree.rows for tree in trees]))
            for i, (array, sums, g) in enumerate(
                zip(self.arrays, self.sums, gradients, strict=True)
            ):
                at = slice(None) if i else rows
                sums[at] += (g[at] / batch_size) ** 2
                array[at] -= 0.01 * g[at] / batch_size / np.sqrt(sums[at])
                g[at] = 0
