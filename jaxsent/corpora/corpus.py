"""Labelled examples in memory, what their labels stand for, and how to rescale and mix them."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxsent import files, scales
from jaxsent.applied.text.examples import UNLABELLED, Example, Label
from jaxsent.errors import JaxsentError, log
from jaxsent.scales import Scale

SPLITS = ("train", "dev", "test")
IN_MEMORY = "<memory>"  # What a config records of data that was not in a file.


class Targets(NamedTuple):
    """A row for each label that an example may have. The first rows are the levels themselves.

    Attributes:
      shares: how much of the row's weight lies on each level.
      is_set: whether any one of those levels is right, and not all of them in proportion.
      corpus_ids: 0, or the number of a corpus whose labels follow conventions of its own.
    """

    shares: Float[np.ndarray, "labels levels"]
    is_set: Bool[np.ndarray, " labels"]
    corpus_ids: Int[np.ndarray, " labels"]

    def levels(self) -> Int[np.ndarray, " labels"]:
        """Return the one level to evaluate each row by: its likeliest, and none for a set."""
        return np.where(self.is_set | ~self.shares.any(1), UNLABELLED, self.shares.argmax(1))


def plain(levels: int) -> Targets:
    """Return one target for each level."""
    return soft(np.eye(levels))


def soft(shares: Float[np.ndarray, "labels levels"]) -> Targets:
    """Return targets that are weighted distributions over the levels."""
    return Targets(shares, np.zeros(len(shares), bool), np.zeros(len(shares), int))


def indexed(parts: Sequence[Targets]) -> tuple[Targets, Int[np.ndarray, " rows"]]:
    """Merge targets, with the levels first and no row twice, and return each row's new label."""
    levels = parts[0].shares.shape[1]
    rows = np.vstack([np.column_stack(part) for part in (plain(levels), *parts)])
    _, firsts, places = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    kept = np.sort(firsts)
    labels = np.where(rows[:, :levels].any(1), np.searchsorted(kept, firsts[places]), UNLABELLED)
    merged = Targets(rows[kept, :levels], rows[kept, -2].astype(bool), rows[kept, -1].astype(int))
    return merged, labels[levels:]


def converted(targets: Targets, matrix: Float[np.ndarray, "levels onto"], sets: bool) -> Targets:
    """Move targets to another scale. With `sets`, a level that is spread allows any part."""
    shares = targets.shares @ matrix
    was_one_level = np.count_nonzero(targets.shares, axis=1) == 1
    is_spread = np.count_nonzero(shares, axis=1) > 1
    return Targets(
        shares, (targets.is_set | (sets & was_one_level)) & is_spread, targets.corpus_ids
    )


@dataclasses.dataclass(frozen=True)
class Corpus:
    """Labelled examples by split, from `jaxsent.read_corpus`. `a + b` mixes two.

    Attributes:
      splits: the examples of each split. Their labels are rows of `targets`.
      labels: the scale, from the most negative label up.
      checksum: the SHA-256 of the training data as it was found; for MPQA, of all its phrases.
      from_table: whether it is a user's table of texts.
      targets: what the examples' labels stand for, if they are not all levels.
      found: if nobody has stated the scale, the labels that the rows have, and where.
    """

    splits: Mapping[str, Sequence[Example]] = dataclasses.field(repr=False)
    labels: Scale
    checksum: str = dataclasses.field(repr=False)
    from_table: bool = dataclasses.field(default=False, repr=False)
    targets: Targets | None = dataclasses.field(default=None, repr=False, compare=False)
    found: scales.Found = dataclasses.field(default_factory=dict, repr=False, compare=False)
    # The name or the path that gives this very corpus.
    _name: str = dataclasses.field(default=IN_MEMORY, repr=False, compare=False)

    @property
    def levels(self) -> int:
        """The number of labels on its scale."""
        return len(self.labels)

    def __add__(self, other: "Corpus") -> "Corpus":
        return mixed([self, other])

    def map(self, change: Callable[[tuple[str, ...]], Sequence[str] | None]) -> "Corpus":
        """Return the corpus with each example's words changed, in every split.

        Args:
          change: takes an example's words, and returns others or, to leave the example out, None.
            A tree, or a text with aspects, must keep its number of words.
        """

        def changed(example: Example, words: tuple[str, ...]) -> Example:
            if len(words) == len(example.words):
                return dataclasses.replace(example, words=words)
            if example.children is not None or example.aspects:
                raise JaxsentError("a tree, or a text with aspects, must keep its number of words")
            return dataclasses.replace(example, words=words, breaks=())

        splits = {
            name: [changed(e, tuple(words)) for e in examples if (words := change(e.words))]
            for name, examples in self.splits.items()
        }
        checksum = checksum_of(splits["train"])
        return dataclasses.replace(self, splits=splits, checksum=checksum, _name=IN_MEMORY)

    def onto(self, labels: Iterable[Label], *, same_labels: bool = False) -> "Corpus":
        """Return the corpus on another label scale, with each row's meaning kept.

        If its scale was inferred from its rows, and the new one has their labels, a 4 stays a 4.
        Otherwise a scale of the same length is matched level by level, and a scale of two or three
        labels is matched by polarity.

        Args:
          labels: the new scale, from the most negative label up.
          same_labels: whether the rows are known to be labelled on that scale. Without it, numbers
            that could also belong to another scale are refused.

        Raises:
          JaxsentError: the meaning of a label on the new scale is unknown or ambiguous.
        """
        scale = tuple(map(scales.as_label, labels))
        if self.found:
            return _found_onto(self, scale, same_labels)
        if scale == self.labels and self.checksum:
            return self
        if len(scale) != self.levels and min(len(scale), self.levels) > 3:
            raise JaxsentError(f"cannot mix a scale of {self.levels} labels with {len(scale)}")
        if not (matrix := _usual_matrix(self.levels, len(scale))).any(axis=1).all():
            log.warning("leaving out neutral labels, since %s has none", scales.as_flag(scale))
        return _moved(self, matrix, scale)


