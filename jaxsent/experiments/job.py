"""Turns a plan into a job: a model to start from, and its data as arrays."""

import collections
import dataclasses
import functools
from collections.abc import Callable, Container, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Int

from jaxsent.applied.inference.labelled import as_learned
from jaxsent.applied.inference.languages import ENGLISH, languages_in
from jaxsent.applied.inference.model import Model, Parser, bundled_parser, load, pipeline_of
from jaxsent.applied.inference.reading import Reader
from jaxsent.applied.inference.trained import stored_params
from jaxsent.applied.text import emoji, informal
from jaxsent.applied.text.examples import Example, with_root_label
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.architecture import aspect_network, reads_trees
from jaxsent.batching.dataset import NO_ROW, UNKNOWN, Dataset
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.corpus import Targets, plain
from jaxsent.corpora.loading import is_built_in
from jaxsent.corpora.weighting import training_targets
from jaxsent.errors import JaxsentError, log
from jaxsent.experiments import start as starting
from jaxsent.experiments.evaluation.evaluate import as_dev
from jaxsent.experiments.plan import Plan
from jaxsent.experiments.privacy import shareable
from jaxsent.model_types import architecture_for, model_type_for
from jaxsent.models.network import Network
from jaxsent.models.parts import Params
from jaxsent.training.validation import Dev

_TEXTS_SAMPLED = 10_000
_READABLE = 0.6  # English text seldom has a smaller share of known words.
_MULTILINGUAL = 100_000  # Subwords. An encoder of one language has half as many at most.


class Job(NamedTuple):
    """What the runs of a plan share, whatever their seeds and learning rates.

    Training holds only the embeddings of the words that the data has, which may be few of a
    starting model's.

    Attributes:
      model: the untrained one.
      network: the model's own or, for a corpus of aspects, its aspect classifier.
      examples: the trees or the phrases that `data` holds.
      rows: the model's row for each of the embeddings that are trained. Those past its last are
        of words that it may not keep.
      first_params: gives the parameters that a seed starts from.
    """

    model: Model | Parser
    network: Network
    examples: Sequence[Example]
    data: Dataset
    dev: Dev | None
    rows: Int[np.ndarray, " rows"]
    first_params: Callable[[int], Params]

    @property
    def levels(self) -> int:
        assert self.data.targets is not None
        return self.data.targets.shares.shape[1]

    def trained(self, params: Params, **fields: Any) -> Model | Parser:
        """Return the model with some trained parameters, which are on the host."""
        untrained = stored_params(self.model)
        is_kept = self.rows < len(self.model.vocabulary)

        def merged(whole: np.ndarray, trained: np.ndarray) -> np.ndarray:
            whole = np.array(whole)
            whole[self.rows[is_kept]] = trained[is_kept]
            return whole

        params = params._replace(words=jax.tree.map(merged, untrained.words, params.words))
        return dataclasses.replace(
            self.model, params=_whole(self.network, params, untrained), **fields
        )

    def reading(self, dev: Dev) -> Dev:
        """Return dev data that reads the trained embeddings, in place of the model's."""
        return dev._replace(data=_renumbered(dev.data, self.rows))


def make_job(plan: Plan, kept: Model | Parser | None = None) -> Job:
    """Encode the train and dev splits. A run that resumes reads them as its `kept` model did."""
    config, corpus = plan.config, plan.corpus
    start = kept or (load(config.init) if config.init else None)
    parser, examples, targets = _examples(plan, start)
    saved, vocabulary = _vocabularies(plan, start, examples, is_resumed=kept is not None)
    vectors, encoder = starting.pretrained_parts(config, start, saved)
    if corpus.from_table and not kept and not encoder:
        known = start.vocabulary if start else (), vectors or ()
        _warn_if_unreadable(corpus.splits["train"], vocabulary, known)

    levels = targets.shares.shape[1]
    labels = corpus.labels if parser and levels == corpus.levels else (0, 1)
    fields: dict[str, Any] = {"parser": parser}
    if corpora.has_aspects(corpus):  # The rest of the model stays as it was.
        architecture = starting.with_aspect_classifier(start)
        net, labels = aspect_network(architecture), start.labels if start else ()
        fields["neutral_odds"] = getattr(start, "neutral_odds", None)
    else:
        architecture = starting.architecture_to_train(config, start, levels, vectors, encoder)
        net = architecture.network
    first = functools.partial(starting.first_params, architecture, net, levels, start, vocabulary)
    params = first(np.arange(len(saved)), config.seed)
    params = _whole(net, params, stored_params(start)) if start else params
    shared: Any = config, labels, saved, params, corpus.checksum, {}, vectors
    model: Model | Parser
    if parser:
        subwords = len(encoder.load().weights.tokens) if encoder else 0
        fields["languages"] = _languages(plan, start, subwords)
        model = Model(*shared, architecture=architecture, encoder=encoder, **fields)
    else:
        model = Parser(*shared, architecture=architecture)

    reader = Reader(vocabulary, vectors, encoder.load() if encoder else None)
    data = reader.dataset(net.composition.layout, examples, targets)
    dev = as_dev(model, own) if (own := dev_examples(plan, "dev")) else None
    read = [[UNKNOWN], data.lexicon.rows, *([dev.data.lexicon.rows] if dev else [])]
    rows = np.setdiff1d(np.concatenate(read), [NO_ROW])
    job = Job(
        model, net, examples, _renumbered(data, rows), None, rows, functools.partial(first, rows)
    )
    return job._replace(dev=dev and job.reading(dev))


