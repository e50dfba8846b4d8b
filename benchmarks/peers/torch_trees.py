"""Tree models in PyTorch, with all nodes of one height composed together."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.peers import Encoded
from jaxsent.models.parts import Params

Weights = Sequence[Tensor]  # A cell's, in jaxsent's order. A node's state is one flat vector.


def _rntn(weights: Weights, left: Tensor, right: Tensor) -> Tensor:
    tensor, matrix, bias = weights
    x = torch.cat([left, right], 1)
    slices = (x @ tensor.flatten(0, 1).T).view(len(x), -1, x.shape[1])
    return torch.tanh(torch.bmm(slices, x[:, :, None])[:, :, 0] + torch.addmm(bias, x, matrix.T))


def _mvrnn(weights: Weights, left: Tensor, right: Tensor) -> Tensor:
    matrix, bias, mixer = weights
    d = len(bias)
    (b, big_b), (c, big_c) = ((s[:, :d, None], s[:, d:].view(-1, d, d)) for s in (left, right))
    x = torch.cat([big_c @ b, big_b @ c], 1)[:, :, 0]
    parent = [torch.addmm(bias, x, matrix.T), (mixer @ torch.cat([big_b, big_c], 1)).flatten(1)]
    return torch.tanh(torch.cat(parent, 1))


def _tree_lstm(weights: Weights, left: Tensor, right: Tensor) -> Tensor:
    matrix, bias = weights
    (h_left, c_left), (h_right, c_right) = left.chunk(2, 1), right.chunk(2, 1)
    z = torch.addmm(bias, torch.cat([h_left, h_right], 1), matrix.T)
    gates, u = z.split([4 * h_left.shape[1], h_left.shape[1]], 1)
    i, f_left, f_right, o = torch.sigmoid(gates).chunk(4, 1)
    memory = i * torch.tanh(u) + f_left * c_left + f_right * c_right
    return torch.cat([o * torch.tanh(memory), memory], 1)


def _tree_lstm_leaf(rows: Tensor, d: int) -> Tensor:
    memory, gate = rows.chunk(2, 1)
    return torch.cat([torch.sigmoid(gate) * torch.tanh(memory), memory], 1)


def _mvrnn_leaf(rows: Tensor, d: int) -> Tensor:
    return rows + torch.cat([torch.zeros(d), torch.eye(d).flatten()])


_CELLS: dict[str, tuple[Callable[..., Tensor], Callable[..., Tensor]]] = {
    "rntn": (_rntn, lambda rows, d: rows),
    "mvrnn": (_mvrnn, _mvrnn_leaf),
    "tree_lstm": (_tree_lstm, _tree_lstm_leaf),
}


class Trainer:
    """AdaGrad with sparse updates of the words, from jaxsent's starting parameters."""

    def __init__(
        self, model_type: str, params: Params, trees: Sequence[Encoded], appending: bool
    ) -> None:
        def parameter(array: object) -> nn.Parameter:
            return nn.Parameter(torch.tensor(np.array(array)))

        self.compose, self.leaf = _CELLS[model_type]
        tables = params.words if isinstance(params.words, tuple) else [params.words]
        self.words = parameter(np.hstack([np.reshape(t, (len(t), -1)) for t in tables]))
        self.weights = [parameter(array) for array in params.shared]
        self.readout, self.bias = parameter(params.readout), parameter(params.head)
        self.optimizer = torch.optim.Adagrad(
            [self.words, *self.weights, self.readout, self.bias],
            0.01,
            initial_accumulator_value=0.1,
        )
        self.climb = self._appending if appending else self._moving
        self.trees, self.heights = trees, [_heights(tree) for tree in trees]

    def loss(self, numbers: Sequence[int]) -> Tensor:
        """Return the summed loss of some trees' nodes."""
        trees = [self.trees[i] for i in numbers]
        heights = np.concatenate([self.heights[i] for i in numbers])
        firsts = np.cumsum([0] + [len(tree.labels) for tree in trees])
        children = np.zeros((len(heights), 2), int)
        children[heights > 0] = np.concatenate(
            [np.asarray(t.children) + first for t, first in zip(trees, firsts, strict=False)]
        )
        rows = torch.as_tensor(np.concatenate([tree.rows for tree in trees]))
        leaves = self.leaf(
            nn.functional.embedding(rows, self.words, sparse=True), len(self.readout)
        )
        labels = np.concatenate([tree.labels for tree in trees])[np.argsort(heights, kind="stable")]
        logits = torch.addmm(self.bias, self.climb(leaves, heights, children), self.readout)
        return nn.functional.cross_entropy(logits, torch.as_tensor(labels).long(), reduction="sum")

    def _appending(self, nodes: Tensor, heights: np.ndarray, children: np.ndarray) -> Tensor:
        """Return every node's vector by height. Each height is appended to one tensor."""
        order = np.argsort(heights, kind="stable")
        places = torch.as_tensor(np.argsort(order)[children[order]])
        for pairs in places.split(np.bincount(heights).tolist())[1:]:
            left, right = nodes.index_select(0, pairs.flatten()).view(len(pairs), 2, -1).unbind(1)
            nodes = torch.cat([nodes, self.compose(self.weights, left, right)])
        return nodes[:, : len(self.readout)]

    def _moving(self, pool: Tensor, heights: np.ndarray, children: np.ndarray) -> Tensor:
        """Return the same, but move at each height only the nodes that still lack a parent."""
        d = len(self.readout)
        waiting, place = np.flatnonzero(heights == 0), np.zeros(len(heights), int)
        vectors = [pool[:, :d]]
        for height in range(1, heights.max() + 1):
            nodes = np.flatnonzero(heights == height)
            place[waiting] = np.arange(len(waiting))
            used = place[children[nodes].T.ravel()]
            rest = np.delete(np.arange(len(waiting)), used)
            moved = pool.index_select(0, torch.as_tensor(np.concatenate([used, rest])))
            left, right, pool = moved.split([len(nodes), len(nodes), len(rest)])
            parents = self.compose(self.weights, left, right)
            pool, waiting = torch.cat([pool, parents]), np.concatenate([waiting[rest], nodes])
            vectors.append(parents[:, :d])
        return torch.cat(vectors)

    def epoch(self, batch_size: int) -> None:
        order = np.random.default_rng(0).permutation(len(self.trees))
        for first in range(0, len(order), batch_size):
            self.optimizer.zero_grad()
            (self.loss(order[first : first + batch_size].tolist()) / batch_size).backward()
            self.optimizer.step()


def _heights(tree: Encoded) -> np.ndarray:
    heights = [0] * len(tree.rows)
    for left, right in np.asarray(tree.children).tolist():
        heights.append(max(heights[left], heights[right]) + 1)
    return np.array(heights)