def _found_onto(corpus: Corpus, scale: Scale, same_labels: bool) -> Corpus:
    """Put rows whose scale nobody has stated on one. Only `same_labels` settles it."""
    meanings, unused = scales.meanings(scale), np.zeros(len(scale))
    if not meanings.keys() >= set(map(scales.key, corpus.found)):
        return corpus.onto(scales.guessed(corpus.found, scale), same_labels=True).onto(scale)
    if not same_labels:
        scales.check_unambiguous(corpus.found, scale)
    matrix = np.array([meanings.get(scales.key(label), unused) for label in corpus.labels])
    moved = _moved(corpus, matrix, scale)
    return moved if same_labels else unscaled(moved, corpus.found)


def unscaled(corpus: Corpus, found: scales.Found) -> Corpus:
    """Mark a corpus's scale as provisional, if it has all the labels that were found."""
    is_open = found and scales.has_all(corpus.labels, found)
    return dataclasses.replace(corpus, found=found) if is_open else corpus


def _usual_matrix(levels: int, onto: int) -> Float[np.ndarray, "levels onto"]:
    """Match two scales level by level if they are equally long, and otherwise by polarity."""
    return np.eye(levels) if levels == onto else scales.by_polarity(levels, onto)


def _moved(corpus: Corpus, matrix: Float[np.ndarray, "levels onto"], scale: Scale) -> Corpus:
    """Return the corpus on another scale, given what each of its levels stands for there."""
    moved = _joined([corpus], [converted(targets_of(corpus), matrix, sets=True)], scale)
    if corpus.checksum and np.array_equal(matrix, _usual_matrix(*matrix.shape)):
        return moved
    examples = [example for split in moved.splits.values() for example in split]
    return dataclasses.replace(moved, checksum=checksum_of(examples))


def with_targets(
    examples: Sequence[Example], targets: Targets, labels: Scale, from_table: bool = False
) -> Corpus:
    """Make a training corpus from examples whose labels are rows of `targets`."""
    corpus = _joined([Corpus({"train": examples}, labels, "", from_table)], [targets], labels)
    return dataclasses.replace(corpus, checksum=checksum_of(corpus.splits["train"]))


def targets_of(corpus: Corpus) -> Targets:
    """Return what each of its examples' labels stands for."""
    return corpus.targets or plain(corpus.levels)


def has_aspects(corpus: Corpus) -> bool:
    """Say whether its labels are of aspect terms, and refuse a corpus that has both sorts."""
    found = {bool(example.aspects) for split in corpus.splits.values() for example in split}
    if len(found) > 1:
        raise JaxsentError("labels of aspects cannot be mixed with labels of whole texts")
    return True in found


def gold(corpus: Corpus, split: str) -> Sequence[Example]:
    """Return a split with one level for each label, as evaluation needs it."""
    if corpus.targets is None:
        return corpus.splits[split]
    return _relabelled(corpus.splits[split], corpus.targets.levels())


def with_splits(corpus: Corpus, **splits: Sequence[Example]) -> Corpus:
    """Return the corpus with these splits added or replaced."""
    return dataclasses.replace(corpus, splits={**corpus.splits, **splits}, _name=IN_MEMORY)


