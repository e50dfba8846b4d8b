"""A model's figures on one split of a corpus."""

import dataclasses
import logging
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jaxsent.config import Config
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora import scales
from jaxsent.errors import JaxsentError
from jaxsent.evaluation import analysis
from jaxsent.evaluation.metrics import Metrics, as_polarities, measure, measure_brackets
from jaxsent.files import PathLike
from jaxsent.inference import parsing, scoring
from jaxsent.inference.model import Model, verdicts
from jaxsent.models.kinds import kind_for
from jaxsent.text.examples import UNLABELLED, Example, all_labels
from jaxsent.text.tokens import as_typed, split_text

_log = logging.getLogger(__name__)


def evaluate(
    model: Model,
    data: PathLike,
    *,
    split: str = "test",
    data_dir: PathLike | None = None,
    from_text: bool = False,
    text_column: str = "",
    label_column: str = "",
    labels: str | Sequence[int | str] = "",
) -> dict[str, Any]:
    """Measures a model.

    Args:
      model: from `jaxsent.train` or `jaxsent.load`.
      data: a table, a file of trees, a folder, "sst", "mpqa" (on the model's own fold) or "demo".
      split: "train", "dev" or "test". A lone file is used whole.
      data_dir: where named corpora are kept.
      from_text: type each tree out as a person would, then tokenise and parse it as raw text.
      text_column: a table's column of text; by default the one trained on, or the obvious one.
      label_column: likewise.
      labels: a table's labels from the most negative up, if they are not the model's. There must
        be two, or as many as the model has.

    Returns:
      The figures that `jaxsent evaluate --format=json` prints.
    """
    if split not in corpora.SPLITS:
        raise JaxsentError(f"split must be one of {', '.join(corpora.SPLITS)}, not {split!r}")
    config = dataclasses.replace(
        model.config, data=os.fspath(data), text_column=text_column, label_column=label_column
    )
    if corpora.is_table(config.data):
        corpus = _read_table(model, config, scales.stated(scales.as_flag(labels)), split)
    else:
        corpus = corpora.load(config, [split], data_dir)
    if config.data == model.config.data and corpus.checksum != model.data_checksum:
        _log.warning("%s has changed since this model was trained on it", config.data)

    examples = corpus.splits[split]
    if kind_for(model.config).parses:
        return measurer(model, examples)(model)
    if (all_labels(examples) == UNLABELLED).all():
        raise JaxsentError(f"{config.data} holds no labels")
    if not from_text:
        return _with_confusion(model, corpus, split)
    texts = [_retyped(example) for example in examples]
    figures = _with_confusion(model, corpus._replace(splits={split: texts}), split)
    return figures | {"fine_root": figures["accuracy"] if len(model.labels) > 2 else None}


def measurer(model: Model, examples: Sequence[Example]) -> Callable[[Model], Metrics]:
    """Measures any epoch of `model` on examples that are labelled on its scale."""
    kind = kind_for(model.config)
    if kind.parses:
        if any(example.children is None for example in examples):
            raise JaxsentError("a parser is measured on bracketed trees")
        bare = [Example(example.words) for example in examples]
        return lambda parser: measure_brackets(examples, parsing.parse(parser, bare))
    prepared = parsing.prepare(kind, model.vocabulary, model.vectors, examples, model.parser)
    return lambda m: measure(examples, scoring.score(kind, m.params, prepared), m.labels)


def figures_on(model: Model, corpus: corpora.Corpus, split: str) -> Metrics:
    """Measures a model on a corpus that is already read."""
    return measurer(model, examples_for(model, corpus, split))(model)


def examples_for(model: Model, corpus: corpora.Corpus, split: str) -> Sequence[Example]:
    """A split, labelled on the model's scale. Trees with only 0s and 1s are two-class already."""
    levels = len(model.labels)
    is_binary = not corpus.from_table and all_labels(corpus.splits[split]).max() <= 1
    if levels == 2 and not is_binary:
        corpus = corpora.binarised(corpus)
    elif levels != 2 and corpus.levels != levels:
        raise JaxsentError(f"the model has {levels} labels, and the data has {corpus.levels}")
    return corpus.splits[split]


def _with_confusion(model: Model, corpus: corpora.Corpus, split: str) -> dict[str, Any]:
    two_sided = corpus.levels == 2 < len(model.labels)
    examples = corpus.splits[split] if two_sided else examples_for(model, corpus, split)
    verdict = verdicts(model, examples)
    verdict = as_polarities(verdict) if two_sided else verdict
    same = corpus.from_table and corpus.levels == verdict.log_probabilities.shape[1]
    labels = corpus.labels if same or two_sided else model.labels
    confusion = np.asarray(analysis.confusion(examples, verdict)["root"]).tolist()
    return {**measure(examples, verdict, labels), "labels": list(labels), "confusion": confusion}


def _read_table(
    model: Model, config: Config, stated: tuple[int | str, ...], split: str
) -> corpora.Corpus:
    trained = model.config
    config = dataclasses.replace(config, labels=scales.as_flag(stated) or trained.labels)
    rows = corpora.read_table(config, config.data, (trained.text_column, trained.label_column))
    own_scale = corpora.is_table(trained.data)
    if not stated and not own_scale and len(model.labels) > 2 and set(rows.places) == {0, 1}:
        raise JaxsentError(
            f"{config.data} has only the labels 0 and 1, and the model has {len(model.labels)}; if "
            "they mean negative and positive, pass --labels=0,1"
        )
    scale = stated or model.labels
    if not stated and own_scale and trained.binary:  # It merged the table's own labels.
        scale = scales.stated(trained.labels) or scales.inferred(rows.places, config.data)
    hint = "" if stated else ". For another scale, list its labels in --labels"
    return corpora.from_table(split, rows.on(scale, hint), scale)


def _retyped(example: Example) -> Example:
    _, text = split_text(as_typed(example.words), "a tree")
    return dataclasses.replace(text, labels=example.labels[-1:])
