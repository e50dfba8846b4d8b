"""Reads labelled data as a model reads text, and puts it on the model's scale."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from jaxtyping import Int

from jaxsent import scales
from jaxsent.applied.inference.encoders import weights_and_tokeniser
from jaxsent.applied.inference.parsing import trees_of
from jaxsent.applied.inference.trained import Trained
from jaxsent.applied.text.examples import UNLABELLED, Example, all_labels, flatten
from jaxsent.batching.contexts import in_context
from jaxsent.batching.dataset import Dataset
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora import loading
from jaxsent.corpora.corpus import IN_MEMORY, Corpus, UnscaledCorpus
from jaxsent.corpora.loading import Data
from jaxsent.errors import JaxsentError, log
from jaxsent.files import PathLike
from jaxsent.models.architecture import reads_trees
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
    if not isinstance(corpus, UnscaledCorpus):
        return corpus.onto(corpus.labels)
    if scales.has_all(own, corpus.found):
        return corpus.onto(own, same_labels=is_users_scale)
    return corpus.onto(scales.guessed(corpus.found, own), same_labels=True)


def in_two_classes(corpus: Corpus, split: str) -> Corpus:
    """Merge a corpus's labels by polarity. Trees with only 0s and 1s have two classes already."""
    if corpus.from_table or all_labels(corpus.splits[split]).max(initial=0) > 1:
        return corpora.binarised(corpus)
    return Corpus(corpus.splits, (0, 1), corpus.checksum)


def dataset_for(model: Trained, parser: Trained, data: Data, split: str) -> Dataset:
    """Encode one split for a model, with a target on every labelled phrase."""
    corpus = read_for(model, data, split, None, {})
    if corpora.has_aspects(corpus):
        raise JaxsentError("batches hold labels of phrases; jaxsent.train learns those of aspects")
    if len(model.labels) == 2 < corpus.levels:
        corpus = in_two_classes(corpus, split)
    elif len(model.labels) != corpus.levels:
        corpus = corpus.onto(model.labels)
    examples = corpus.splits[split]
    if (all_labels(examples) == UNLABELLED).all():
        raise JaxsentError(f"the {split} data holds no labels")
    if reads_trees(model.architecture):
        examples = trees_of(examples, model.architecture.trees, parser)
    elif not model.encoder:  # An encoder reads each phrase in its text.
        examples = flatten(examples, "nodes")
    # A new word gets a row past the end of the embedding matrix, so it is read by its vector alone.
    vocabulary = model.vocabulary.extended(examples) if model.vectors else model.vocabulary
    weights, tokeniser = weights_and_tokeniser(model.encoder)
    layout = in_context(model.architecture.network.composition.layout, tokeniser)
    return Dataset(
        layout,
        layout.encode(vocabulary, examples),
        corpora.targets_of(corpus),
        len(vocabulary),
        model.vectors.by_row(vocabulary, examples) if model.vectors else None,
        weights,
    )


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
