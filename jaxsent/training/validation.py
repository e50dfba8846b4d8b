"""Runs a network over a whole dataset, and measures it on dev, all on the device."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jaxsent.batching import dealing
from jaxsent.batching.batches import Batch, Shape, pack
from jaxsent.batching.dataset import Dataset, Size, Tensor
from jaxsent.batching.dealing import Deal
from jaxsent.models import network, parser
from jaxsent.models.network import Network, precise
from jaxsent.models.parts import Params, Tree
from jaxsent.training import metrics
from jaxsent.training.metrics import Gold, Tallies

_WORDS_IN_A_BATCH = 2048


class Dev(NamedTuple):
    """Examples to measure a model on.

    Attributes:
      gold: the right answers. A parser's are the dataset's own targets.
      nodes: the index among the dataset's labels of each answer or, for an aspect, of its words.
    """

    data: Dataset
    gold: Gold | None = None
    nodes: Int[Tensor, "answers ..."] | None = None


def plan_reading(net: Network, data: Dataset, sizes: Sequence[Size]) -> Deal:
    """Return the shapes for reading some examples, in batches that are larger than training's."""
    capacity = max(1, _WORDS_IN_A_BATCH * len(sizes) // sum(size.length for size in sizes))
    return dealing.plan_deal(net.composition.layout, data, sizes, capacity)


def outputs(
    net: Network,
    deal: Deal,
    params: Params,
    data: Dataset,
    ids: Int[Tensor, " examples"],
    wanted: Int[Tensor, " wanted"],
) -> Float[Array, "wanted width"]:
    """Read some examples, and return the head's input for some of their labels, each named once."""
    count = len(wanted)
    places = jnp.full(len(data.examples.labels.values), count).at[wanted].set(jnp.arange(count))

    def add(found: Array, scores: Array, batch: Batch, sources: Array) -> Array:
        return found.at[jnp.where(sources >= 0, places[sources], count)].set(scores, mode="drop")

    width = jax.eval_shape(lambda: _read(net, params, data, deal.buckets[0].shape, ids[:1])[0])
    return _over_batches(net, deal, params, data, ids, add, jnp.zeros((count, width.shape[1])))


def measure(net: Network, deal: Deal, params: Params, dev: Dev) -> Tallies:
    """Return a sentiment model's figures, or a parser's."""
    data, ids = dev.data, jnp.arange(len(dev.data.ids))
    if dev.gold is None or dev.nodes is None:
        return {"count": (len(ids), 1), "brackets": _brackets(net, deal, params, data, ids)}
    scores = outputs(net, deal, params, data, ids, jnp.arange(len(data.examples.labels.values)))
    output = jax.vmap(net.head.predict, (None, 0))(params.head, scores)
    return metrics.tally(dev.gold, metrics.at_nodes(output, dev.nodes))


def _brackets(
    net: Network, deal: Deal, params: Params, data: Dataset, ids: Int[Array, " sentences"]
) -> tuple[Array, Array]:
    """Count the gold constituents that a parser finds, without words and whole sentences.

    Both trees are binary, so that share is precision and F1 as well as recall.
    """

    def add(found: Array, scores: Array, batch: Batch, sources: Array) -> Array:
        sentences, length = batch.layout, batch.layout.words.shape[1]
        starts, ends = parser.parse(scores + params.head[None], sentences)
        is_first = sentences.starts.ravel()
        counts = ~is_first & ~(is_first[starts] & jnp.append(is_first, True)[ends])
        is_right = jnp.asarray(batch.targets)[starts * length + (ends - 1) % length, 1] > 0
        return found + jnp.stack([100.0 * (counts & is_right).sum(), counts.sum()])

    right, count = _over_batches(net, deal, params, data, ids, add, jnp.zeros(2))
    return right, count


def _over_batches(
    net: Network,
    deal: Deal,
    params: Params,
    data: Dataset,
    ids: Int[Tensor, " examples"],
    add: Callable[..., Tree],
    found: Tree,
) -> Tree:
    """Apply `add` to what has been found so far and to what `_read` gives, for each batch."""
    for bucket, batches in zip(deal.buckets, dealing.deal_out(deal, data, ids), strict=True):

        def one(found: Tree, own: Array, shape: Shape = bucket.shape) -> tuple[Tree, None]:
            return add(found, *_read(net, params, data, shape, own)), None

        found, _ = jax.lax.scan(one, found, batches)
    return found


@precise
def _read(
    net: Network, params: Params, data: Dataset, shape: Shape, ids: Int[Tensor, " capacity"]
) -> tuple[Float[Array, "outputs width"], Batch, Int[Array, " outputs"]]:
    """Pack a batch, and return the head's inputs with what `pack` gave."""
    batch, sources = pack(net.composition.layout, data, ids, shape)
    if batch.contexts is None:  # A row for each occurrence, since the lexicon is far longer.
        words = batch.layout.words
        layout = batch.layout._replace(words=jnp.arange(words.size).reshape(words.shape))
        batch = batch._replace(rows=words.ravel().clip(0), layout=layout)
    batch = dealing.looked_up(batch, data)
    return network.outputs(net, network.for_batch(params, batch), batch), batch, sources
