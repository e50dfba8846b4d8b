"""Deals a dataset into minibatches whose shapes are known beforehand.

The examples are sorted by length and cut into bands, one for each place in a batch. A batch takes
one example from each band, so all batches have much the same number of words.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxsent.batching.batches import PADDING, Batch, Layout, Shape, or_zeros, pack, shape_for
from jaxsent.batching.dataset import NO_ROW, UNKNOWN, Dataset, Ragged, Size, Tensor, lay_out

# Another bucket has to be compiled, so it must save this many words, and this share of them all.
_WORDS_SAVED, _SHARE_SAVED = 20_000, 0.15
SHARDS = "shards"  # The name of the axis along which devices share a batch.
_NOTHING = Size(0, 0, 0, ())


class Bucket(NamedTuple):
    """Batches of one shape. They take the examples from `start` to `end` of every band."""

    start: int
    end: int
    shape: Shape


class Deal(NamedTuple):
    """The shapes of a pass over some examples.

    Attributes:
      capacity: the examples in a batch.
      buckets: usually one. The batches of a few very long texts get their own.
      shards: the number of devices that share a batch. A shape is that of one shard.
    """

    capacity: int
    buckets: tuple[Bucket, ...]
    shards: int = 1

    @property
    def steps(self) -> int:
        return self.buckets[-1].end


def plan_deal(
    layout: Layout, data: Dataset, sizes: Sequence[Size], batch_size: int, shards: int = 1
) -> Deal:
    """Work out the shapes for examples of some sizes, which are in order from the smallest up."""
    capacity = min(batch_size, len(sizes))
    sizes = [_NOTHING] * (-len(sizes) % capacity) + list(sizes)
    lengths = np.reshape([size.length for size in sizes], (capacity, -1)).sum(axis=0)
    enough = max(_WORDS_SAVED, _SHARE_SAVED * lengths.sum())

    def buckets(start: int, end: int) -> tuple[Bucket, ...]:
        saved = np.arange(1, end - start + 1) * (lengths[end - 1] - lengths[start:end])
        if saved.max() >= enough:
            middle = start + int(saved.argmax()) + 1
            return buckets(start, middle) + buckets(middle, end)
        largest_batch = sizes[end - 1 :: len(lengths)]
        largest_shard = largest_batch[(capacity - 1) % shards :: shards]
        return (Bucket(start, end, shape_for(layout, data, largest_shard)),)

    return Deal(capacity, buckets(0, len(lengths)), shards)


def deal_out(
    deal: Deal, data: Dataset, ids: Int[Tensor, " examples"], key: PRNGKeyArray | None = None
) -> list[Int[Array, "batches capacity"]]:
    """Return the examples in each batch of each bucket, shuffled if there is a key.

    The places that are left over hold −1.
    """
    ids = jnp.pad(ids, (deal.capacity * deal.steps - len(ids), 0), constant_values=-1)
    shape = 2, len(ids)
    draws = jnp.zeros(shape) if key is None else jax.random.bits(key, shape, "uint32")
    ties, order = draws[0], draws[1].reshape(deal.capacity, -1)
    bands = ids[jnp.lexsort((ties, data.examples.lengths(ids)))].reshape(order.shape)
    if key is None:
        return [bands[:, start:end].T for start, end, _ in deal.buckets]
    return [jax.lax.sort_key_val(order[:, a:b], bands[:, a:b])[1].T for a, b, _ in deal.buckets]


def hide_rare_words(
    data: Dataset,
    ids: Int[Tensor, " examples"],
    alpha: float | Float[Tensor, ""],
    key: PRNGKeyArray,
) -> Ragged:
    """Hide a word that the examples use n times with the chance α / (α + n), as if it were unseen.

    It then is the unknown word or, if it has a pretrained vector, that vector with no row. The
    second is numbered as far past the end of the lexicon as the word is past its start.
    """
    if data.examples.windows is not None:
        return data.examples.words
    words, size = data.examples.words.values, len(data.lexicon.rows)
    sources = lay_out(data.examples.words, ids, len(words)).sources
    seen = jnp.bincount(jnp.where(sources >= 0, words[sources], size), length=size)[words]
    is_kept = jax.random.uniform(key, words.shape, jnp.float32) * (seen + alpha) < seen
    hidden = UNKNOWN if data.lexicon.vectors is None else words + size
    return data.examples.words._replace(values=jnp.where(is_kept, words, hidden))


def pack_minibatch(
    layout: Layout, data: Dataset, shape: Shape, shards: int, ids: Int[Array, " capacity"]
) -> tuple[Batch, Int[Array, " outputs"]]:
    """As `pack` does, but `rows` has only the numbers of the distinct words, for `looked_up`.

    With several shards, this gives the one of the device that it runs on. They share their rows.
    """
    by_shard = jnp.pad(ids, (-len(ids) % shards, 0), constant_values=-1).reshape(-1, shards).T
    batch, sources = jax.vmap(lambda own: pack(layout, data, own, shape))(by_shard)
    if data.examples.windows is None:
        distinct, places = _distinct(batch.layout.words, 2 * len(data.lexicon.rows))
        rows = jnp.tile(distinct[None], (shards, 1))
        batch = batch._replace(rows=rows, vectors=None, layout=batch.layout._replace(words=places))
    shard = jax.lax.axis_index(SHARDS) if shards > 1 else 0
    return jax.tree.map(lambda array: array[shard], (batch, sources))


def _distinct(words: Int[Array, "*slots"], most: int) -> tuple[Array, Int[Array, "*slots"]]:
    """Return the distinct words, then `NO_ROW`, and each word's place among them.

    `jnp.unique` sorts pairs for this, which takes a CPU several times as long.
    """
    in_order = jnp.sort(jnp.where(words >= 0, words, NO_ROW), axis=None, stable=False)
    places = jnp.cumsum(jnp.diff(in_order, prepend=in_order[:1]) > 0)
    distinct = jnp.full(min(words.size, most), NO_ROW).at[places].min(in_order, mode="drop")
    return distinct, jnp.where(words >= 0, jnp.searchsorted(distinct, words), PADDING)


def looked_up(batch: Batch, data: Dataset) -> Batch:
    """Give a minibatch's words their rows and vectors, which are too large to pack ahead."""
    rows, vectors = data.lexicon
    if vectors is not None:
        vectors = or_zeros(vectors, batch.rows - len(rows) * (batch.rows >= len(rows)))
    rows = jnp.asarray(rows).at[batch.rows].get(mode="fill", fill_value=NO_ROW)
    return batch._replace(rows=rows, vectors=vectors, encoder=data.encoder)
