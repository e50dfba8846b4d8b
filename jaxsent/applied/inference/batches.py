"""Makes the batches and the datasets that a model hands to a researcher's own code."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from jaxsent.applied.inference import labelled
from jaxsent.applied.inference.scoring import outputs_of
from jaxsent.applied.inference.trained import Trained, reader_of
from jaxsent.applied.text.examples import (
    UNLABELLED,
    Example,
    Span,
    all_labels,
    root_positions,
    spaced,
)
from jaxsent.batching import dealing
from jaxsent.batching.batches import Batch, Layout, Shape, round_up, shape_for
from jaxsent.batching.dataset import Dataset, Ragged, Tensor
from jaxsent.batching.waves import TREES
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.corpus import plain
from jaxsent.corpora.loading import Data, name_of
from jaxsent.corpora.weighting import training_targets
from jaxsent.errors import JaxsentError
from jaxsent.settings import OptimiserSettings, part_of

_deal_out = jax.jit(dealing.deal_out, static_argnums=0)


def dataset(model: Trained, parser: Trained, data: Data, split: str) -> Dataset:
    """Return one split as the arrays that the model's own config would train on."""
    config, architecture = model.config, model.architecture
    corpus = labelled.on_own_scale(model, data, split, merges=config.binary)
    corpus = corpora.with_splits(corpus, train=corpus.splits[split])
    examples, targets = training_targets(corpus, config, name_of(data))
    learned = labelled.as_learned(examples, targets, architecture, parser, config.train_on)
    arrays = reader_of(model).dataset(architecture.network.composition.layout, *learned)
    settings = dataclasses.asdict(part_of(config, OptimiserSettings))
    settings["epochs"] = config.passes(len(arrays.ids))
    assert arrays.profile is not None
    profile = dataclasses.replace(arrays.profile, settings=tuple(settings.items()))
    return jax.device_put(arrays._replace(profile=profile))


def epoch(
    model: Trained, parser: Trained, data: Data, split: str, batch_size: int, seed: int
) -> Iterator[Batch]:
    """Return the shuffled batches of one split, with a target on every labelled phrase."""
    corpus, architecture = labelled.on_own_scale(model, data, split), model.architecture
    if (all_labels(corpus.splits[split]) == UNLABELLED).all():
        raise JaxsentError(f"the {split} data holds no labels")
    examples, targets = labelled.as_learned(
        corpus.splits[split], corpora.targets_of(corpus), architecture, parser, "nodes"
    )
    layout = architecture.network.composition.layout
    arrays = reader_of(model).dataset(layout, examples, targets)
    deal = dealing.plan_deal(layout, arrays, arrays.sizes(), batch_size)
    arrays = jax.device_put(arrays._replace(profile=None))
    dealt = jax.device_get(_deal_out(deal, arrays, arrays.ids, jax.random.key(seed)))
    batches = [(b.shape, ids) for b, own in zip(deal.buckets, dealt, strict=True) for ids in own]

    def batch(shape: Shape, ids: Int[np.ndarray, " capacity"]) -> Batch:
        chosen = [examples[i] for i in sorted(ids.tolist()) if i >= 0]
        offsets = [spaced(example.words) for example in chosen]
        return _located(layout, shape, arrays, ids, chosen, offsets)

    return (batch(*batches[i]) for i in np.random.default_rng(seed).permutation(len(batches)))


def whole(model: Trained, trees: Sequence[Example], offsets: Sequence[Sequence[Span]]) -> Batch:
    """Pack some trees into one batch, with any labels that they have as its targets.

    Its sizes are rounded up, so that a loop over such batches compiles only a few times.
    """
    layout, levels = model.architecture.network.composition.layout, labelled.levels_of(model, trees)
    targets = plain(len(model.labels)) if (levels != UNLABELLED).any() else None
    data = reader_of(model).dataset(layout, trees, targets)
    shape = shape_for(layout, data, data.sizes())
    count = round_up(max(shape.height, 8 if layout is TREES else 1), 1)
    words = round_up(max(shape.words, 16), 1) if layout is TREES else count * shape.width
    outputs = words + count * shape.width if layout is TREES else round_up(shape.outputs, 1)
    shape = Shape(count, shape.width, words, outputs, shape.contexts)

    def padded(array: np.ndarray, size: int = 0) -> np.ndarray:
        more = (size or round_up(max(len(array), 16), 1)) - len(array)
        return np.pad(array, [(0, more)] + [(0, 0)] * (array.ndim - 1), mode="edge")

    examples = data.examples._replace(labels=Ragged(data.examples.labels.offsets, levels))
    by_length = np.argsort(np.diff((examples.windows or examples.words).offsets), kind="stable")
    lexicon = jax.tree.map(lambda array: padded(array, 2 * words), data.lexicon)
    data = data._replace(examples=jax.tree.map(padded, examples), lexicon=lexicon, profile=None)
    ids = padded(by_length)
    ids[len(by_length) :] = -1
    return _located(layout, shape, data, ids, trees, offsets)


@functools.partial(jax.jit, static_argnums=(0, 1))
def _pack(layout: Layout, shape: Shape, data: Dataset, ids: Tensor) -> tuple[Batch, Array]:
    batch, sources = dealing.pack_minibatch(layout, data, shape, 1, jnp.asarray(ids))
    return dealing.looked_up(batch, data), sources


def _located(
    layout: Layout,
    shape: Shape,
    data: Dataset,
    ids: Int[np.ndarray, " capacity"],
    trees: Sequence[Example],
    offsets: Sequence[Sequence[Span]],
) -> Batch:
    """Pack a batch with its `roots` and `spans`. `trees` are its examples, in order of id."""
    batch, sources = _pack(layout, shape, data._replace(encoder=None), ids)
    outputs, spans = outputs_of(np.asarray(sources)), np.full((len(sources), 3), -1, np.int32)
    spans[outputs] = [
        (number, *span)
        for number, (tree, own) in enumerate(zip(trees, offsets, strict=True))
        for span in (tree.node_spans(own) if tree.children is not None else [(0, own[-1][1])])
    ]
    roots = outputs[root_positions(trees)].astype(np.int32)
    roots, spans = jax.device_put((roots, spans))
    return batch._replace(roots=roots, spans=spans, encoder=data.encoder)
