"""Measures a model on one split of a corpus, and checks a guessed order of labels against it."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxsent import scales
from jaxsent.applied.inference.labelled import in_two_classes, read_for
from jaxsent.applied.inference.model import Model, Parser, load, pipeline_of
from jaxsent.applied.inference.pipeline import warn_unscored
from jaxsent.applied.inference.trained import reader_of
from jaxsent.applied.text.examples import UNLABELLED, Example, all_labels, is_whole
from jaxsent.applied.text.tokens import as_typed, split_text
from jaxsent.architecture import reads_trees
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.corpus import Corpus, plain
from jaxsent.corpora.loading import Data
from jaxsent.corpora.splits import distinct
from jaxsent.errors import JaxsentError, log
from jaxsent.experiments.evaluation import analysis, metrics
from jaxsent.experiments.evaluation.metrics import measure, warn_if_one_class
from jaxsent.files import PathLike
from jaxsent.models.parts import HeadOutput
from jaxsent.scales import ASPECT_LABELS, Scale
from jaxsent.training import validation
from jaxsent.training.compiling import Program
from jaxsent.training.validation import Dev

_measure = Program(validation.measure, 2)

_FEWEST_TEXTS, _MOST_TEXTS = 3, 100  # Of each label.
# Scores run from −1 to 1. Two means differ if by this much, and by this many standard errors.
_LEAST_GAP, _ERRORS = 0.15, 3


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
    errors: int = 0,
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
      errors: how many of the wrong rows to list, as "errors". Those whose label the model finds
        least likely come first.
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
    if errors < 0:
        raise JaxsentError(f"errors must be at least 0, not {errors}")
    if errors and isinstance(model, Parser):
        raise JaxsentError("--errors lists wrong labels, and a parser predicts none")
    corpus = read_for(model, data, split, data_dir, reading)
    if isinstance(model, Parser):
        dev, net = as_dev(model, corpus.splits[split]), model.architecture.network
        deal = validation.plan_reading(net, dev.data, dev.data.sizes())
        return metrics.as_figures(_measure(net, deal, model.params, dev))
    is_users_table = corpus.from_table and not isinstance(data, Corpus)
    if is_users_table and corpus.checksum == model.data_checksum:
        log.warning("the model was trained on these rows, so new ones will score lower")
    corpus, foreign = _in_its_languages(model, corpus, split)
    outcome = outcome_on(model, corpus, split, from_text)
    counts = analysis.confusion(outcome.examples, outcome.output)["root"]
    classes = dict(zip(map(str, outcome.labels), metrics.by_class(np.array(counts)), strict=True))
    figures: dict[str, Any] = measure(*outcome)
    figures |= {"unscored": len(foreign), "unread_rows": foreign} if corpus.from_table else {}
    warn_if_one_class(outcome.examples, "the data")
    if from_text:
        figures["fine_root"] = figures["accuracy"] if len(model.labels) > 2 else None
    figures |= {"labels": list(outcome.labels), "confusion": counts, "classes": classes}
    return figures | ({"errors": analysis.worst_errors(*outcome, errors)} if errors else {})


def _in_its_languages(model: Model, corpus: Corpus, split: str) -> tuple[Corpus, list[int]]:
    """Return the corpus without the rows that `predict` would not score, and their numbers."""
    pipeline, kept, foreign = pipeline_of(model), [], []
    for example in corpus.splits[split]:
        if example.origins and pipeline.is_foreign(example):
            foreign += [origin.row for origin in example.origins]
        else:
            kept.append(example)
    if foreign and not kept:
        raise JaxsentError("every row is in a language that the model did not learn")
    warn_unscored("language", foreign)
    return dataclasses.replace(corpus, splits={split: kept}), sorted(foreign)


def outcome_on(model: Model, corpus: Corpus, split: str, from_text: bool = False) -> Outcome:
    """Predict a split. Of the model's scale and the data's, the finer is merged into the other."""
    examples = corpora.gold(corpus, split)
    if (all_labels(examples) == UNLABELLED).all():
        raise JaxsentError(f"the {split} data holds no labels to measure by")
    if from_text:
        examples = [_retyped(example, model.vocabulary.respell) for example in examples]
    examples = pipeline_of(model).own_trees(examples)
    own = ASPECT_LABELS if examples[0].aspects else model.labels
    labels = corpus.labels
    if len(own) == 2 < len(labels):
        one_level_each = Corpus({split: examples}, labels, "", corpus.from_table)
        examples, labels = in_two_classes(one_level_each, split).splits[split], (0, 1)
    if len(labels) not in (2, 3, len(own)):
        raise JaxsentError(f"the model has {len(own)} labels, and the data has {len(labels)}")
    output = pipeline_of(model).outputs(examples)
    if len(labels) == len(own):
        return Outcome(examples, output, labels if corpus.from_table else own)
    merged = metrics.by_polarity(output, len(labels))
    if len(labels) == 3:
        levels, probabilities = np.asarray(output.label), np.exp(output.log_probabilities)
        merged = merged._replace(label=pipeline_of(model).polarities(levels, probabilities))
    return Outcome(examples, merged, labels)


def as_dev(model: Model | Parser, examples: Sequence[Example]) -> Dev:
    """Return examples that are on a model's scale as arrays, to measure any of its epochs on."""
    architecture, reader = model.architecture, reader_of(model)
    layout = architecture.network.composition.layout
    if isinstance(model, Parser):
        if any(example.children is None for example in examples):
            raise JaxsentError("a parser is measured on bracketed trees")
        return Dev(reader.dataset(layout, examples, plain(2)))
    pipeline, has_aspects = pipeline_of(model), bool(examples[0].aspects)
    examples = pipeline.own_trees(examples)
    read = pipeline.trees(examples) if reads_trees(architecture) else examples
    labels = ASPECT_LABELS if has_aspects else model.labels
    gold = metrics.gold_of(examples, labels, has_aspects or architecture.ordered)
    return Dev(reader.dataset(layout, read), gold, pipeline.nodes_of_labels(examples))


