"""Turns a plan into a job: examples as arrays. The vocabulary comes from training data alone."""

import collections
import dataclasses
from collections.abc import Container, Sequence

from jaxsent.applied.inference import checkpoint
from jaxsent.applied.inference.encoders import Encoder, open_encoder, weights_and_tokeniser
from jaxsent.applied.inference.languages import ENGLISH, languages_in
from jaxsent.applied.inference.model import Model, Parser, bundled_parser, load, pipeline_of
from jaxsent.applied.inference.parsing import trees_of
from jaxsent.applied.text import emoji, informal
from jaxsent.applied.text.examples import Example, flatten
from jaxsent.applied.text.shapes import with_root_label
from jaxsent.applied.text.vectors import Vectors
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.batching.contexts import in_context
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.loading import is_built_in
from jaxsent.corpora.targets import plain
from jaxsent.errors import JaxsentError, log
from jaxsent.experiments.job import Job
from jaxsent.experiments.plan import Plan
from jaxsent.experiments.privacy import shareable
from jaxsent.experiments.weighting import by_occurrences, by_root_of_length, training_targets
from jaxsent.experiments.word_vectors import load_vectors
from jaxsent.model_types import architecture_for, model_type_for
from jaxsent.models.architecture import Architecture, aspect_network, over_encoder, reads_trees
from jaxsent.settings import BUNDLED, ModelSettings, OptimiserSettings, part_of
from jaxsent.training import devices

_TEXTS_SAMPLED = 10_000
_READABLE = 0.6  # English text seldom has a smaller share of known words.
_MULTILINGUAL = 100_000  # Subwords. An encoder of one language has half as many at most.


def make_job(plan: Plan, kept: Model | Parser | None = None) -> Job:
    """Encode the training split. A run that resumes reads it as its `kept` model did."""
    config, corpus, custom, _ = plan
    model_type, has_aspects = model_type_for(config), corpora.has_aspects(corpus)
    start = kept or (load(config.init) if config.init else None)
    if model_type.composition == "parser":
        parser, targets = None, plain(2)
        examples: Sequence[Example] = [tree for tree in corpus.splits["train"] if tree.children]
        if not examples:
            raise JaxsentError(f"a parser learns from bracketed trees, and {config.data} has none")
    else:
        parser = start.parser if isinstance(start, Model) else bundled_parser()
        examples, targets = training_targets(corpus, config, config.data)
        if reads_trees(architecture_for(config, 2, 0)):
            examples = trees_of(examples, config.trees, parser)
            if config.train_on == "sentences":
                examples = list(map(with_root_label, examples))
        elif config.encoder and config.train_on != "sentences":
            pass  # An encoder reads each phrase in its text.
        elif not (examples := flatten(examples, config.train_on)):
            raise JaxsentError(f"{config.data} has no labelled sentences; try --train_on=phrases")
        elif config.train_on == "between":
            examples, targets = by_occurrences(examples, targets)
        elif config.train_on == "weighted":
            examples, targets = by_root_of_length(examples, targets)

    encoder = _encoder(config, start)
    weights, tokeniser = weights_and_tokeniser(encoder)
    with_rows = () if encoder else examples  # An encoder's words need no embeddings of their own.
    if start:
        before = start.vocabulary
    else:
        names = emoji.CLDR if config.respell else Vocabulary.emoji_names
        corrects = config.respell and config.vectors == BUNDLED
        before = Vocabulary((), config.lemmatise, model_type.pairs, config.respell, names, corrects)
    saved = before if kept else before.extended(with_rows)
    if not is_built_in(config.data):
        has_vectors = bool(start.vectors if start else config.vectors)
        saved = shareable(saved, before, corpus.splits["train"], has_vectors and corpus.from_table)
    vocabulary = saved.extended(with_rows)  # The rest are trained, in rows that are then dropped.
    vectors = start.vectors if start else _pretrained_vectors(config, saved)
    if corpus.from_table and not kept and not encoder:
        known = start.vocabulary if start else (), vectors or ()
        _warn_if_unreadable(corpus.splits["train"], vocabulary, known)

    size = vectors.matrix.shape[1] if vectors else weights.tokens.shape[1] if weights else 0
    architecture = architecture_for(config, targets.shares.shape[1], size)
    if weights:
        architecture = over_encoder(architecture, weights, config.rank)
    if has_aspects:
        architecture = _with_aspect_classifier(start)
    elif start:  # A cell keeps the settings that it was saved with, whatever its defaults now are.
        old = start.architecture
        architecture = dataclasses.replace(architecture, cell=old.cell, outside=old.outside)
    network = aspect_network(architecture) if has_aspects else architecture.network
    return Job(
        settings=part_of(config, OptimiserSettings),
        architecture=architecture,
        network=network,
        examples=in_context(network.composition.layout, tokeniser).encode(vocabulary, examples),
        vocabulary=vocabulary,
        targets=targets,
        vectors=vectors,
        pretrained=vectors.by_row(vocabulary, examples) if vectors else None,
        start=start,
        parser=parser,
        devices=devices.in_use(),
        custom=custom,
        encoder=encoder,
        saved_vocabulary=saved,
        languages=_languages(plan, start, len(weights.tokens) if weights else 0) if parser else (),
    )


def _languages(plan: Plan, start: Model | Parser | None, subwords: int) -> tuple[str, ...]:
    """Return the languages that the model will have learned, or none if it may read any."""
    texts = [text.words for text in plan.corpus.splits["train"]]
    found = ENGLISH if is_built_in(plan.config.data) else languages_in(texts)
    if isinstance(start, Model):
        before = pipeline_of(start).language_check.languages
        found = tuple(sorted({*before, *found})) if before else ()
    return () if subwords > _MULTILINGUAL or (subwords and found != ENGLISH) else found


def _encoder(settings: ModelSettings, start: Model | Parser | None) -> Encoder | None:
    """Return the encoder that the settings name, which must be that of any starting model."""
    if start is None or start.encoder is None:
        return open_encoder(settings.encoder) if settings.encoder else None
    return start.encoder.at(settings.encoder)


def _with_aspect_classifier(start: Model | Parser | None) -> Architecture:
    if start is None or not reads_trees(start.architecture):
        raise JaxsentError("aspects are learned on top of a tree model; name one with --init")
    return dataclasses.replace(start.architecture, outside=start.architecture.dim)


def _pretrained_vectors(settings: ModelSettings, vocabulary: Vocabulary) -> Vectors | None:
    if settings.vectors in ("", BUNDLED):
        return checkpoint.base_embeddings() if settings.vectors else None
    return load_vectors(settings.vectors, vocabulary.entries, settings.components)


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
