"""Turns what `train` is given into a plan: resolved settings, and the data that they name."""

import collections
import dataclasses
import functools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import optax

from jaxsent.applied.inference.upgrades import settings_as_released, upgraded_inputs
from jaxsent.applied.text.examples import UNLABELLED
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora import loading, splits
from jaxsent.corpora.corpus import Corpus
from jaxsent.errors import JaxsentError, log
from jaxsent.experiments import identity
from jaxsent.experiments.configs import resolve, settings_in
from jaxsent.experiments.evaluation.evaluate import check_label_order
from jaxsent.experiments.evaluation.metrics import warn_if_one_class
from jaxsent.files import PathLike
from jaxsent.model_types import SETTINGS_READ, model_type_for, reads
from jaxsent.settings import Config, CorpusSettings, names_in, part_of
from jaxsent.training.step import Loss

_ROWS_FOR_FOLDS = range(20, 2000)  # With more, a tenth is enough to choose an epoch by.
_OF_PHRASES = ("sum", "mean", "tanh_mean", "matrices", "free_matrices")


@dataclasses.dataclass(frozen=True)
class Plan:
    """All that decides a run: its settings, its train and dev data, and any code of the user's.

    Attributes:
      inputs: the digests of everything that it reads.
      defaulted: the settings that the user left to their defaults.
      references: figures to record beside those of each epoch, such as a baseline's.
      figures: each epoch's figures from epoch 0, if they are known beforehand. The run ends at the
        last, which is kept.
    """

    config: Config
    corpus: Corpus
    inputs: identity.Inputs
    optimizer: optax.GradientTransformation | None = None
    loss: Loss | None = None
    defaulted: frozenset[str] = frozenset()
    references: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    figures: Sequence[Mapping[str, Any]] = ()

    @property
    def is_repeatable(self) -> bool:
        """Whether it can be told from other runs. The user's own code cannot be compared."""
        return self.optimizer is None and self.loss is None

    def identity(self, *, any_seed: bool = False) -> str:
        """Return the SHA-256 of the run or, with `any_seed`, of all its seeds and folds.

        It is empty if the run is not repeatable.
        """
        inputs = self.inputs
        if any_seed and loading.has_folds(self.config.data):  # Its dev data goes with the fold.
            inputs = inputs | {"data": corpora.fingerprint(self.corpus, with_dev=False)}
        return identity.digest(self.config, inputs, any_seed=any_seed) if self.is_repeatable else ""


class SavedPlan(NamedTuple):
    """What an unfinished run was doing, and how far it had come.

    Attributes:
      config: its resolved settings.
      defaulted: those that it took from defaults, which it keeps if a release changes them.
      inputs: the digests of what it read.
      history: its lines of metrics.
    """

    config: Config
    defaulted: frozenset[str]
    inputs: Any
    history: Sequence[Mapping[str, Any]]

    def is_of(self, config: Config, inputs: identity.Inputs) -> bool:
        """Say whether it is the plan of a run with these settings and inputs."""
        identify = functools.partial(identity.digest, config)
        own = upgraded_inputs(self.inputs, inputs, identify)
        return identity.can_continue(config, inputs, self.config, own)