def mixed(parts: Sequence[Corpus], labels: Scale = ()) -> Corpus:
    """Join corpora on the scale `labels`, or else on the longest of their own scales."""
    if labels:
        parts = [part.onto(labels, same_labels=True) for part in parts]
    else:
        parts = _on_inferred_scales(parts)
        labels = max((part.labels for part in parts), key=len)
        parts = [part if part.labels == labels else part.onto(labels) for part in parts]
    if len(parts) == 1:
        return parts[0]
    targets, taken = [], 0
    for own in map(targets_of, parts):
        targets.append(own._replace(corpus_ids=np.where(own.corpus_ids, own.corpus_ids + taken, 0)))
        taken += int(own.corpus_ids.max())
    # A later mixture may still lengthen the scale, unless some part has settled it.
    found = found_in(parts) if all(part.found for part in parts) else {}
    return unscaled(_joined(parts, targets, labels), found)


def _on_inferred_scales(parts: Sequence[Corpus]) -> list[Corpus]:
    """Put each part that has no stated scale on the one that it and its like imply together.

    Words go together. So do ratings that count from 1, and any numbers that fit in five levels.
    """
    open_parts = {i: part for i, part in enumerate(parts) if part.found}
    numbers = [x for part in parts for x in part.found if isinstance(x, int)]
    is_narrow = max(numbers, default=0) - min(numbers, default=0) < 5
    families: dict[str | int, list[int]] = {}
    for i, part in open_parts.items():
        own = [label for label in part.found if isinstance(label, int)]
        family = "words" if not own else "numbers" if is_narrow or min(own) >= 1 else i
        families.setdefault(family, []).append(i)
    parts = list(parts)
    for members in families.values():
        found = found_in([open_parts[i] for i in members])
        scale = scales.inferred(found)
        for i in members:
            parts[i] = unscaled(parts[i].onto(scale), found)
    return parts


def found_in(parts: Sequence[Corpus]) -> scales.Found:
    """Return the labels of the rows of those parts whose scale is provisional."""
    return scales.together(usage for part in parts for usage in part.found.items())


def weighted(corpus: Corpus, weight: float, own_conventions: bool = False) -> Corpus:
    """Return the corpus with each label counting `weight` times as much in the loss."""
    own = targets_of(corpus)
    own = Targets(own.shares * weight, own.is_set, np.maximum(own.corpus_ids, own_conventions))
    return dataclasses.replace(_joined([corpus], [own], corpus.labels), found=corpus.found)


def binarised(corpus: Corpus, half_neutral: bool = False) -> Corpus:
    """Relabel a corpus as negative (0) and positive (1). Neutral is half of each, or no label."""
    matrix = scales.by_polarity(corpus.levels, 2)
    matrix[scales.signs(corpus.levels) == 0] = 0.5 * half_neutral
    targets = converted(targets_of(corpus), matrix, sets=False)
    return _joined([corpus], [targets], corpus.labels if corpus.levels == 2 else (0, 1))


def fingerprint(corpus: Corpus, with_dev: bool = True) -> str:
    """Return a string that changes if the training data, its targets or the dev data do."""
    targets = files.checksum(map(np.ndarray.tobytes, corpus.targets)) if corpus.targets else ""
    return corpus.checksum + (checksum_of(corpus.splits["dev"]) if with_dev else "") + targets


def checksum_of(examples: Sequence[Example]) -> str:
    """Return the SHA-256 of some examples. Saved runs are known by it, so it must not change."""

    def described(example: Example) -> tuple[object, ...]:
        labels = example.labels[:1] if example.aspects else example.labels
        aspects = [(*span, k) for span, k in zip(example.aspects, example.labels, strict=False)]
        return example.words, labels, example.children, *aspects

    return files.checksum(repr(described(example)).encode() for example in examples)


def _relabelled(examples: Sequence[Example], new: Int[np.ndarray, " labels"]) -> list[Example]:
    """Return the examples with `new[k]` wherever they have the label k."""
    lookup = [*new.tolist(), UNLABELLED]  # UNLABELLED is −1, which counts from the end.
    return [dataclasses.replace(e, labels=tuple([lookup[k] for k in e.labels])) for e in examples]


def _joined(parts: Sequence[Corpus], targets: Sequence[Targets], labels: Scale) -> Corpus:
    """Join corpora, given what the labels of each stand for on the scale `labels`."""
    merged, numbers = indexed(targets)
    splits: dict[str, list[Example]] = {}
    ends = np.cumsum([len(own.shares) for own in targets])
    for part, new in zip(parts, np.split(numbers, ends[:-1]), strict=True):
        for name, examples in part.splits.items():
            splits.setdefault(name, []).extend(_relabelled(examples, new))
    sums = [part.checksum for part in parts]
    checksum = sums[0] if len(sums) == 1 else files.checksum(map(str.encode, sums))
    is_plain = numbers.max(initial=0) < len(labels)
    from_table = any(part.from_table for part in parts)
    return Corpus(splits, labels, checksum, from_table, None if is_plain else merged)
