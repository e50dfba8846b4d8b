"""Examples to verdicts, in batches of a few shapes."""

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Int

from jaxsent.batching.batches import Batch, Packed, Packing, Rung, bucket
from jaxsent.inference import words
from jaxsent.inference.trained import Trained
from jaxsent.models import network
from jaxsent.models.architecture import layout_of, terms_network
from jaxsent.models.network import Network
from jaxsent.models.parts import Params, Verdict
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
    groups: Iterable[tuple[list[int], Rung]] = [(list(range(len(sizes))), _unfitted(len(sizes)))]
    if not whole:
        groups = (_alike if layout.padded else _in_order)(sizes, layout.ladder)
    wide = jax.default_backend() != "cpu"
    for numbers, rung in groups:
        records = [encoded[i] for i in numbers]
        packed = layout.pack(records, Packing(rows, rung.capacity, wide=wide, least=rung.least))
        yield Group(numbers, packed, vocabulary)


def for_each_rung(model: Trained) -> Iterator[list[Example]]:
    """Made-up examples that call for each shape of the model's ladder."""
    layout = layout_of(model.architecture)
    for capacity, size, _ in layout.ladder:
        yield [Example(("",) * (size if layout.padded else size // capacity))] * capacity


def overlapped(
    program: Callable[[Network, Params, Batch], Any],
    model: Trained,
    groups: Iterable[Group],
    terms: bool = False,
) -> Iterator[tuple[Group, Any]]:
    """Each group and its result as NumPy arrays. The device works while the next are packed."""
    net = terms_network(model.architecture) if terms else model.architecture.network
    params, table = words.params_of(model, terms), None
    started: collections.deque[tuple[Group, Any]] = collections.deque()
    for group in itertools.chain(groups, [None]):
        if group:
            batch = group.packed.batch
            if model.vectors is not None:
                if table is None:
                    table = words.projected(model, net, group.vocabulary, terms)
                rows = jax.tree.map(lambda a, b=batch: a.take(b.rows, 0, mode="clip"), table)
                params = params._replace(words=rows, projection=None)
                batch = batch._replace(rows=np.arange(len(batch.rows), dtype=np.int32))
            started.append((group, program(net, params, batch)))
        while len(started) > (_BATCHES_AHEAD if group else 0):
            done, result = started.popleft()
            yield done, jax.tree.map(np.asarray, result)


def score(model: Trained, groups: Iterable[Group], terms: bool = False) -> Verdict:
    """A verdict for each label of the packed examples, in order, as NumPy arrays."""
    verdicts = [
        at(verdict, group.packed.positions)
        for group, verdict in overlapped(predict_batch, model, groups, terms)
    ]
    return Verdict(*(np.concatenate(parts) for parts in zip(*verdicts, strict=True)))


def at(verdict: Verdict, places: Int[np.ndarray, " chosen"] | slice) -> Verdict:
    return Verdict(*(array[places] for array in verdict))


def _in_order(sizes: Sequence[int], ladder: Sequence[Rung]) -> Iterator[tuple[list[int], Rung]]:
    """Runs of examples that fill the top rung. One that is too long has a shape of its own."""
    top, ends, first = ladder[-1], np.cumsum([0, *sizes]), 0
    while first < len(sizes):
        fits = int(np.searchsorted(ends, ends[first] + top.words, "right")) - 1
        last = max(first + 1, min(fits, first + top.capacity))
        count, size = last - first, ends[last] - ends[first]
        rungs = (rung for rung in ladder if count <= rung.capacity and size <= rung.words)
        yield list(range(first, last)), next(rungs, _unfitted(count))
        first = last


def _alike(sizes: Sequence[int], ladder: Sequence[Rung]) -> Iterator[tuple[list[int], Rung]]:
    """From the longest example down, each batch on the shortest rung that holds its first."""
    waiting = sorted(range(len(sizes)), key=sizes.__getitem__)
    rungs = ladder if len(sizes) <= 2 * ladder[0].capacity else ladder[1:]
    while waiting:
        rung = next((r for r in rungs if sizes[waiting[-1]] <= r.words), Rung(2, 0))
        yield waiting[-rung.capacity :], rung
        del waiting[-rung.capacity :]


def _unfitted(count: int) -> Rung:
    return Rung(bucket(max(_SMALLEST_CAPACITY, count), 1), 0)
