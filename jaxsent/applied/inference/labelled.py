"""Reads labelled data as a model reads text, and puts it on the model's scale."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from jaxtyping import Int

from jaxsent import scales
from jaxsent.applied.inference.parsing import trees_of
from jaxsent.applied.inference.trained import Trained
from jaxsent.applied.text.examples import UNLABELLED, Example, all_labels, flatten, with_root_label
from jaxsent.architecture import Architecture, reads_trees
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora import loading
from jaxsent.corpora.corpus import IN_MEMORY, Corpus, Targets
from jaxsent.corpora.loading import Data
from jaxsent.corpora.weighting import by_occurrences, by_root_of_length
from jaxsent.errors import JaxsentError, log
from jaxsent.files import PathLike
from jaxsent.scales import ASPECT_LABELS
from jaxsent.settings import CorpusSettings, TableSettings, flag_values, names_in

_TREEBANK_LEVELS = 5


def read_for(
    model: Trained,
    data: Data,
    split: str,
    data_dir: PathLike | None,
    reading: Mapping[str, object],
) -> Corpus:
    """Read one split of some data as the model reads text, given the user's `reading` settings."""
    if split not in corpora.SPLITS:
        raise JaxsentError(f"split must be one of {', '.join(corpora.SPLITS)}, not {split!r}")
    data, trained = list(data) if isinstance(data, Iterator) else data, model.config
    settings = CorpusSettings(
        fold=trained.fold,
        fold_by=trained.fold_by,
        neutral=trained.neutral,
        levels=trained.levels,
        respell=model.vocabulary.respell,
        unordered=not model.architecture.ordered,
        **flag_values(reading, ("text_column", "label_column", "labels", *names_in(TableSettings))),
    )
    # A two-class model merged its table's labels, so it is that table's scale that it knows.
    stated = scales.stated(settings.labels or (trained.labels if trained.binary else ""))
    hints = trained.text_column, trained.label_column
    if stated := stated if model.architecture.ordered else model.labels:
        corpus = loading.load(data, settings, [split], data_dir, stated, hints)
    else:
        corpus = _on_a_scale(
            loading.read(data, settings, [split], data_dir, model.labels, hints), model
        )
    is_same_file = loading.name_of(data) == trained.data != IN_MEMORY
    if is_same_file and corpus.checksum != model.data_checksum:
        log.warning("%s has changed since this model was trained on it", trained.data)
    return corpus


def _on_a_scale(corpus: Corpus, model: Trained) -> Corpus:
    """Put a table on the model's scale if it has the model's labels, and otherwise on its own."""
    own, is_users_scale = model.labels, loading.is_table(model.config.data)
    if corpora.has_aspects(corpus):
        corpus, own, is_users_scale = loading.with_two_classes_settled(corpus), ASPECT_LABELS, True
    if not corpus.found:
        return corpus.onto(corpus.labels)
    if scales.has_all(own, corpus.found):
        return corpus.onto(own, same_labels=is_users_scale)
    return corpus.onto(scales.guessed(corpus.found, own), same_labels=True)


def in_two_classes(corpus: Corpus, split: str) -> Corpus:
    """Merge a corpus's labels by polarity. Trees with only 0s and 1s have two classes already."""
    if corpus.from_table or all_labels(corpus.splits[split]).max(initial=0) > 1:
        return corpora.binarised(corpus)
    return Corpus(corpus.splits, (0, 1), corpus.checksum)


def on_own_scale(model: Trained, data: Data, split: str, merges: bool = False) -> Corpus:
    """Read one split of some data on the model's scale, unless the caller `merges` it into two."""
    corpus = read_for(model, data, split, None, {})
    if corpora.has_aspects(corpus):
        raise JaxsentError("batches hold labels of phrases; jaxsent.train learns those of aspects")
    if len(model.labels) == 2 < corpus.levels:
        return corpus if merges else in_two_classes(corpus, split)
    return corpus if len(model.labels) == corpus.levels else corpus.onto(model.labels)


def as_learned(
    examples: Sequence[Example],
    targets: Targets,
    architecture: Architecture,
    parser: Trained,
    train_on: str,
) -> tuple[Sequence[Example], Targets]:
    """Return labelled examples as the trees or the phrases that a model learns from."""
    if reads_trees(architecture):
        trees = trees_of(examples, architecture.trees, parser)
        return list(map(with_root_label, trees)) if train_on == "sentences" else trees, targets
    if architecture.rank and train_on != "sentences":  # An encoder reads each phrase in its text.
        return examples, targets
    if not (phrases := flatten(examples, train_on)):
        raise JaxsentError("the data has no labelled sentences; try --train_on=phrases")
    weighted = {"between": by_occurrences, "weighted": by_root_of_length}.get(train_on)
    return weighted(phrases, targets) if weighted else (phrases, targets)


def levels_of(model: Trained, trees: Sequence[Example]) -> Int[np.ndarray, " nodes"]:
    """Return the label of each node of some trees as one of the model's levels, or `UNLABELLED`.

    A two-class model takes the treebank's five labels by polarity, as it does in training.
    """
    labels, levels = all_labels(trees), len(model.labels)
    is_merged = levels == 2 and (labels.max() > 1 or model.config.binary)
    known = _TREEBANK_LEVELS if is_merged else levels
    if labels.max() >= known:
        log.warning("leaving out the labels above %d, which the model does not have", known - 1)
        labels = np.where(labels < known, labels, UNLABELLED)
    if is_merged:
        examples = [Example((), tuple(labels.tolist()))]
        merged = corpora.binarised(Corpus({"train": examples}, tuple(range(known)), ""))
        return all_labels(merged.splits["train"])
    return labels
