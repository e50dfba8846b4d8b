"""Turns what `train` is given into a plan: resolved settings, and the data that they name."""

import collections
import dataclasses
import functools
import math
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from jaxsent.applied.text.examples import UNLABELLED
from jaxsent.config import Config
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora import loading, splits
from jaxsent.corpora.corpus import Corpus
from jaxsent.errors import JaxsentError, log
from jaxsent.experiments import identity, workdir
from jaxsent.experiments.evaluation.label_order import check_label_order
from jaxsent.experiments.evaluation.metrics import warn_if_one_class
from jaxsent.experiments.fitters import FITTERS, fitter_for
from jaxsent.experiments.flagfiles import resolve, settings_in
from jaxsent.experiments.job import Custom, Loss
from jaxsent.files import PathLike
from jaxsent.model_types import model_type_for
from jaxsent.settings import CorpusSettings, names_in, part_of

_FEW_DEV_ROWS = 100
_ROWS_FOR_FOLDS = range(20, 2000)  # With more, a tenth is enough to choose an epoch by.
_OF_PHRASES = ("sum", "mean", "tanh_mean", "matrices", "free_matrices")


class Plan(NamedTuple):
    """All that decides a run: its settings, its train and dev data, and any code of the user's.

    Attributes:
      defaulted: the settings that the user left to their defaults.
    """

    config: Config
    corpus: Corpus
    custom: Custom = Custom()
    defaulted: frozenset[str] = frozenset()

    @property
    def chooses_by_folds(self) -> bool:
        """Whether cross-validation chooses the number of epochs, in place of a dev split."""
        return not self.corpus.splits["dev"] and _suits_folds(self.config, self.corpus)

    def identity(self, *, any_seed: bool = False) -> str:
        """Return the SHA-256 of the run or, with `any_seed`, of all its seeds and folds.

        It is empty with the user's own optimiser or loss, since code cannot be compared.
        """
        if self.custom != Custom():
            return ""
        inputs = identity.inputs_of(self.config, self.corpus, any_fold=any_seed)
        return identity.digest(self.config, inputs, any_seed=any_seed)


