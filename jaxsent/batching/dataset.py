"""A corpus as a few arrays, which stay on the device while a model trains."""

import dataclasses
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

Tensor = Array | np.ndarray  # Arrays are made on the host and used on the device.

UNKNOWN = 0  # The number and the embedding row of the unknown word.
NO_ROW = np.iinfo(np.int32).max  # Stands for a row of zeros, which is never updated.


class Ragged(NamedTuple):
    """Each example's values, end to end. Example i has those from offsets[i] to offsets[i + 1]."""

    offsets: Int[Tensor, " examples_and_one"]
    values: Int[Tensor, "total ..."]

    def counts(self, ids: Int[Tensor, " chosen"]) -> Int[Array, " chosen"]:
        """Return how many values each of some examples has. The id −1 stands for no example."""
        return jnp.where(ids >= 0, self.offsets[ids + 1] - self.offsets[ids], 0)


class Examples(NamedTuple):
    """Trees, phrases or sentences as numbers.

    Attributes:
      words: each word's number in the `Lexicon` or, for an encoder, its slot in `windows`.
      labels: for each node or phrase, its row of `Targets`, or −1 if it has no label.
      structure: whatever else the layout needs, such as the children of a tree's inner nodes.
      windows: for an encoder, the subwords, as `contexts.pack` takes them.
    """

    words: Ragged
    labels: Ragged
    structure: Ragged
    windows: Ragged | None = None

    def lengths(self, ids: Int[Tensor, " chosen"]) -> Int[Array, " chosen"]:
        """Return the length of each of some examples, in words or, for an encoder, in subwords."""
        return (self.words if self.windows is None else self.windows).counts(ids)


class Lexicon(NamedTuple):
    """For each distinct word of some examples, its embedding row and any pretrained vector."""

    rows: Int[Tensor, " words"]
    vectors: Float[Tensor, "words size"] | None = None


class Targets(NamedTuple):
    """What each label stands for or, in a batch, what each output should be.

    Attributes:
      shares: the weight of each level in the loss.
      sets: whether any one of those levels is right, and not all of them in proportion.
      corpora: one-hot, for a label from a corpus that has conventions of its own.
    """

    shares: Float[Tensor, "labels levels"]
    sets: Bool[Tensor, " labels"] | None = None
    corpora: Float[Tensor, "labels corpora"] | None = None


class Size(NamedTuple):
    """The most room that an example of some length, or any shorter one, takes in a batch.

    Attributes:
      length: as `Examples.lengths` gives it.
      inner: for a tree, how many inner nodes lie at each depth or deeper.
    """

    length: int
    words: int
    labels: int
    inner: tuple[int, ...]


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Profile:
    """What must be known of a dataset when a program is compiled.

    Attributes:
      sizes: each `Size`, from the smallest up, with the number of examples that have it.
      vocabulary_size: the rows in the embedding matrix that it is for.
      settings: the names and values that `fit` takes by default.
    """

    sizes: tuple[tuple[Size, int], ...]
    vocabulary_size: int
    settings: tuple[tuple[str, Any], ...] = ()


class Dataset(NamedTuple):
    """Labelled examples as a pytree of arrays, from `Model.dataset`.

    Attributes:
      encoder: the frozen weights of the model's encoder, if it has one.
    """

    examples: Examples
    lexicon: Lexicon
    targets: Targets | None = None
    profile: Profile | None = None
    encoder: Any = None

    @property
    def ids(self) -> Int[np.ndarray, " examples"]:
        """The id of every example."""
        return np.arange(len(self.examples.words.offsets) - 1, dtype=np.int32)

    def sizes(self) -> list[Size]:
        """Return a `Size` for each example, from the shortest example to the longest."""
        assert self.profile is not None
        return [size for size, count in self.profile.sizes for _ in range(count)]


class Slots(NamedTuple):
    """Places in a batch, filled with the values of some examples.

    Attributes:
      owners: which of those examples each slot belongs to.
      sources: the index of its value in the `Ragged`, or −1 for padding.
      firsts: each example's first slot.
    """

    owners: Int[Array, " slots"]
    sources: Int[Array, " slots"]
    firsts: Int[Array, " chosen"]


def lay_out(
    ragged: Ragged, ids: Int[Tensor, " chosen"], slots: int, firsts: Array | None = None
) -> Slots:
    """Give the values of some examples consecutive slots: from `firsts`, or else end to end."""
    counts = ragged.counts(ids)
    firsts = jnp.cumsum(counts) - counts if firsts is None else firsts
    owners = jnp.cumsum(jnp.zeros(slots, jnp.int32).at[firsts[1:]].add(1, mode="drop"))
    within = jnp.arange(slots, dtype=jnp.int32) - firsts[owners]
    sources = jnp.where(within < counts[owners], ragged.offsets[ids][owners] + within, -1)
    return Slots(owners, sources, firsts)


def next_fit(counts: Int[Array, " chosen"], width: int) -> Int[Array, " chosen"]:
    """Return each example's first slot in rows of `width`. One that does not fit starts a row."""

    def place(used: Array, count: Array) -> tuple[Array, Array]:
        first = first_slot(used, count, width)
        return first + count, first

    return jax.lax.scan(place, jnp.int32(0), counts, unroll=8)[1]


def rows_needed(counts: Iterable[int], width: int) -> int:
    """Return how many rows `next_fit` fills. It never needs more for shorter examples."""
    used = 0
    for count in counts:
        used = first_slot(used, count, width) + count
    return max(1, math.ceil(used / width))


def first_slot(used: Any, count: Any, width: int) -> Any:
    """Return where an example goes after `used` slots. It serves JAX and plain numbers alike."""
    return used + (used % width + count > width) * (-used % width)
