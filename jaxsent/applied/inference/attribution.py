"""Shares a text's score among its words, by integrated gradients (Sundararajan et al. 2017).

share_i = (x_i − b) · ∫₀¹ ∂score(b + α (x − b)) / ∂x_i dα

x_i is the embedding of one occurrence of a word, and b is that of a blank word. The tree stays as
it is. The shares sum to score(x) − score(b), and the path is halved where they do not.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxsent.applied.inference import buckets
from jaxsent.applied.inference.scoring import Scorer, outputs_of, pack_batch
from jaxsent.applied.inference.trained import Trained, scorer_of
from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.scored import Shares
from jaxsent.applied.text.tokens import Input
from jaxsent.architecture import reads_trees
from jaxsent.batching.batches import Batch
from jaxsent.errors import log
from jaxsent.gradients.wrappers import with_gradients
from jaxsent.models import network
from jaxsent.models.network import Network, precise
from jaxsent.models.parts import Arrays, Params
from jaxsent.models.recursive import take

TOLERANCE = 0.005  # Of the sum: in units of the score, or as a part of its change if that is more.
_ROUGH = 10  # Times the tolerance. A gap so wide is said aloud.
_POINTS = 8  # Of Gauss-Legendre quadrature, in each piece of the path.
_MOST_HALVINGS = 6  # So that no text asks for more than 13 passes, however steep its score.


@functools.partial(jax.jit, static_argnums=0)
@precise
def integrate(
    net: Network, params: Params, batch: Batch, blank: Arrays, start: float, end: float
) -> tuple[Float[Array, " slots"], Float[Array, "2 roots"]]:
    """Return each slot's share along one piece of the path, and each root's score at its ends.

    `blank` is the embedding of the blank word, as a matrix of one row.
    """
    words = batch.layout.words
    local = network.for_batch(params, batch)
    x = take(network.word_rows(net, local, batch), words.ravel())  # A row for each occurrence.
    b = jax.tree.map(lambda row, x: jnp.broadcast_to(row, x.shape), blank, x)
    apart = batch._replace(
        layout=batch.layout._replace(words=jnp.arange(words.size).reshape(words.shape))
    )

    def between(alpha: Float[Array, ""]) -> Arrays:
        return jax.tree.map(lambda x, b: b + alpha * (x - b), x, b)

    def scores(rows: Arrays) -> Float[Array, " roots"]:
        outputs = network.outputs(net, local._replace(words=rows, projection=None), apart)
        at_roots = outputs.at[batch.roots].get(mode="fill", fill_value=0)
        return jnp.asarray(jax.vmap(net.head.predict, (None, 0))(params.head, at_roots).score)

    nodes, weights = map(jnp.asarray, np.polynomial.legendre.leggauss(_POINTS))

    def add_point(k: Array, total: Arrays) -> Arrays:
        alpha = start + (end - start) * (nodes[k] + 1) / 2
        gradient = jax.grad(lambda rows: scores(rows).sum())(between(alpha))
        return jax.tree.map(lambda t, g: t + weights[k] * (end - start) / 2 * g, total, gradient)

    mean = jax.lax.fori_loop(0, _POINTS, add_point, jax.tree.map(jnp.zeros_like, x))
    by_array = jax.tree.map(lambda x, b, g: ((x - b) * g).reshape(len(g), -1).sum(1), x, b, mean)
    ends = jax.lax.map(lambda alpha: scores(between(alpha)), jnp.array([start, end]))
    return jax.tree.reduce(jnp.add, by_array), ends


def shares(model: Trained, trees: Sequence[Example], inputs: Sequence[Input]) -> list[Shares]:
    """Return the shares of each input, given its tree."""
    if not reads_trees(model.architecture):
        trees = [Example(tree.words, breaks=tree.breaks) for tree in trees]
    scorer = scorer_of(model)
    paths = _integrated(scorer, trees, 0)
    if steep := [i for i, path in enumerate(paths) if path.excess > 1]:
        refined = _integrated(scorer, [trees[i] for i in steep], _MOST_HALVINGS)
        for i, path in zip(steep, refined, strict=True):
            paths[i] = path
    if rough := sum(path.excess > _ROUGH for path in paths):
        log.warning(
            "in %d of %d texts the words' shares do not add up to the change in score, so what is "
            "missing was divided among them",
            rough,
            len(paths),
        )
    pairs = zip(inputs, paths, strict=True)
    return [Shares(own.offsets, path.completed().tolist(), path.baseline) for own, path in pairs]


class _Path(NamedTuple):
    """One text's shares along some of the path, and its score at the two ends of that."""

    weights: Float[np.ndarray, " words"]
    baseline: float
    score: float

    @property
    def gap(self) -> float:
        return self.score - self.baseline - float(self.weights.sum())

    @property
    def excess(self) -> float:
        """The gap, as a multiple of what is tolerated."""
        return abs(self.gap) / (TOLERANCE * max(1, abs(self.score - self.baseline)))

    def completed(self) -> Float[np.ndarray, " words"]:
        """Return the shares. A gap that is too wide is divided among them, by their sizes."""
        sizes = np.abs(self.weights) + 1e-12
        return self.weights + (self.excess > 1) * self.gap * sizes / sizes.sum()