def make_plan(
    config: PathLike | Config | None,
    given: Mapping[str, Any],
    data_dir: PathLike | None,
    *,
    loss: Loss | None = None,
    folder: Path | None = None,
    cross_validated: bool = False,
    read: Callable[..., Corpus] = loading.load_training,
    warn: Callable[..., None] = log.warning,
    inform: Callable[..., None] = log.info,
) -> Plan:
    """Resolve the settings, read the data, and warn of whatever is likely to be a mistake.

    Args:
      config: as for `jaxsent.train`.
      given: its settings, among which `data`, `dev_data` and `optimizer` may be Python objects.
      data_dir: where named corpora are kept.
      loss: the user's own.
      folder: the work directory, in which an unfinished run keeps the defaults that it began with.
      cross_validated: whether there will be steadier figures than those of dev.
      read: reads the train and dev splits.
      warn: logs a warning.
      inform: logs a message.
    """
    settings, in_memory = dict(given), {}
    for name in "data", "dev_data":
        if (data := settings.pop(name, None)) is not None:
            settings[name] = loading.name_of(data)
            if not isinstance(data, str | os.PathLike):
                in_memory[name] = list(data) if isinstance(data, Iterator) else data
    optimizer = settings.get("optimizer")
    custom = Custom(None if isinstance(optimizer, str) else optimizer, loss)
    if custom != Custom():
        settings |= {"minibatches": True, "head_first": False}
        settings |= {"optimizer": "own"} if custom.optimizer else {}

    read_once = functools.cache(lambda reading: read(reading, data_dir, **in_memory))
    resolved = resolve(config, settings, in_memory.get("data"))
    found = read_once(part_of(resolved, CorpusSettings))
    if config is None and corpora.has_aspects(found):
        resolved = resolve("table_terms", settings, in_memory.get("data"))

    def corpus_for(config: Config) -> Corpus:
        own = read_once(part_of(config, CorpusSettings))
        return own if "dev" in own.splits else with_dev_split(config, own)

    corpus = corpus_for(resolved)

    # The data and the model to start from choose the other defaults, so they never count as such.
    defaulted = frozenset(names_in(Config)) - {"data", "init", *settings, *settings_in(config)}
    if folder and (saved := workdir.saved_plan(folder)):
        old_defaults = {name: getattr(saved.config, name) for name in saved.defaulted & defaulted}
        as_begun = dataclasses.replace(resolved, **old_defaults)
        its_corpus = corpus_for(as_begun)
        if as_begun != resolved and saved.is_of(as_begun, identity.inputs_of(as_begun, its_corpus)):
            resolved, corpus = as_begun, its_corpus

    if (resolved.optimizer == "own") != hasattr(custom.optimizer, "update"):
        raise JaxsentError(
            "optimizer must be adagrad, adam or, from Python, an optax transformation"
        )
    if resolved.unordered and (resolved.binary or resolved.label_blur or resolved.lexicon):
        raise JaxsentError("--binary, --label_blur and --lexicon need labels that have an order")
    if resolved.init and not (resolved.labels or resolved.unordered):
        check_label_order(found, resolved.init, resolved.encoder)
    defaults = model_type_for(resolved).defaults
    lacks_defaults = defaults and all(getattr(resolved, k) == getattr(Config, k) for k in defaults)
    if isinstance(config, Config) and lacks_defaults:
        warn(
            "this Config lacks the defaults of %s; jaxsent.configure(model=%r) makes one with them",
            resolved.model,
            resolved.model,
        )
    if ignored := ignored_settings(resolved):
        warn("%s ignores %s", resolved.model, ", ".join(f"--{name}" for name in ignored))
    warn_if_one_class(corpora.gold(corpus, "dev"), "dev")
    if (rows := len(corpus.splits["dev"])) and "dev" not in found.splits:
        inform("Holding out %d examples as dev data", rows)
    if corpus.from_table and not cross_validated and 0 < rows < _FEW_DEV_ROWS:
        warn(
            "dev has only %d rows, so its accuracy may be off by %.0f points; more rows, or "
            "train with --folds=5, give a steadier figure",
            rows,
            100 / math.sqrt(rows),
        )
    return Plan(resolved, corpus, custom, defaulted)


def with_dev_split(config: Config, corpus: Corpus) -> Corpus:
    """Hold out a tenth as dev data or, if cross-validation will take its place, nothing."""
    is_small = _suits_folds(config, corpus)
    return corpora.with_splits(corpus, dev=[]) if is_small else splits.with_dev(corpus)


def _suits_folds(config: Config, corpus: Corpus) -> bool:
    """Say whether a run tunes on a small table, of which every fold will have two labels."""
    rows = corpus.splits["train"]
    is_tuning = config.head_first and "head_first" in fitter_for(config).settings
    if not (is_tuning and corpus.from_table and len(rows) in _ROWS_FOR_FOLDS):
        return False
    counts = collections.Counter(
        row.label for row in splits.distinct(corpora.gold(corpus, "train"))
    )
    return sum(count > 1 for label, count in counts.items() if label != UNLABELLED) > 1


def ignored_settings(config: Config) -> list[str]:
    """Name the settings that are not at their defaults, and have no effect on this model."""
    model_type = model_type_for(config)
    ignored = {name for fitter in FITTERS.values() for name in fitter.settings}
    ignored -= {"seed", *fitter_for(config).settings}
    composition = model_type.composition
    cuts_phrases_out = composition in _OF_PHRASES and not config.encoder
    applies = {
        ("hidden", "projection_rate"): config.vectors or config.encoder,
        ("components",): config.vectors,
        ("rank", "encoder_rate", "bfloat16"): config.encoder,
        ("word_rate", "l2_words", "rare_dropout"): not config.encoder,
        ("half_neutral",): config.binary,
        ("train_on",): config.train_on == "sentences" or cuts_phrases_out,
        ("l2_tensor", "tensor_rate"): composition == "rntn" or composition.startswith("cell:"),
    }
    ignored |= {name for names, in_use in applies.items() if not in_use for name in names}
    return [
        name
        for name, value in vars(config).items()
        if name in ignored and value not in (getattr(Config, name), model_type.defaults.get(name))
    ]
