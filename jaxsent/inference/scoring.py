"""Examples to verdicts, in batches of a few shapes."""

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Int

from jaxsent.batching import charts
from jaxsent.batching.batches import Batch, Encoded, Packed, Packing, bucket
from jaxsent.inference.trained import Trained
from jaxsent.models import network
from jaxsent.models.architecture import layout_of
from jaxsent.models.network import Network
from jaxsent.models.parts import Params, Verdict
from jaxsent.text.examples import Example
from jaxsent.text.vocabulary import Vocabulary

_BATCH_WORDS = 1900  # A little under a power of two, to which a batch is padded.
_CHART_SENTENCES = (2, 32)
_SMALLEST_CAPACITY = 16
_BATCHES_AHEAD = 2

predict_batch = jax.jit(network.predict, static_argnums=0)


class Group(NamedTuple):
    """A batch, with the numbers of the records in it and those records."""

    numbers: list[int]
    records: list[Encoded]
    packed: Packed


def pack_all(
    model: Trained, examples: Sequence[Example], *, whole: bool = False
) -> Iterator[Group]:
    """At least one example in batches or, with `whole`, in one batch.

    With vectors, an unseen word gets a row past the model's table, where its residual is zero.
    """
    layout, vocabulary, rows = (
        layout_of(model.architecture),
        model.vocabulary,
        len(model.vocabulary),
    )
    if model.vectors is not None:
        vocabulary = vocabulary.extended(examples)
        rows = max(2 * rows, len(vocabulary))  # With room to spare, so the shapes seldom change.
    encoded = layout.encode(vocabulary, examples)
    sizes = [len(example.rows) for example in encoded]
    wide = jax.default_backend() != "cpu"
    groups = (
        _alike(sizes) if layout.padded else _in_order(sizes, sum(sizes) if whole else _BATCH_WORDS)
    )
    for numbers, capacity in groups:
        records = [encoded[i] for i in numbers]
        packed = layout.pack(records, Packing(rows, capacity, wide=wide))
        batch = with_own_vectors(model, vocabulary, packed.batch)
        yield Group(numbers, records, packed._replace(batch=batch))


def with_own_vectors(model: Trained, vocabulary: Vocabulary, batch: Batch) -> Batch:
    """The batch, with the model's pretrained vector for each of its rows of `vocabulary`."""
    if model.vectors is None:
        return batch
    found = np.zeros((len(batch.rows), model.vectors.matrix.shape[1]), np.float32)
    forms = [vocabulary.entry(row) for row in batch.rows[batch.rows < len(vocabulary)].tolist()]
    found[: len(forms)] = model.vectors.lookup(forms, vocabulary.respell)
    return batch._replace(vectors=found)


def overlapped(
    compute: Callable[[Batch], Any], groups: Iterable[Group]
) -> Iterator[tuple[Group, Any]]:
    """Each group and its result as NumPy arrays. The device works while the next are packed."""
    started: collections.deque[tuple[Group, Any]] = collections.deque()
    for group in itertools.chain(groups, [None]):
        if group:
            started.append((group, compute(group.packed.batch)))
        while len(started) > (_BATCHES_AHEAD if group else 0):
            done, result = started.popleft()
            yield done, jax.tree.map(np.asarray, result)


def score(net: Network, params: Params, groups: Iterable[Group]) -> Verdict:
    """A verdict for each label of the packed examples, in order, as NumPy arrays."""
    verdicts = [
        Verdict(*(array[group.packed.positions] for array in verdict))
        for group, verdict in overlapped(lambda batch: predict_batch(net, params, batch), groups)
    ]
    return Verdict(*(np.concatenate(parts) for parts in zip(*verdicts, strict=True)))


def at(verdict: Verdict, places: Int[np.ndarray, " chosen"] | slice) -> Verdict:
    return Verdict(*(array[places] for array in verdict))


def _in_order(sizes: Sequence[int], most: int) -> Iterator[tuple[list[int], int]]:
    """Runs of examples that have at most so many words, and a capacity for each."""
    groups: list[list[int]] = [[]]
    words = 0
    for number, size in enumerate(sizes):
        if groups[-1] and words + size > most:
            groups.append([])
            words = 0
        groups[-1].append(number)
        words += size
    return ((group, bucket(max(_SMALLEST_CAPACITY, len(group)), 1)) for group in groups)


def _alike(sizes: Sequence[int]) -> Iterator[tuple[list[int], int]]:
    """Examples that are padded to the same length, and a capacity for each group."""
    few, many = _CHART_SENTENCES
    by_length = sorted(range(len(sizes)), key=sizes.__getitem__)
    for _, alike in itertools.groupby(by_length, lambda i: charts.padded_length(sizes[i])):
        while group := list(itertools.islice(alike, many)):
            yield group, few if len(group) <= few else many