def _retyped(example: Example, respell: bool) -> Example:
    """Return a tree as the raw text that a person would type, with only its own label."""
    if example.aspects:
        raise JaxsentError("--from_text is for trees; a table of aspects is raw text already")
    text = split_text(as_typed(example.words), "a tree", respell).example
    return dataclasses.replace(text, labels=(example.label,), origins=example.origins)


def check_label_order(corpus: Corpus, start: str, encoder: str) -> None:
    """Raise if the model `start` finds one label's texts plainly more positive than a higher's.

    That catches 0, 1, 2 for neutral, positive, negative, and a −1 that stands for no label.
    """
    is_said = scales.has_all(scales.POLARITY_WORDS, corpus.labels)
    is_guessed = corpora.has_aspects(corpus) or (corpus.found and not is_said)
    if not is_guessed or not isinstance(model := load(start, encoder=encoder), Model):
        return
    if not model.architecture.ordered or (
        corpora.has_aspects(corpus) and model.params.terms is None
    ):
        return
    texts = [text for text in distinct(corpora.gold(corpus, "train")) if text.label != UNLABELLED]
    texts = [texts[i] for i in np.random.RandomState(0).permutation(len(texts))]
    by_level = ([text for text in texts if text.label == k] for k in range(corpus.levels))
    if not (sample := [text for own in by_level for text in own[:_MOST_TEXTS]]):
        return
    probabilities = np.exp(pipeline_of(model).outputs(sample).log_probabilities)
    scores = probabilities @ np.linspace(-1, 1, probabilities.shape[1])
    levels = np.where(is_whole(sample), all_labels(sample), UNLABELLED)
    found = {x: scores[levels == k] for k, x in enumerate(corpus.labels) if k in levels}
    for (low, a), (high, b) in itertools.combinations(found.items(), 2):
        if min(len(a), len(b)) < _FEWEST_TEXTS:
            continue
        error = np.sqrt(a.var(ddof=1) / len(a) + b.var(ddof=1) / len(b))
        if a.mean() - b.mean() > max(_LEAST_GAP, _ERRORS * error):
            order = scales.as_flag(sorted(found, key=lambda label: found[label].mean()))
            raise JaxsentError(
                f"the labels are taken to run {scales.as_flag(corpus.labels)} from the most "
                f"negative up, but the model to start from finds the texts of {low} more positive "
                f"than those of {high}. List the labels in their true order, as in --labels={order}"
                ", or pass --unordered. If one stands for no label, empty those cells"
            )
