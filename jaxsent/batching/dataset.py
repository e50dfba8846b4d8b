"""Labelled examples as arrays, from which training batches are made."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from jaxsent.batching import batches
from jaxsent.batching.batches import Batch, Encoded, Layout, Packing
from jaxsent.corpora.targets import Targets


class Dataset(NamedTuple):
    """Encoded examples, and what is needed to pack some of them with their targets.

    Attributes:
      targets: what each of the examples' labels stands for.
      pretrained: each row's pretrained vector. Row r + vocabulary_size is word r with no residual.
      encoder: the frozen weights of the model's encoder, if it has one.
    """

    layout: Layout
    examples: Sequence[Encoded]
    targets: Targets
    vocabulary_size: int
    pretrained: Float[np.ndarray, "words size"] | None = None
    encoder: Any = None

    def packing(self, capacity: int, steps: int) -> Packing:
        """Return how to pack `capacity` of the examples. `steps` is as for `round_up`."""
        rows = self.vocabulary_size * (1 if self.pretrained is None else 2)
        return Packing(rows, capacity, steps, wide=jax.default_backend() != "cpu")

    def batch(self, examples: Sequence[Encoded], packing: Packing, shards: int = 1) -> Batch:
        """Pack some examples, with their targets and any pretrained vectors or weights."""
        if shards > 1:
            batch = batches.in_shards(self.layout, examples, packing, self.targets, shards)
        else:
            batch = batches.pack_with_targets(self.layout, examples, packing, self.targets)
        return batches.with_vectors(batch, self.pretrained)._replace(encoder=self.encoder)

    def first(self, count: int, steps: int) -> Batch:
        """Pack the first `count` examples."""
        return self.batch(self.examples[:count], self.packing(count, steps))
