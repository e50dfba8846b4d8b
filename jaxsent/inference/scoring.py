"""Examples to verdicts, in batches of a few shapes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Int

from jaxsent.data.batches import Encoded, Packed, bucket
from jaxsent.data.examples import Example
from jaxsent.data.vectors import Vectors
from jaxsent.data.vocabulary import Vocabulary
from jaxsent.models import network
from jaxsent.models.kinds import Kind
from jaxsent.models.parts import Params, Verdict

_BATCH_WORDS = 2048
_SMALLEST_CAPACITY = 16

_predict = jax.jit(network.predict, static_argnums=0)


class Prepared(NamedTuple):
    """Batches, and where each of the examples' labels is among their joined results."""

    batches: list[Packed]
    order: Int[np.ndarray, " nodes"]


def prepare(
    kind: Kind, vocabulary: Vocabulary, vectors: Vectors | None, examples: Sequence[Example]
) -> Prepared:
    """Packs at least one example, to be scored once or after every epoch.

    With `vectors`, an unseen word gets a row past the model's table, where its residual is zero.
    """
    rows = len(vocabulary)
    if vectors is not None:
        vocabulary = vocabulary.extended(examples)
        rows = max(2 * rows, len(vocabulary))  # With room to spare, so the shapes seldom change.
    encoded = kind.encode(vocabulary, examples)
    by_length = sorted(range(len(encoded)), key=lambda i: len(encoded[i].rows))
    forms = dict(enumerate(vocabulary.entries, start=1)) if vectors is not None else {}

    def pack(group: Sequence[Encoded]) -> Packed:
        packed = kind.pack(group, rows, max(_SMALLEST_CAPACITY, bucket(len(group), 1)), 1)
        if vectors is None:
            return packed
        found = vectors.lookup([forms.get(row, "") for row in packed.batch.rows.tolist()])
        return packed._replace(batch=packed.batch._replace(vectors=found))

    batches = [pack(group) for group in _groups([encoded[i] for i in by_length])]
    owners = np.repeat(by_length, [len(encoded[i].labels) for i in by_length])
    return Prepared(batches, np.argsort(owners, kind="stable"))


def score(kind: Kind, params: Params, prepared: Prepared) -> Verdict:
    """A verdict for each label of the prepared examples, in order, as NumPy arrays."""
    verdicts = [
        Verdict(*(np.asarray(a)[positions] for a in _predict(kind.network, params, batch)))
        for batch, positions, _ in prepared.batches
    ]
    return Verdict(
        *(np.concatenate(parts)[prepared.order] for parts in zip(*verdicts, strict=True))
    )


def _groups(by_length: Sequence[Encoded]) -> Iterator[list[Encoded]]:
    """Runs of examples that would fit `_BATCH_WORDS` if all were as long as their last."""
    group: list[Encoded] = []
    for example in by_length:
        if group and (len(group) + 1) * len(example.rows) > _BATCH_WORDS:
            yield group
            group = []
        group.append(example)
    yield group
