"""A model's figures on one split of a corpus."""

import dataclasses
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from jaxsent.config import Config
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora import loading, scales
from jaxsent.corpora.corpus import Corpus
from jaxsent.corpora.labelled import Labelled
from jaxsent.errors import JaxsentError
from jaxsent.evaluation import analysis, metrics
from jaxsent.evaluation.metrics import Metrics, measure
from jaxsent.files import PathLike
from jaxsent.inference import predicting
from jaxsent.inference.model import Model
from jaxsent.inference.parsing import Parser, parse
from jaxsent.inference.trained import Trained
from jaxsent.models.parts import HeadOutput
from jaxsent.text.examples import UNLABELLED, Example, Label, all_labels
from jaxsent.text.tokens import as_typed, split_text

_log = logging.getLogger(__name__)


def evaluate(
    model: Model,
    data: loading.Data,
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
    """Measures a model.

    Args:
      model: from `jaxsent.train` or `jaxsent.load`.
      data: anything that `jaxsent.train` takes. "mpqa" is the model's own fold.
      split: "train", "dev" or "test". A lone file is used whole.
      data_dir: where named corpora are kept.
      from_text: type each tree out as a person would, then tokenise and parse it as raw text.
      text_column: a table's column of text; by default the one trained on, or the obvious one.
      label_column: likewise.
      labels: a table's labels from the most negative up, if that is not obvious. There must be
        two, three, or as many as the model has.
      header: as in `Config`, and so are the rest.
      skip_rows: rows above the table.
      sheet: a workbook's sheet.
      encoding: a text file's.

    Returns:
      The figures that `jaxsent evaluate --format=json` prints.
    """
    layout = {"header": header, "skip_rows": skip_rows, "sheet": sheet, "encoding": encoding}
    columns = {"text_column": text_column, "label_column": label_column}
    corpus = read_for(
        model, data, split, data_dir, labels=scales.as_flag(labels), **layout | columns
    )
    if isinstance(model, Parser):
        return measurer(model, corpus.splits[split])(model)
    examples, verdict, scale = judged(model, corpus, split, from_text)
    counts = analysis.confusion(examples, verdict)["root"]
    classes = zip(map(str, scale), metrics.by_class(np.array(counts)), strict=True)
    figures: dict[str, Any] = measure(examples, verdict, scale)
    if from_text:
        figures["fine_root"] = figures["accuracy"] if len(model.labels) > 2 else None
    return figures | {"labels": list(scale), "confusion": counts, "classes": dict(classes)}


def read_for(
    model: Trained, data: loading.Data, split: str, data_dir: PathLike | None, **settings: Any
) -> Corpus:
    """One split of some data, read as the model reads text."""
    if split not in corpora.SPLITS:
        raise JaxsentError(f"split must be one of {', '.join(corpora.SPLITS)}, not {split!r}")
    data, trained = list(data) if isinstance(data, Iterator) else data, model.config
    own = {name: getattr(trained, name) for name in ("fold", "fold_by", "neutral", "levels")}
    config = Config(data=loading.name_of(data), respell=model.vocabulary.respell, **own | settings)
    if sheet := loading.as_sheet(config, data):
        known = dataclasses.replace(config, labels=config.labels or trained.labels)
        rows = loading.read_table(sheet, known, (trained.text_column, trained.label_column))
        hint = "" if config.labels else ". For another scale, list its labels in --labels"
        corpus = rows.on(scales.stated(config.labels) or _scale_for(model, rows), split, hint)
    else:
        corpus = loading.load(config, [split], data_dir, data)
    same_file = config.data == trained.data != loading.IN_MEMORY
    if same_file and corpus.checksum != model.data_checksum:
        _log.warning("%s has changed since this model was trained on it", config.data)
    return corpus


def judged(
    model: Model, corpus: Corpus, split: str, from_text: bool = False
) -> tuple[Sequence[Example], HeadOutput, tuple[Label, ...]]:
    """A split's examples and the model's verdicts on one scale, and that scale."""
    examples, levels = corpora.measured(corpus, split), len(model.labels)
    if (all_labels(examples) == UNLABELLED).all():
        raise JaxsentError(f"the {split} data holds no labels to measure by")
    if from_text:
        examples = [_retyped(example, model.vocabulary.respell) for example in examples]
    if corpora.has_terms(corpus):
        levels, (examples, run) = len(predicting.TERM_LABELS), _for_terms(model, examples, iter)
        verdict = run(model)
    else:
        # Trees with only 0s and 1s are two-class already.
        is_binary = not corpus.from_table and all_labels(examples).max() <= 1
        if levels == 2 and corpus.levels > 2:
            corpus = Corpus({split: examples}, corpus.labels, "", corpus.from_table)
            corpus = Corpus(corpus.splits, (0, 1), "") if is_binary else corpora.binarised(corpus)
            examples = corpus.splits[split]
        verdict = predicting.verdicts(model, examples)
    if corpus.levels == levels:
        return examples, verdict, corpus.labels if corpus.from_table else model.labels
    if corpus.levels > 3:
        raise JaxsentError(f"the model has {levels} labels, and the data has {corpus.levels}")
    return examples, metrics.by_sides(verdict, corpus.levels), corpus.labels


def figures_on(model: Model, corpus: Corpus, split: str) -> Metrics:
    """Measures a model on a corpus that is already read."""
    return measure(*judged(model, corpus, split))


def measurer(model: Trained, examples: Sequence[Example]) -> Callable[[Trained], Metrics]:
    """Measures any epoch of `model` on examples that are labelled on its scale."""
    if isinstance(model, Parser):
        if any(example.children is None for example in examples):
            raise JaxsentError("a parser is measured on bracketed trees")
        bare = [Example(example.words) for example in examples]
        return lambda parser: metrics.measure_brackets(examples, parse(parser, bare))
    if examples[0].terms:
        terms, run = _for_terms(model, examples, list)
        return lambda epoch: measure(terms, run(epoch))
    score = predicting.scorer(model, examples)
    return lambda epoch: measure(examples, score(epoch), epoch.labels)


def _for_terms(
    model: Any, texts: Sequence[Example], keep: Callable[..., Any]
) -> tuple[list[Example], Callable[[Trained], HeadOutput]]:
    """An example for each term, and what any epoch of the model says of them."""
    sides = predicting.word_sides(model, parse(model.parser, texts), keep)
    terms = [Example(t.words[first:end], (label,)) for t in texts for first, end, label in t.terms]
    return terms, lambda epoch: predicting.term_verdict(sides(epoch), [t.terms for t in texts])


def _scale_for(model: Trained, rows: Labelled) -> tuple[Label, ...]:
    """The model's own scale if the table's labels are on it, and otherwise the table's."""
    found, trained = set(map(scales.identity, rows.places())), model.config
    own = predicting.TERM_LABELS if rows.texts[0].terms else model.labels
    from_table = loading.is_table(trained.data) and trained.data != loading.IN_MEMORY
    if from_table and trained.binary:  # It merged the table's own labels.
        return scales.stated(trained.labels) or rows.scale()
    if found <= set(map(scales.identity, own)):
        if not from_table and len(own) > 3 and found == {0, 1}:
            raise JaxsentError(
                f"{rows.name} has only the labels 0 and 1, and the model has {len(own)}; if they "
                "mean negative and positive, pass --labels=0,1"
            )
        if not from_table and len(own) > 3 and found == {0, 1, 2}:
            _log.warning("%s: if 0, 1 and 2 are the three sides, pass --labels=0,1,2", rows.name)
        return own
    try:
        scale = rows.scale()
    except JaxsentError:
        return own  # The message is then of the first label that is not on it.
    if len(scale) not in (2, 3, len(own)):
        return own
    _log.info(
        "%s: its labels are taken to run %s, from the most negative up",
        rows.name,
        scales.as_flag(scale),
    )
    return scale


def _retyped(example: Example, respell: bool) -> Example:
    _, text = split_text(as_typed(example.words), "a tree", respell)
    return dataclasses.replace(text, labels=example.labels[-1:])