def _joined(pieces: Sequence[_Path]) -> _Path:
    weights = np.sum([piece.weights for piece in pieces], axis=0)
    return _Path(weights, pieces[0].baseline, pieces[-1].score)


def _blank_word(scorer: Scorer) -> Arrays:
    """Return the embedding of a word that says nothing, as a matrix of one row."""
    composition = scorer.network.composition
    if scorer.reader.vectors and composition.cell:  # Its projection has a bias.
        rows, vectors = scorer.reader.lexicon([None], 1)
        batch = Batch(rows, None, vectors=vectors)
        return network.word_rows(scorer.network, network.for_batch(scorer.params, batch), batch)
    return jax.tree.map(lambda matrix: composition.blank(matrix[0])[None], scorer.params.words)


def _integrated(scorer: Scorer, examples: Sequence[Example], halvings: int) -> list[_Path]:
    """Integrate each example. Up to `halvings` times, halve the piece in which it misses most."""
    blank, hand = _blank_word(scorer), with_gradients(scorer.network, "hand")
    found: list[_Path] = []
    for some in buckets.in_batches(examples):
        for shape, data in scorer.datasets(some):
            batch, sources = jax.device_get(pack_batch(scorer.network, shape, data))
            sizes = np.trim_zeros(np.diff(data.examples.words.offsets))
            roots = np.full(len(data.ids), shape.outputs, np.int32)  # Padded, to keep one shape.
            last_labels = data.examples.labels.offsets[1 : len(sizes) + 1] - 1
            roots[: len(sizes)] = outputs_of(sources)[last_labels]
            batch = batch._replace(roots=roots)
            program = functools.partial(integrate, hand, scorer.params, batch, blank)
            arguments = batch.layout.words.ravel() >= 0, sizes, scorer.reader.vocabulary.pairs
            piece = functools.cache(functools.partial(_piece, program, *arguments))
            found += [_refined(piece, text, halvings) for text in range(len(sizes))]
    return found


def _refined(piece: Callable[[float, float], list[_Path]], text: int, halvings: int) -> _Path:
    """Return the whole path of one text of a batch. `piece` integrates them all over a stretch."""
    edges = [0.0, 0.5, 1.0] if halvings else [0.0, 1.0]
    while True:
        pieces = [piece(*ends)[text] for ends in itertools.pairwise(edges)]
        if (path := _joined(pieces)).excess <= 1 or len(pieces) > halvings:
            return path
        worst = int(np.argmax([abs(own.gap) for own in pieces]))
        edges.insert(worst + 1, (edges[worst] + edges[worst + 1]) / 2)


def _piece(
    program: Callable[[float, float], tuple[Array, Array]],
    is_word: Bool[np.ndarray, " slots"],
    sizes: Int[np.ndarray, " texts"],
    has_pairs: bool,
    start: float,
    end: float,
) -> list[_Path]:
    """Integrate a batch over one stretch of the path. Each is a call, so it can be interrupted."""
    by_slot, ends = jax.device_get(program(start, end))
    by_text, found = np.split(np.asarray(by_slot, np.float64)[is_word], np.cumsum(sizes)[:-1]), []
    for weights, baseline, score in zip(by_text, *ends.tolist(), strict=False):
        if has_pairs and len(weights) > 1:  # Each word of a pair gets half of its share.
            of_words, of_pairs = np.split(weights, [len(weights) // 2 + 1])
            weights = of_words + np.convolve(of_pairs, [0.5, 0.5])
        found.append(_Path(weights, baseline, score))
    return found