def make_plan(
    config: PathLike | Config | None,
    given: Mapping[str, Any],
    data_dir: PathLike | None,
    *,
    loss: Loss | None = None,
    saved: SavedPlan | None = None,
    holds_out: bool = True,
    read: Callable[..., Corpus] = loading.load_training,
    warn: Callable[..., None] = log.warning,
) -> Plan:
    """Resolve the settings, read the data, and warn of settings that are likely to be mistakes.

    Args:
      config: as for `jaxsent.train`.
      given: its settings, among which `data`, `dev_data` and `optimizer` may be Python objects.
      data_dir: where named corpora are kept.
      loss: the user's own.
      saved: an unfinished run, which keeps the defaults that it began with.
      holds_out: whether a corpus that has no dev data gives up some of its examples for it.
      read: reads the train split, and any dev split.
      warn: logs a warning.
    """
    settings, in_memory = dict(given), {}
    for name in "data", "dev_data":
        if (data := settings.pop(name, None)) is not None:
            settings[name] = loading.name_of(data)
            if not isinstance(data, str | os.PathLike):
                in_memory[name] = list(data) if isinstance(data, Iterator) else data
    optimizer = None if isinstance(settings.get("optimizer"), str) else settings.get("optimizer")
    if optimizer is not None or loss is not None:
        settings |= {"minibatches": True, "head_first": False}
        settings |= {} if optimizer is None else {"optimizer": "own"}

    read_once = functools.cache(lambda reading: read(reading, data_dir, **in_memory))
    resolved = resolve(config, settings, in_memory.get("data"))
    if config is None and corpora.has_aspects(read_once(part_of(resolved, CorpusSettings))):
        resolved = resolve("table_terms", settings, in_memory.get("data"))
    # The data and the model to start from choose the other defaults, so they never count as such.
    defaulted = frozenset(names_in(Config)) - {"data", "init", *settings, *settings_in(config)}

    def planned(config: Config) -> Plan:
        corpus = read_once(part_of(config, CorpusSettings))
        corpus = (
            with_dev_split(config, corpus) if holds_out else corpora.with_splits(corpus, dev=[])
        )
        return Plan(config, corpus, identity.inputs_of(config, corpus), optimizer, loss, defaulted)

    if (resolved.optimizer == "own") != hasattr(optimizer, "update"):
        raise JaxsentError(
            "optimizer must be adagrad, adam or, from Python, an optax transformation"
        )
    if resolved.unordered and (resolved.binary or resolved.label_blur or resolved.lexicon):
        raise JaxsentError("--binary, --label_blur and --lexicon need labels that have an order")
    plan = planned(resolved)
    if saved:
        old_defaults = {name: getattr(saved.config, name) for name in saved.defaulted & defaulted}
        old_defaults |= settings_as_released(config, saved.config, settings)
        if (as_begun := dataclasses.replace(resolved, **old_defaults)) != resolved:
            plan = old if saved.is_of(as_begun, (old := planned(as_begun)).inputs) else plan

    if resolved.init and not (resolved.labels or resolved.unordered):
        check_label_order(
            read_once(part_of(resolved, CorpusSettings)), resolved.init, resolved.encoder
        )
    defaults = model_type_for(resolved).defaults
    lacks_defaults = defaults and all(getattr(resolved, k) == getattr(Config, k) for k in defaults)
    if isinstance(config, Config) and lacks_defaults:
        warn(
            "this Config lacks the defaults of %s; jaxsent.configure(model=%r) makes one with them",
            resolved.model,
            resolved.model,
        )
    if ignored := ignored_settings(plan.config):
        warn("%s ignores %s", resolved.model, ", ".join(f"--{name}" for name in ignored))
    warn_if_one_class(corpora.gold(plan.corpus, "dev"), "dev")
    return plan


def with_dev_split(config: Config, corpus: Corpus) -> Corpus:
    """Give a corpus dev data if it has none: a tenth or, if folds will take its place, nothing."""
    if "dev" in corpus.splits:
        return corpus
    if suits_folds(config, corpus):
        return corpora.with_splits(corpus, dev=[])
    corpus = splits.with_dev(corpus)
    if rows := len(corpus.splits["dev"]):
        log.info("Holding out %d examples as dev data", rows)
    return corpus


def suits_folds(config: Config, corpus: Corpus) -> bool:
    """Say whether a run tunes on a small table, of which every fold will have two labels."""
    rows, is_tuning = corpus.splits["train"], config.head_first and reads(config, "head_first")
    if not (is_tuning and corpus.from_table and len(rows) in _ROWS_FOR_FOLDS):
        return False
    counts = collections.Counter(
        row.label for row in splits.distinct(corpora.gold(corpus, "train"))
    )
    return sum(count > 1 for label, count in counts.items() if label != UNLABELLED) > 1


def ignored_settings(config: Config) -> list[str]:
    """Name the settings that are not at their defaults, and have no effect on this model."""
    model_type = model_type_for(config)
    ignored = {name for names in SETTINGS_READ.values() for name in names}
    ignored -= {"seed", *SETTINGS_READ[model_type.fit]}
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
