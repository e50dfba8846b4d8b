"""Shares a text's score among its words, by integrated gradients (Sundararajan et al. 2017).

share_i = (x_i − b) · ∫₀¹ ∂score(b + α (x − b)) / ∂x_i dα

x_i is the embedding of one occurrence of a word, and b is that of a blank word. The tree stays as
it is. The shares sum to score(x) − score(b), and the integral is refined until they do.
"""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsent.batching.batches import Batch
from jaxsent.errors import log
from jaxsent.gradients.wrappers import with_gradients
from jaxsent.inference.overlap import fetch
from jaxsent.inference.scoring import Group, Scorer
from jaxsent.inference.trained import Trained, scorer_of
from jaxsent.models import network
from jaxsent.models.architecture import reads_trees
from jaxsent.models.network import Network
from jaxsent.models.parts import Arrays, Params
from jaxsent.models.recursive import take
from jaxsent.text.examples import Example, Span, root_positions
from jaxsent.text.scored import Shares

TOLERANCE = 0.005  # Of the sum: in units of the score, or as a part of its change if that is more.
_POINTS = 8  # Of Gauss-Legendre quadrature, in each piece of the path.
_PIECES = (1, 2, 4, 16, 64)


@functools.partial(jax.jit, static_argnums=0)
def integrate(
    net: Network, params: Params, batch: Batch, blank: Arrays, piece: int, pieces: int
) -> tuple[Float[Array, " slots"], Float[Array, "2 roots"]]:
    """Return each slot's share along one piece of the path, and each root's score at b and at x.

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
        alpha = (piece + (nodes[k] + 1) / 2) / pieces
        gradient = jax.grad(lambda rows: scores(rows).sum())(between(alpha))
        return jax.tree.map(lambda t, g: t + weights[k] / (2 * pieces) * g, total, gradient)

    mean = jax.lax.fori_loop(0, _POINTS, add_point, jax.tree.map(jnp.zeros_like, x))
    by_array = jax.tree.map(lambda x, b, g: ((x - b) * g).reshape(len(g), -1).sum(1), x, b, mean)
    ends = jax.lax.map(lambda alpha: scores(between(alpha)), jnp.array([0.0, 1.0]))
    return jax.tree.reduce(jnp.add, by_array), ends


def shares(
    model: Trained, trees: Sequence[Example], offsets: Sequence[Sequence[Span]]
) -> list[Shares]:
    """Return each text's shares, given its tree and the characters of its words."""
    if not reads_trees(model.architecture):
        trees = [Example(tree.words, breaks=tree.breaks) for tree in trees]
    found: dict[int, Shares] = {}
    waiting = list(range(len(trees)))
    for pieces in _PIECES:
        results = _integrated(scorer_of(model), [trees[i] for i in waiting], pieces)
        missed = []
        for i, (weights, baseline, score) in zip(waiting, results, strict=True):
            found[i] = Shares(offsets[i], weights[: len(offsets[i])].tolist(), baseline)
            change = score - baseline
            if not offsets[i]:  # A blank text has no words to share anything.
                found[i] = Shares([], [], score)
            elif not abs(weights.sum() - change) <= TOLERANCE * max(1, abs(change)):
                missed.append(i)
        if not (waiting := missed):
            break
    else:
        log.warning(
            "in %d of %d texts the words' shares do not add up to the change in score, which "
            "is too steep to integrate",
            len(waiting),
            len(trees),
        )
    return [found[i] for i in range(len(trees))]


def _blank_word(scorer: Scorer) -> Arrays:
    """Return the embedding of a word that says nothing, as a matrix of one row."""
    composition = scorer.network.composition
    if scorer.embeddings.vectors and composition.cell:  # Its projection has a bias.
        return scorer.embeddings.matrix([None])
    return jax.tree.map(lambda matrix: composition.blank(matrix[0])[None], scorer.params.words)


def _integrated(
    scorer: Scorer, examples: Sequence[Example], pieces: int
) -> list[tuple[Float[np.ndarray, " words"], float, float]]:
    """Return each example's shares, its baseline and its score."""

    def with_roots(group: Group) -> Group:
        packed = group.packed
        roots = np.full(packed.outputs, packed.outputs, np.int32)  # Padded, to keep one shape.
        own = [examples[i] for i in group.numbers]
        roots[: len(own)] = packed.positions[root_positions(own)]
        return group._replace(packed=packed._replace(batch=packed.batch._replace(roots=roots)))

    blank = _blank_word(scorer)

    def program(net: Network, params: Params, batch: Batch) -> tuple[np.ndarray, Array]:
        """Integrate a piece at a time, so that no call is too long to interrupt."""
        hand = with_gradients(net, "hand")
        parts = [fetch(integrate(hand, params, batch, blank, k, pieces)) for k in range(pieces)]
        return np.sum([by_slot for by_slot, _ in parts], axis=0), parts[0][1]

    found = []
    for group, (by_slot, ends) in scorer.run(program, map(with_roots, scorer.pack(examples))):
        by_entry, first = np.asarray(by_slot, np.float64)[group.packed.slots], 0
        for i, baseline, score in zip(group.numbers, *ends.tolist(), strict=False):
            words = len(examples[i].words) or 1
            end = first + (2 * words - 1 if group.vocabulary.pairs else words)
            weights, of_pairs = np.split(by_entry[first:end], [words])
            if len(of_pairs):  # Each word of a pair gets half of its share.
                weights = weights + np.convolve(of_pairs, [0.5, 0.5])
            found.append((weights, baseline, score))
            first = end
    return found
