"""Examples to verdicts, in batches of a few shapes."""

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Int

from jaxsent.batching.batches import Batch, Bucket, Packed, Packing, round_up
from jaxsent.inference import embeddings
from jaxsent.inference.trained import Trained
from jaxsent.models import network
from jaxsent.models.architecture import layout_of, terms_network
from jaxsent.models.network import Network
from jaxsent.models.parts import HeadOutput, Params
from jaxsent.text.examples import Example
from jaxsent.text.vocabulary import Vocabulary

_SMALLEST_CAPACITY = 16
_BATCHES_AHEAD = 8

predict_batch = jax.jit(network.predict, static_argnums=0)


class Group(NamedTuple):
    """A batch, with the numbers of the records in it and the vocabulary that its rows are of."""

    numbers: list[int]
    packed: Packed
    vocabulary: Vocabulary


def pack_all(
    model: Trained, examples: Sequence[Example], *, whole: bool = False
) -> Iterator[Group]:
    """At least one example in batches for `overlapped` or, with `whole`, in one for `apply`.

    With vectors any word can be read, so `overlapped` has a table of just the examples' words.
    For `apply` an unseen word gets a row past the model's table, where its residual is zero.
    """
    layout, vocabulary = layout_of(model.architecture), model.vocabulary
    rows = len(vocabulary)
    if model.vectors is not None:
        vocabulary = vocabulary.extended(examples) if whole else vocabulary.fit(examples)
        rows = max(2 * rows, len(vocabulary))  # With room to spare, so the shapes seldom change.
    encoded = layout.encode(vocabulary, examples)
    sizes = [len(example.rows) for example in encoded]
    groups: Iterable[tuple[list[int], Bucket]] = [(list(range(len(sizes))), _unfitted(len(sizes)))]
    if not whole:
        groups = (_alike if layout.padded else _in_order)(sizes, layout.buckets)
    wide = jax.default_backend() != "cpu"
    for numbers, bucket in groups:
        records = [encoded[i] for i in numbers]
        packed = layout.pack(records, Packing(rows, bucket.capacity, wide=wide, least=bucket.least))
        yield Group(numbers, packed, vocabulary)


def for_each_bucket(model: Trained) -> Iterator[list[Example]]:
    """Made-up examples that call for each shape of the model's buckets."""
    layout = layout_of(model.architecture)
    for capacity, size, _ in layout.buckets:
        yield [Example(("",) * (size if layout.padded else size // capacity))] * capacity


def overlapped(
    program: Callable[[Network, Params, Batch], Any],
    model: Trained,
    groups: Iterable[Group],
    terms: bool = False,
) -> Iterator[tuple[Group, Any]]:
    """Each group and its result as NumPy arrays. The device works while the next are packed."""
    net = terms_network(model.architecture) if terms else model.architecture.network
    params, table = embeddings.params_of(model, terms), None
    started: collections.deque[tuple[Group, Any]] = collections.deque()
    for group in itertools.chain(groups, [None]):
        if group:
            batch = group.packed.batch
            if model.vectors is not None:
                if table is None:
                    table = embeddings.projected(model, net, group.vocabulary, terms)
                rows = jax.tree.map(lambda a, b=batch: a.take(b.rows, 0, mode="clip"), table)
                params = params._replace(words=rows, projection=None)
                batch = batch._replace(rows=np.arange(len(batch.rows), dtype=np.int32))
            started.append((group, program(net, params, batch)))
        while len(started) > (_BATCHES_AHEAD if group else 0):
            done, result = started.popleft()
            yield done, jax.tree.map(np.asarray, result)


def score(model: Trained, groups: Iterable[Group], terms: bool = False) -> HeadOutput:
    """A verdict for each label of the packed examples, in order, as NumPy arrays."""
    verdicts = [
        at(verdict, group.packed.positions)
        for group, verdict in overlapped(predict_batch, model, groups, terms)
    ]
    return HeadOutput(*(np.concatenate(parts) for parts in zip(*verdicts, strict=True)))


def at(verdict: HeadOutput, places: Int[np.ndarray, " chosen"] | slice) -> HeadOutput:
    return HeadOutput(*(array[places] for array in verdict))


def _in_order(
    sizes: Sequence[int], buckets: Sequence[Bucket]
) -> Iterator[tuple[list[int], Bucket]]:
    """Runs of examples that fill the top bucket. One that is too long has a shape of its own."""
    top, ends, first = buckets[-1], np.cumsum([0, *sizes]), 0
    while first < len(sizes):
        fits = int(np.searchsorted(ends, ends[first] + top.words, "right")) - 1
        last = max(first + 1, min(fits, first + top.capacity))
        count, size = last - first, ends[last] - ends[first]
        fitting = (
            bucket for bucket in buckets if count <= bucket.capacity and size <= bucket.words
        )
        yield list(range(first, last)), next(fitting, _unfitted(count))
        first = last


def _alike(sizes: Sequence[int], buckets: Sequence[Bucket]) -> Iterator[tuple[list[int], Bucket]]:
    """From the longest example down, each batch on the shortest bucket that holds its first."""
    waiting = sorted(range(len(sizes)), key=sizes.__getitem__)
    buckets = buckets if len(sizes) <= 2 * buckets[0].capacity else buckets[1:]
    while waiting:
        bucket = next((r for r in buckets if sizes[waiting[-1]] <= r.words), Bucket(2, 0))
        yield waiting[-bucket.capacity :], bucket
        del waiting[-bucket.capacity :]


def _unfitted(count: int) -> Bucket:
    return Bucket(round_up(max(_SMALLEST_CAPACITY, count), 1), 0)