def dev_examples(plan: Plan, split: str) -> Sequence[Example]:
    """Return a split with the labels that an epoch is judged by."""
    config = plan.config
    corpus = dataclasses.replace(plan.corpus, splits={split: plan.corpus.splits[split]})
    examples = corpora.gold(corpora.binarised(corpus) if config.binary else corpus, split)
    by_roots = config.train_on == "sentences" and reads_trees(architecture_for(config, 2, 0))
    return list(map(with_root_label, examples)) if by_roots else examples


def _examples(
    plan: Plan, start: Model | Parser | None
) -> tuple[Parser | None, Sequence[Example], Targets]:
    """Return the parser that a model will have, if it is none itself, and what it learns from."""
    config, corpus = plan.config, plan.corpus
    if model_type_for(config).composition == "parser":
        if not (trees := [tree for tree in corpus.splits["train"] if tree.children]):
            raise JaxsentError(f"a parser learns from bracketed trees, and {config.data} has none")
        return None, trees, plain(2)
    parser = start.parser if isinstance(start, Model) else bundled_parser()
    outline = dataclasses.replace(architecture_for(config, 2, 0), rank=int(bool(config.encoder)))
    labelled = training_targets(corpus, config, config.data)
    return parser, *as_learned(*labelled, outline, parser, config.train_on)


def _vocabularies(
    plan: Plan, start: Model | Parser | None, examples: Sequence[Example], is_resumed: bool
) -> tuple[Vocabulary, Vocabulary]:
    """Return the vocabulary that the model keeps, and then it with the other words of training."""
    config, corpus = plan.config, plan.corpus
    with_rows = () if config.encoder else examples  # An encoder's words need no embeddings.
    if start:
        before = start.vocabulary
    else:
        names = emoji.CLDR if config.respell else Vocabulary.emoji_names
        corrects = config.respell and starting.are_ours(config.vectors)
        pairs = model_type_for(config).pairs
        before = Vocabulary((), config.lemmatise, pairs, config.respell, names, corrects)
    saved = before if is_resumed else before.extended(with_rows)
    if not is_built_in(config.data):
        has_vectors = bool(start.vectors if start else config.vectors)
        saved = shareable(saved, before, corpus.splits["train"], has_vectors and corpus.from_table)
    return saved, saved.extended(with_rows)


def _whole(net: Network, trained: Params, rest: Params) -> Params:
    """Join the parameters of the network that is trained with those of the model's other one."""
    if net.composition.top_down:
        return rest._replace(words=trained.words, terms=trained._replace(words=None, updates=None))
    return trained._replace(terms=rest.terms)


def _renumbered(data: Dataset, rows: Int[np.ndarray, " rows"]) -> Dataset:
    """Return a dataset that reads a matrix of only some rows, which are in order."""
    own = np.asarray(data.lexicon.rows)
    places = np.where(own == NO_ROW, NO_ROW, np.searchsorted(rows, own)).astype(np.int32)
    return data._replace(lexicon=data.lexicon._replace(rows=places))


def _languages(plan: Plan, start: Model | Parser | None, subwords: int) -> tuple[str, ...]:
    """Return the languages that the model will have learned, or none if it may read any."""
    texts = [text.words for text in plan.corpus.splits["train"]]
    found = ENGLISH if is_built_in(plan.config.data) else languages_in(texts)
    if isinstance(start, Model):
        before = pipeline_of(start).language_check.languages
        found = tuple(sorted({*before, *found})) if before else ()
    return () if subwords > _MULTILINGUAL or (subwords and found != ENGLISH) else found


def _warn_if_unreadable(
    texts: Sequence[Example], vocabulary: Vocabulary, known: Sequence[Container[str]]
) -> None:
    """Warn if new text will have many unknown words, going by the new words that occur once."""
    forms = (form for text in texts[:_TEXTS_SAMPLED] for form in vocabulary.forms(text.words))
    counts = collections.Counter(
        form for form in forms if " " not in form and informal.is_word(form)
    )
    lone = sum(n == 1 and not any(form in words for words in known) for form, n in counts.items())
    if lone > (1 - _READABLE) * counts.total():
        log.warning(
            "the model cannot read %.0f%% of the words: they are new to it and occur once. It "
            "needs more rows or, for a language written without spaces, spaces between the words",
            100 * lone / counts.total(),
        )
