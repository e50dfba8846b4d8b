"""Labelled examples in memory, and what can be done with them before training."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Int

from jaxsent import files
from jaxsent.corpora import targets as tables
from jaxsent.corpora.targets import Targets
from jaxsent.errors import JaxsentError
from jaxsent.text.examples import UNLABELLED, Example, Label

SPLITS = ("train", "dev", "test")


@dataclasses.dataclass(frozen=True)
class Corpus:
    """Labelled examples by split, from `jaxsent.read_corpus`. `a + b` mixes two.

    Attributes:
      splits: the examples of each split. Their labels are rows of `targets`.
      labels: the scale, from the most negative label up.
      checksum: the SHA-256 of the training data as it was found; for MPQA, of all its phrases.
      from_table: whether it is a user's table of texts.
      targets: what the labels stand for, if they are not all places on the scale.
    """

    splits: Mapping[str, Sequence[Example]] = dataclasses.field(repr=False)
    labels: tuple[Label, ...]
    checksum: str = dataclasses.field(repr=False)
    from_table: bool = dataclasses.field(default=False, repr=False)
    targets: Targets | None = dataclasses.field(default=None, repr=False, compare=False)

    @property
    def levels(self) -> int:
        return len(self.labels)

    def __add__(self, other: "Corpus") -> "Corpus":
        return mixed([self, other])


def targets_of(corpus: Corpus) -> Targets:
    return corpus.targets or tables.plain(corpus.levels)


def has_terms(corpus: Corpus) -> bool:
    """Whether its labels are the sides taken towards terms."""
    found = {bool(example.terms) for split in corpus.splits.values() for example in split}
    if len(found) > 1:
        raise JaxsentError("labels of terms cannot be mixed with labels of whole texts")
    return True in found


def measured(corpus: Corpus, split: str) -> Sequence[Example]:
    """A split with one level for each label, as it is needed for measuring."""
    if corpus.targets is None:
        return corpus.splits[split]
    return relabelled(corpus.splits[split], corpus.targets.levels())


def with_split(corpus: Corpus, name: str, examples: Sequence[Example]) -> Corpus:
    return dataclasses.replace(corpus, splits={**corpus.splits, name: examples})


def relabelled(examples: Sequence[Example], new: Int[np.ndarray, " labels"]) -> list[Example]:
    """The examples, with `new[k]` wherever they have the label k."""
    lookup = [*new.tolist(), UNLABELLED].__getitem__  # −1 counts from the end.
    return [example.relabelled(lookup) for example in examples]


def retargeted(
    parts: Sequence[Corpus], targets: Sequence[Targets], labels: tuple[Label, ...]
) -> Corpus:
    """Corpora as one, in which each one's labels stand for its entry of `targets`."""
    table, numbers = tables.indexed(targets)
    splits: dict[str, list[Example]] = {}
    ends = np.cumsum([len(part.shares) for part in targets])
    for part, new in zip(parts, np.split(numbers, ends[:-1]), strict=True):
        for name, examples in part.splits.items():
            splits.setdefault(name, []).extend(relabelled(examples, new))
    sums = [part.checksum for part in parts]
    checksum = sums[0] if len(sums) == 1 else files.checksum(map(str.encode, sums))
    is_plain = numbers.max() < len(labels)
    from_table = any(part.from_table for part in parts)
    return Corpus(splits, labels, checksum, from_table, None if is_plain else table)


def mixed(parts: Sequence[Corpus], labels: tuple[Label, ...] = ()) -> Corpus:
    """Corpora on the longest of their scales. A label of two or three allows its whole side."""
    labels = labels or max((part.labels for part in parts), key=len)
    targets, sources = [], 0
    for part in parts:
        own = targets_of(part)
        if part.levels > 3 and part.levels != len(labels):
            raise JaxsentError(f"cannot mix a scale of {part.levels} labels with {len(labels)}")
        if part.levels != len(labels):
            own = tables.converted(own, tables.by_side(part.levels, len(labels)), sets=True)
        targets.append(own._replace(sources=np.where(own.sources, own.sources + sources, 0)))
        sources += int(own.sources.max())
    return retargeted(parts, targets, labels)


def weighted(corpus: Corpus, weight: float, own_conventions: bool = False) -> Corpus:
    """The corpus, counting `weight` times as much."""
    own = targets_of(corpus)
    own = Targets(own.shares * weight, own.is_set, np.maximum(own.sources, own_conventions))
    return retargeted([corpus], [own], corpus.labels)


def binarised(corpus: Corpus, half_neutral: bool = False) -> Corpus:
    """The corpus labelled negative (0) and positive (1). Neutral is half of each, or no label."""
    matrix = tables.by_side(corpus.levels, 2)
    matrix[tables.sides(corpus.levels) == 0] = 0.5 * half_neutral
    targets = tables.converted(targets_of(corpus), matrix, sets=False)
    return retargeted([corpus], [targets], corpus.labels if corpus.levels == 2 else (0, 1))


def with_dev(corpus: Corpus) -> Corpus:
    """Holds out a seeded tenth, which never takes the first example of a label from training."""
    examples = corpus.splits["train"]
    held = np.random.RandomState(0).permutation(len(examples)) < len(examples) // 10
    wholes = [example.labels[-1] for example in measured(corpus, "train")]
    held[np.unique(wholes, return_index=True)[1]] = False
    train, dev = (
        [examples[i] for i in np.flatnonzero(chosen).tolist()] for chosen in (~held, held)
    )
    return with_split(with_split(corpus, "train", train), "dev", dev)


def fingerprint(corpus: Corpus) -> str:
    """Changes if the training or the dev data does."""
    extra = files.checksum(map(np.ndarray.tobytes, corpus.targets)) if corpus.targets else ""
    return corpus.checksum + checksum_of(corpus.splits["dev"]) + extra


def checksum_of(examples: Sequence[Example]) -> str:
    described = ((e.words, e.labels, e.children, *e.terms) for e in examples)
    return files.checksum(repr(parts).encode() for parts in described)
