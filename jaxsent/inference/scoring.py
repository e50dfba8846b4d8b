"""Examples to verdicts, in batches of a few shapes."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Int

from jaxsent.batching import charts
from jaxsent.batching.batches import Encoded, Packed, Packing, bucket
from jaxsent.models import network
from jaxsent.models.kinds import Kind
from jaxsent.models.parts import Params, Verdict
from jaxsent.text.examples import Example
from jaxsent.text.vectors import Vectors
from jaxsent.text.vocabulary import Vocabulary

_BATCH_WORDS = 1900  # A little under a power of two, to which a batch is padded.
_CHART_SENTENCES = (2, 32)
_SMALLEST_CAPACITY = 16

predict_batch = jax.jit(network.predict, static_argnums=0)


class Prepared(NamedTuple):
    """Batches, and where each of the examples' labels is among their joined results."""

    batches: list[Packed]
    order: Int[np.ndarray, " nodes"]


def pack_all(
    kind: Kind, vocabulary: Vocabulary, vectors: Vectors | None, examples: Sequence[Example]
) -> Iterator[tuple[list[int], list[Encoded], Packed]]:
    """Batches, each with the numbers of the records in it and those records.

    With `vectors`, an unseen word gets a row past the model's table, where its residual is zero.
    """
    rows = len(vocabulary)
    if vectors is not None:
        vocabulary = vocabulary.extended(examples)
        rows = max(2 * rows, len(vocabulary))  # With room to spare, so the shapes seldom change.
    encoded = kind.layout.encode(vocabulary, examples)
    sizes = [len(example.rows) for example in encoded]
    wide = jax.default_backend() != "cpu"
    for numbers, capacity in (_alike if kind.layout.padded else _in_order)(sizes):
        group = [encoded[i] for i in numbers]
        packed = kind.layout.pack(group, Packing(rows, capacity, wide=wide))
        if vectors is not None:
            found = np.zeros((len(packed.batch.rows), vectors.matrix.shape[1]), np.float32)
            real = packed.batch.rows[packed.batch.rows < len(vocabulary)].tolist()
            found[: len(real)] = vectors.lookup([vocabulary.entry(row) for row in real])
            packed = packed._replace(batch=packed.batch._replace(vectors=found))
        yield numbers, group, packed


def prepare(
    kind: Kind, vocabulary: Vocabulary, vectors: Vectors | None, examples: Sequence[Example]
) -> Prepared:
    """Packs at least one example, to be scored once or after every epoch."""
    batches, owners = [], []
    for numbers, group, packed in pack_all(kind, vocabulary, vectors, examples):
        batches.append(packed)
        owners.append(np.repeat(numbers, [len(example.labels) for example in group]))
    return Prepared(batches, np.argsort(np.concatenate(owners), kind="stable"))


def score(kind: Kind, params: Params, prepared: Prepared) -> Verdict:
    """A verdict for each label of the prepared examples, in order, as NumPy arrays."""
    started = [predict_batch(kind.network, params, packed.batch) for packed in prepared.batches]
    verdicts = [
        Verdict(*(np.asarray(array)[packed.positions] for array in verdict))
        for packed, verdict in zip(prepared.batches, started, strict=True)
    ]
    joined = (np.concatenate(parts) for parts in zip(*verdicts, strict=True))
    return Verdict(*(array[prepared.order] for array in joined))


def _in_order(sizes: Sequence[int]) -> Iterator[tuple[list[int], int]]:
    """Runs of examples that fit `_BATCH_WORDS`, and a capacity for each."""
    groups: list[list[int]] = [[]]
    words = 0
    for number, size in enumerate(sizes):
        if groups[-1] and words + size > _BATCH_WORDS:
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
