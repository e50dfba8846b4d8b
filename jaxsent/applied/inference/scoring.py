"""Runs a network on examples, in batches of a few fixed shapes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np
from tqdm import tqdm

from jaxsent.applied.inference.embeddings import Embeddings
from jaxsent.applied.inference.overlap import Result, fetch
from jaxsent.applied.inference.precision import precise
from jaxsent.applied.inference.states import StateReader
from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.vectors import Vectors
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.applied.text.windows import Window
from jaxsent.batching.batches import Batch, Bucket, Packed, Packing, round_up
from jaxsent.batching.contexts import in_context
from jaxsent.models import network
from jaxsent.models.network import Network
from jaxsent.models.parts import HeadOutput, Params
from jaxsent.models.recursive import take

_SMALLEST_CAPACITY = 16

predict_batch = jax.jit(precise(network.predict), static_argnums=0)


class Group(NamedTuple):
    """A batch, the indices of the examples in it, and the vocabulary that its rows belong to.

    For a model with an encoder, it also has its examples' windows.
    """

    numbers: list[int]
    packed: Packed
    vocabulary: Vocabulary
    windows: Sequence[Window] = ()


class Scorer:
    """A network, its parameters on the device, and the way that it reads words."""

    def __init__(
        self,
        net: Network,
        params: Params,
        vocabulary: Vocabulary,
        vectors: Vectors | None,
        reader: StateReader | None,
    ) -> None:
        self.network, self.params = net, jax.device_put(params)
        tokeniser = reader.frozen.tokeniser if reader else None
        self.embeddings = Embeddings(net, self.params, vocabulary, vectors, tokeniser)
        self._reader, self._layout = reader, in_context(net.composition.layout, tokeniser)

    def pack(self, examples: Sequence[Example], *, whole: bool = False) -> Iterator[Group]:
        """Pack at least one example into buckets or, with `whole`, into a single batch.

        With pretrained vectors any word can be read, so the examples get a vocabulary of their own.
        """
        layout, vocabulary = self._layout, self.embeddings.vocabulary
        rows = len(vocabulary)
        if self.embeddings.vectors:
            vocabulary = vocabulary.fit(examples)
            rows = max(2 * rows, len(vocabulary))  # With room to spare, so shapes seldom change.
        encoded = layout.encode(vocabulary, examples)
        sizes = [len(example.rows) for example in encoded]
        grouping = _by_length if layout.padded else _in_order
        everything = [(list(range(len(sizes))), _own_bucket(len(sizes)))]
        for numbers, bucket in everything if whole else grouping(sizes, layout.buckets):
            wide = jax.default_backend() != "cpu"
            packing = Packing(rows, bucket.capacity, wide=wide, least=bucket.least)
            own = [encoded[i] for i in numbers]
            windows = [window for example in own for window in example.windows]
            yield Group(numbers, layout.pack(own, packing), vocabulary, windows)

    def pack_whole(self, examples: Sequence[Example]) -> Packed:
        """Pack examples into one batch that goes with the model's own parameters."""
        [(_, packed, vocabulary, _)] = self.pack(examples, whole=True)
        if self._reader:
            return packed._replace(batch=packed.batch._replace(encoder=self._reader.frozen.weights))
        forms, rows = (None, *vocabulary.entries), packed.batch.rows.tolist()
        words = self.embeddings.batch([forms[row] for row in rows if row < len(forms)], len(rows))
        return packed._replace(batch=words._replace(layout=packed.batch.layout))

    def run(
        self, program: Callable[[Network, Params, Batch], Result], groups: Iterable[Group]
    ) -> Iterator[tuple[Group, Result]]:
        """Yield each group with the program's result on it, as NumPy arrays."""
        for group, params, batch in self.arguments(groups):
            yield group, fetch(program(self.network, params, batch))

    def arguments(self, groups: Iterable[Group]) -> Iterator[tuple[Group, Params, Batch]]:
        """Yield each group with the parameters and the batch that a program takes for it."""
        params, matrix = self.params, None
        for group in groups:
            batch = group.packed.batch
            if self.embeddings.vectors:
                if matrix is None:
                    matrix = self.embeddings.matrix((None, *group.vocabulary.entries))
                rows = jax.tree.map(lambda a, b=batch: a.take(b.rows, 0, mode="clip"), matrix)
                params = params._replace(words=rows, projection=None)
                batch = batch._replace(rows=np.arange(len(batch.rows), dtype=np.int32))
            elif self._reader:
                states = np.concatenate(self._reader.states(group.windows))
                vectors = np.pad(states, ((0, len(batch.rows) - len(states)), (0, 0)))
                batch = batch._replace(vectors=vectors, contexts=None, context_slots=None)
            yield group, params, batch

    def predict(self, groups: Iterable[Group], total: int | None = None) -> HeadOutput:
        """Return the prediction for each node of the packed examples, in order.

        Long work shows its progress towards `total` examples, if that is given.
        """
        outputs, is_hidden = [], None if total else True
        with tqdm(desc="scoring", total=total, delay=3, leave=False, disable=is_hidden) as bar:
            for group, output in self.run(predict_batch, groups):
                outputs.append(take(output, group.packed.positions))
                bar.update(len(group.numbers))
        return HeadOutput(*(np.concatenate(parts) for parts in zip(*outputs, strict=True)))

    def examples_for_each_bucket(self) -> Iterator[list[Example]]:
        """Yield made-up examples that call for each of the shapes that prediction compiles."""
        layout = self.network.composition.layout
        for capacity, words, _ in layout.buckets:
            yield [Example(("",) * (words if layout.padded else words // capacity))] * capacity


def _in_order(
    sizes: Sequence[int], buckets: Sequence[Bucket]
) -> Iterator[tuple[list[int], Bucket]]:
    """Group consecutive examples to fill the largest bucket. An overlong one gets its own shape.

    The smaller buckets are for a call with few examples, so a file needs only one program.
    """
    largest, ends, first = buckets[-1], np.cumsum([0, *sizes]), 0
    buckets = buckets if ends[-1] <= largest.words else [largest]
    while first < len(sizes):
        fits = int(np.searchsorted(ends, ends[first] + largest.words, "right")) - 1
        last = max(first + 1, min(fits, first + largest.capacity))
        count, words = last - first, ends[last] - ends[first]
        fitting = (b for b in buckets if count <= b.capacity and words <= b.words)
        yield list(range(first, last)), next(fitting, _own_bucket(count))
        first = last


def _by_length(
    sizes: Sequence[int], buckets: Sequence[Bucket]
) -> Iterator[tuple[list[int], Bucket]]:
    """Group examples of similar length, longest first, each in the smallest bucket that fits it.

    The first bucket is for a call with very few examples.
    """
    waiting = sorted(range(len(sizes)), key=sizes.__getitem__)
    buckets = buckets if len(sizes) <= 2 * buckets[0].capacity else buckets[1:]
    while waiting:
        bucket = next((b for b in buckets if sizes[waiting[-1]] <= b.words), Bucket(2, 0))
        yield waiting[-bucket.capacity :], bucket
        del waiting[-bucket.capacity :]


def _own_bucket(count: int) -> Bucket:
    return Bucket(round_up(max(_SMALLEST_CAPACITY, count), 1), 0)
