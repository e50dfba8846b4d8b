"""Algorithm 1 in NumPy, one phrase at a time, with SciPy's L-BFGS-B."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import optimize, special

from benchmarks.peers import Encoded
from jaxsent.settings import OptimiserSettings

_U, _V = np.array([1, 2**0.5, 1]), np.array([1, -(2**0.5), 1])
_HEAD = 4  # A point is κ₀ and three gaps, then the words.


class Trainer:
    def __init__(self, phrases: Sequence[Encoded], words: int) -> None:
        self.phrases = [phrase.rows.tolist() for phrase in phrases]
        self.labels = np.concatenate([phrase.labels for phrase in phrases])
        self.words = words

    def _head(self, head: np.ndarray, scores: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The loss, and its gradients in the head and in the scores."""
        cuts = np.concatenate([[-np.inf], np.cumsum(head), [np.inf]])
        low, high = (special.expit(cuts[self.labels + i] - scores) for i in (0, 1))
        chance = np.maximum(high - low, 1e-300)
        g_low, g_high = low * (1 - low) / chance, -high * (1 - high) / chance
        g_cuts = np.bincount(self.labels, g_low, 6) + np.bincount(self.labels + 1, g_high, 6)
        return -np.log(chance).sum(), np.cumsum(g_cuts[4:0:-1])[::-1], -(g_low + g_high)

    def bag_of_words(self, point: np.ndarray, l2: float) -> tuple[float, np.ndarray]:
        weights = point[_HEAD:]
        scores = np.array([weights[rows].sum() for rows in self.phrases])
        loss, g_head, g_scores = self._head(point[:_HEAD], scores)
        gradient = l2 * weights
        for rows, g in zip(self.phrases, g_scores, strict=True):
            np.add.at(gradient, rows, g)
        return loss + l2 * weights @ weights / 2, np.concatenate([g_head, gradient])

    def matrix_space(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        matrices, prefixes = point[_HEAD:].reshape(-1, 3, 3), []
        for rows in self.phrases:
            prefixes.append([_U])
            for row in rows:
                prefixes[-1].append(prefixes[-1][-1] @ matrices[row])
        loss, g_head, g_scores = self._head(point[:_HEAD], np.array([p[-1] @ _V for p in prefixes]))
        gradient = np.zeros_like(matrices)
        for rows, before, g in zip(self.phrases, prefixes, g_scores, strict=True):
            suffix = g * _V
            for row, prefix in zip(rows[::-1], before[-2::-1], strict=True):
                gradient[row] += prefix[:, None] * suffix
                suffix = matrices[row] @ suffix
        return loss, np.concatenate([g_head, gradient.ravel()])

    def fit(self, settings: OptimiserSettings) -> float:
        """Returns the mean loss at the start of Algorithm 1, which is the bag of words' optimum."""
        start = np.concatenate([[-1.5, 1, 1, 1], np.zeros(self.words)])
        bag = _minimise(lambda x: self.bag_of_words(x, settings.l2_words), start, 2000)
        head, matrices = bag[:_HEAD], np.tile(np.eye(3), (self.words, 1, 1))
        matrices[:, 0, 2] = bag[_HEAD:]
        first, _ = self.matrix_space(np.concatenate([head, matrices.ravel()]))
        for _ in range(settings.rounds):
            point = np.concatenate([head, matrices.ravel()])
            point = _minimise(self.matrix_space, point, settings.iterations)
            head, matrices = point[:_HEAD], point[_HEAD:].reshape(-1, 3, 3)
            left, values, right = np.linalg.svd(matrices[:, :2, :2])
            matrices[:, :2, :2] = left @ (values[:, :, None] ** settings.shrink * right)
            matrices[:, 2] = 0, 0, 1
        return first / len(self.phrases)


def _minimise(function: Callable[..., tuple], start: np.ndarray, iterations: int) -> np.ndarray:
    lower = np.full(len(start), -np.inf)
    lower[1:_HEAD] = 1e-6
    bounds, options = optimize.Bounds(lower, np.inf), {"maxiter": iterations, "gtol": 1e-2}
    return optimize.minimize(
        function, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    ).x
