"""Measures a model on one split of a corpus."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxsent.corpora import corpus as corpora
from jaxsent.corpora import loading, scales
from jaxsent.corpora.corpus import IN_MEMORY, Corpus
from jaxsent.corpora.loading import Data
from jaxsent.corpora.scales import ASPECT_LABELS, Scale
from jaxsent.errors import JaxsentError, log
from jaxsent.evaluation import analysis, metrics
from jaxsent.evaluation.metrics import Metrics, measure, warn_if_one_class
from jaxsent.files import PathLike
from jaxsent.inference.model import Model, Parser, as_model, pipeline_of
from jaxsent.inference.parsing import parse
from jaxsent.inference.pipeline import polarities
from jaxsent.models.parts import HeadOutput
from jaxsent.settings import CorpusSettings, TableSettings, flag_values, names_in
from jaxsent.text.examples import UNLABELLED, Example, all_labels
from jaxsent.text.tokens import as_typed, split_text


class Outcome(NamedTuple):
    """Examples with gold labels, and a prediction for each label, on the scale `labels`."""

    examples: Sequence[Example]
    output: HeadOutput
    labels: Scale


def evaluate(
    model: Model | Parser,
    data: Data,
    *,
    split: str = "test",
    data_dir: PathLike | None = None,
    from_text: bool = False,
    text_column: str = "",
    label_column: str = "",
    labels: str | Sequence[int | str] = "",
    header: bool | None = None,
    skip_rows: int | None = None,
    sheet: str = "",
    encoding: str = "",
) -> dict[str, Any]:
    """Measure a model on labelled data.

    Args:
      model: from `jaxsent.train` or `jaxsent.load`.
      data: anything that `jaxsent.train` takes. "mpqa" is the model's own fold.
      split: "train", "dev" or "test". A lone file is used whole.
      data_dir: where named corpora are kept.
      from_text: type each tree out as a person would, then tokenise and parse it as raw text.
      text_column: a table's column of text; by default the one trained on, or the obvious one.
      label_column: likewise.
      labels: a table's whole scale from the most negative up, if its rows leave that in doubt. It
        must have two labels, three, or as many as the model has.
      header: as in `Config`, and so are the rest.
      skip_rows: rows above the table.
      sheet: a workbook's sheet.
      encoding: a text file's.

    Returns:
      The figures that `jaxsent evaluate --format=json` prints.
    """
    reading = {
        "text_column": text_column,
        "label_column": label_column,
        "labels": labels,
        "header": header,
        "skip_rows": skip_rows,
        "sheet": sheet,
        "encoding": encoding,
    }
    corpus = read_for(model, data, split, data_dir, reading)
    if isinstance(model, Parser):
        return measurer(model, corpus.splits[split])(model)
    outcome = outcome_on(model, corpus, split, from_text)
    counts = analysis.confusion(outcome.examples, outcome.output)["root"]
    classes = dict(zip(map(str, outcome.labels), metrics.by_class(np.array(counts)), strict=True))
    figures = measure(*outcome)
    warn_if_one_class(outcome.examples, "the data")
    if from_text:
        figures["fine_root"] = figures["accuracy"] if len(model.labels) > 2 else None
    return figures | {"labels": list(outcome.labels), "confusion": counts, "classes": classes}


def read_for(
    model: Model | Parser,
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
        **flag_values(reading, ("label_column", "labels", *names_in(TableSettings))),
    )
    # A two-class model merged its table's labels, so it is that table's scale that it knows.
    stated = scales.stated(settings.labels or (trained.labels if trained.binary else ""))
    hints = trained.text_column, trained.label_column
    if stated:
        corpus = loading.load(data, settings, [split], data_dir, stated, hints)
    else:
        corpus = _on_a_scale(
            loading.read(data, settings, [split], data_dir, model.labels, hints), model
        )
    is_same_file = loading.name_of(data) == trained.data != IN_MEMORY
    if is_same_file and corpus.checksum != model.data_checksum:
        log.warning("%s has changed since this model was trained on it", trained.data)
    return corpus


def _on_a_scale(corpus: Corpus, model: Model | Parser) -> Corpus:
    """Put a table on the model's scale if it has the model's labels, and otherwise on its own."""
    own, is_users_scale = model.labels, loading.is_table(model.config.data)
    if corpora.has_aspects(corpus):
        corpus, own, is_users_scale = loading.with_two_classes_settled(corpus), ASPECT_LABELS, True
    if not corpus._found:
        return corpus.onto(corpus.labels)
    if set(map(scales.key, corpus._found)) <= set(map(scales.key, own)):
        return corpus.onto(own, same_labels=is_users_scale)
    return corpus.onto(scales.guessed(corpus._found, own), same_labels=True)


def outcome_on(model: Model, corpus: Corpus, split: str, from_text: bool = False) -> Outcome:
    """Predict a split. Of the model's scale and the data's, the finer is merged into the other."""
    examples = corpora.gold(corpus, split)
    if (all_labels(examples) == UNLABELLED).all():
        raise JaxsentError(f"the {split} data holds no labels to measure by")
    if from_text:
        examples = [_retyped(example, model.vocabulary.respell) for example in examples]
    own, odds = (ASPECT_LABELS, None) if examples[0].aspects else (model.labels, model.neutral_odds)
    labels = corpus.labels
    if len(own) == 2 < len(labels):
        # Trees with only 0s and 1s have two classes already.
        if corpus.from_table or all_labels(examples).max() > 1:
            examples = corpora.binarised(Corpus({split: examples}, labels, "")).splits[split]
        labels = (0, 1)
    if len(labels) not in (2, 3, len(own)):
        raise JaxsentError(f"the model has {len(own)} labels, and the data has {len(labels)}")
    output = pipeline_of(model).outputs(examples)
    if len(labels) == len(own):
        return Outcome(examples, output, labels if corpus.from_table else own)
    output_by_polarity = metrics.by_polarity(output, len(labels))
    if len(labels) == 3:
        levels, probabilities = np.asarray(output.label), np.exp(output.log_probabilities)
        output_by_polarity = output_by_polarity._replace(
            label=polarities(levels, probabilities, odds)
        )
    return Outcome(examples, output_by_polarity, labels)


def measurer(
    model: Model | Parser, examples: Sequence[Example]
) -> Callable[[Model | Parser], Metrics]:
    """Return a function that measures any epoch of `model` on examples that are on its scale."""
    if isinstance(model, Parser):
        if any(example.children is None for example in examples):
            raise JaxsentError("a parser is measured on bracketed trees")
        bare = [Example(example.words) for example in examples]
        return lambda parser: metrics.measure_brackets(examples, parse(parser, bare))
    prepared = pipeline_of(model).prepare(examples)
    prepared = prepared._replace(groups=list(prepared.groups))
    labels = ASPECT_LABELS if prepared.has_aspects else model.labels
    return lambda epoch: measure(examples, pipeline_of(as_model(epoch)).run(prepared), labels)


def _retyped(example: Example, respell: bool) -> Example:
    """Return a tree as the raw text that a person would type, with only its own label."""
    if example.aspects:
        raise JaxsentError("--from_text is for trees; a table of aspects is raw text already")
    _, text = split_text(as_typed(example.words), "a tree", respell)
    return dataclasses.replace(text, labels=(example.label,))
