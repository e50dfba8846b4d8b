"""A constituency parser: a bidirectional LSTM scores every span, and CKY finds the best tree.

Each span is trained as a question of its own: is it a node of the tree?
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxsent.batching.dataset import Tensor
from jaxsent.batching.sequences import SPANS, Sequences
from jaxsent.models.parts import Composition, Params
from jaxsent.models.recursive import uniform

_LAYERS = 2
_SPLITS_AT_ONCE = 4  # In a step of CKY's inner loop, which would otherwise be mostly overhead.


class Direction(NamedTuple):
    """An LSTM. Its gates are in the order i, f, o, u."""

    inputs: Float[Array, "inputs four_d"]
    recurrent: Float[Array, "d four_d"]
    bias: Float[Array, " four_d"]


class Weights(NamedTuple):
    layers: tuple[tuple[Direction, Direction], ...]
    edges: Float[Array, "two_d two_d"]
    edge_bias: Float[Array, " two_d"]


def init(key: PRNGKeyArray, d: int, vocabulary_size: int, width: int) -> Params:
    """Initialise embeddings of size d, and LSTMs of d units whose forget gates start open."""
    keys = iter(jax.random.split(key, 4 * _LAYERS + 2))

    def matrix(inputs: int, outputs: int) -> Array:
        return uniform(next(keys), (inputs, outputs), (3 / inputs) ** 0.5)

    def direction(inputs: int) -> Direction:
        bias = jnp.zeros(4 * d, jnp.float32).at[d : 2 * d].set(1)
        return Direction(matrix(inputs, 4 * d), matrix(d, 4 * d) / 2, bias)

    layers = tuple((direction(n), direction(n)) for n in [d, *[2 * d] * (_LAYERS - 1)])
    weights = Weights(layers, matrix(2 * d, 2 * d), jnp.zeros(2 * d, jnp.float32))
    readout = jnp.linspace(-0.5, 0.5, width, dtype=jnp.float32)[None]
    return Params(uniform(next(keys), (vocabulary_size, d), 0.01), weights, readout)


def _read(
    lstm: Direction,
    words: Float[Array, "length sequences inputs"],
    goes_on: Bool[Array, "length sequences 1"],
    reverse: bool,
) -> Float[Array, "length sequences d"]:
    """Run one direction of an LSTM. It starts from zeros at a word where no sentence `goes_on`."""

    def step(state: tuple[Array, Array], word: tuple[Array, Array]) -> tuple[tuple, Array]:
        (hidden, memory), (z, goes_on) = state, word
        *gates, u = jnp.split(z + (goes_on * hidden) @ lstm.recurrent, 4, axis=1)
        i, f, o = map(jax.nn.sigmoid, gates)
        memory = goes_on * f * memory + i * jnp.tanh(u)
        hidden = o * jnp.tanh(memory)
        return (hidden, memory), hidden

    zeros = jnp.zeros((words.shape[1], len(lstm.recurrent)), words.dtype)
    z = words @ lstm.inputs + lstm.bias[None, None]
    return jax.lax.scan(step, (zeros, zeros), (z, goes_on), reverse=reverse)[1]


def compose(
    weights: Weights, rows: Float[Array, "rows d"], sentences: Sequences
) -> Float[Array, "spans 1"]:
    """Score each span by the product of vectors for the gaps before and after it."""
    follows = ~jnp.asarray(sentences.starts).T[:, :, None]
    is_followed = jnp.roll(follows, -1, axis=0)
    states = rows[sentences.words.T]
    for ahead, back in weights.layers:
        forward = _read(ahead, states, follows, False)
        backward = _read(back, states, is_followed, True)
        states = jnp.concatenate([forward, backward], axis=2)
    before = jnp.concatenate([follows * jnp.roll(forward, 1, axis=0), backward], axis=2)
    after = jnp.concatenate([forward, is_followed * jnp.roll(backward, -1, axis=0)], axis=2)
    halves = jnp.split(weights.edges, 2, axis=1), jnp.split(weights.edge_bias, 2)
    opens, closes = (
        jax.nn.gelu(gaps @ matrix + bias[None, None])
        for gaps, matrix, bias in zip((before, after), *halves, strict=True)
    )
    signs = 1 - 2 * (jnp.arange(opens.shape[2]) % 2).astype(opens.dtype)  # For and against.
    return jnp.einsum("isd,jsd->sij", opens * signs[None, None], closes).reshape(-1, 1)


def best_splits(
    scores: Float[Tensor, "count length length"], longest: Int[Tensor, ""]
) -> Int[Array, "count length length"]:
    """Run CKY on some sentences, given a score at [first word, last word] of each span.

    Spans of more than `longest` words are left out.

    Returns:
      At [size − 1, first word] of each span, the size of the left child in its best tree.
    """
    count, length, _ = scores.shape
    sizes, firsts = jnp.arange(length)[:, None], jnp.arange(length)[None, :]
    # With the sentences last, every step reads and writes whole blocks.
    own = jnp.moveaxis(scores, 0, 2)[firsts, jnp.minimum(firsts + sizes, length - 1)]

    def fill(chart: Array, row: tuple[Array, Array]) -> tuple[Array, Array]:
        """Fill row k of the chart, which has the best trees of k + 1 words by their first word."""
        size, score = row

        def split(block: Array, best: tuple[Array, Array]) -> tuple[Array, Array]:
            for k in (_SPLITS_AT_ONCE * block + i for i in range(_SPLITS_AT_ONCE)):
                left, right = (
                    jax.lax.dynamic_slice(chart, (at, first, 0), (1, length, count))[0]
                    for at, first in ((k, 0), (size - 1 - k, k + 1))
                )
                total = jnp.where(k < size, left + right, -jnp.inf)
                best = jnp.maximum(best[0], total), jnp.where(total > best[0], k + 1, best[1])
            return best

        none = jnp.full_like(score, -jnp.inf), jnp.ones_like(score, int)
        blocks = -(-size // _SPLITS_AT_ONCE) * (size < longest)
        total, splits = jax.lax.fori_loop(0, blocks, split, none)
        return jax.lax.dynamic_update_slice(chart, (total + score)[None], (size, 0, 0)), splits

    chart = jnp.zeros((length, 2 * length, count), own.dtype)
    _, splits = jax.lax.scan(fill, chart, (jnp.arange(1, length), own[1:]))
    return jnp.moveaxis(jnp.pad(splits, ((1, 0), (0, 0), (0, 0))), 2, 0)


def inner_nodes(
    splits: Int[Array, "count length length"], sentences: Sequences
) -> tuple[Int[Array, " slots"], Int[Array, " slots"]]:
    """Follow `best_splits` from the roots down.

    Each word but a sentence's first is where exactly one inner node splits. So every word starts
    with its sentence, and steps to the child that it is in until it meets its own node.

    Returns:
      The start and the end of that node, in the flattened sequences. A first word has none, so it
      is its own start.
    """
    length, slots = splits.shape[1], jnp.arange(sentences.words.size, dtype=jnp.int32)
    is_first = sentences.starts.ravel()
    starts = jax.lax.cummax(jnp.where(is_first, slots, 0))
    ends = jnp.where(is_first, slots, sentences.ends[sentences.phrases.ravel()]) + 1

    def descend(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        starts, ends, _ = state
        split = starts + splits[starts // length, ends - starts - 1, starts % length]
        starts = jnp.where(split < slots, split, starts)
        ends = jnp.where(split > slots, split, ends)
        return starts, ends, (split == slots).all()

    first = starts, ends, jnp.array(False)
    starts, ends, _ = jax.lax.while_loop(lambda state: ~state[2], descend, first)
    return starts, ends


def parse(
    logits: Float[Array, "spans 2"], sentences: Sequences
) -> tuple[Int[Array, " slots"], Int[Array, " slots"]]:
    """Return the `inner_nodes` of the trees that have the most right brackets in expectation."""
    count, length = sentences.words.shape
    scores = jnp.tanh((logits[:, 1] - logits[:, 0]) / 2)  # The chance for, less that against.
    places = jnp.arange(length)[None]
    within = places - jax.lax.cummax(jnp.where(sentences.starts, places, 0), axis=1)
    splits = best_splits(scores.reshape(count, length, length), within.max() + 1)
    return inner_nodes(splits, sentences)


def as_structure(starts: Int[Array, " words"], ends: Int[Array, " words"]) -> Int[Array, "words 3"]:
    """Return the `Examples.structure` of texts, given the node that splits at each of their words.

    A text's first word has no node, and is its own start. Nodes come in the order of their ends,
    and then the shorter first, so each follows its parts.
    """
    count, words = len(starts), jnp.arange(len(starts), dtype=jnp.int32)
    is_inner = starts < words
    order = jnp.lexsort((-starts, jnp.where(is_inner, ends, count + 1)))
    ranks = jnp.zeros_like(words).at[order].set(words)
    # In its own tree a leaf is numbered from the first word, and an inner node after the last.
    first = jax.lax.cummax(jnp.where(is_inner, 0, words))
    end = jax.lax.cummin(jnp.where(jnp.roll(is_inner, -1), count, words + 1), reverse=True)
    numbers = end - first + ranks - (jnp.cumsum(is_inner) - (words - first))

    # The leaves, and then the inner nodes, go under the parent that splits at one of their ends.
    found = jnp.zeros((count, 3), jnp.int32)
    leaves = words, words + 1, words - first, words >= 0
    for start, end, number, exists in leaves, (starts, ends, numbers, is_inner):
        is_right = is_inner[start] & (ends[start] == end)
        parent = ranks.at[jnp.where(is_right, start, end)].get(mode="fill", fill_value=count)
        place = jnp.where(exists, parent, count), is_right.astype(int)
        found = found.at[place].set(number, mode="drop")
    # A node's depth is the number of other nodes that span the place where it splits.
    opened = jnp.zeros_like(words).at[starts + 1].add(is_inner).at[ends].add(-1 * is_inner)
    return found.at[ranks, 2].set(jnp.cumsum(opened) - 1)


COMPOSITION = Composition(init, compose, SPANS)
