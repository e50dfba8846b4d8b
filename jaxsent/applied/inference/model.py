"""`Model` and `Parser`, and `load`, which opens either."""

import dataclasses
import functools
import gc
import itertools
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar, overload

import jax
import numpy as np

from jaxsent.applied.inference import batches, buckets, checkpoint
from jaxsent.applied.inference.aspects import find_aspects, terms_named, with_aspects
from jaxsent.applied.inference.caching import keep_compiled_programs
from jaxsent.applied.inference.inputs import Texts, as_texts, line_requests
from jaxsent.applied.inference.languages import LanguageCheck, identifier, languages_named
from jaxsent.applied.inference.locations import (
    BUNDLED_FOLDER,
    PARSERS,
    SMALL_PARSER,
    find,
    part_path,
)
from jaxsent.applied.inference.parsing import parse
from jaxsent.applied.inference.pipeline import Pipeline, warn_unscored
from jaxsent.applied.inference.prediction import Attributions, Phrase, Prediction, Predictions
from jaxsent.applied.inference.trained import Trained, scorer_of, stored_params
from jaxsent.applied.text.examples import Example, Span
from jaxsent.applied.text.scored import ScoredText, Unscored
from jaxsent.applied.text.tokens import Input
from jaxsent.batching.batches import Batch
from jaxsent.batching.dataset import Dataset
from jaxsent.corpora.loading import Data
from jaxsent.corpora.trees import format_tree
from jaxsent.errors import JaxsentError, log
from jaxsent.files import PathLike
from jaxsent.models import network
from jaxsent.models.parts import Arrays
from jaxsent.models.recursive import take
from jaxsent.settings import BUNDLED

# A model's metrics describe it only while these are as training left them.
_TRAINED_FIELDS = {"params", "architecture", "vocabulary", "vectors"}

T = TypeVar("T")


@dataclasses.dataclass(frozen=True, eq=False)
class Parser(Trained):
    """A constituency parser, which finds the binary tree of a sentence.

    Attributes:
      config: the settings that it was trained with.
      metrics: the line of `metrics.jsonl` for the epoch that was kept.
    """

    def parse(self, texts: Texts, *, input_format: str | None = None) -> list[str]:
        """Return a bracketed tree with no labels for each text, or "" if it has no words.

        The arguments are those of `Model.predict`. A text's sentences are joined in one tree.
        """
        requests = line_requests(as_texts(texts), input_format, "input", self.vocabulary.respell)
        examples = [_accepted(request.given).example for request in requests]
        return [format_tree(tree) if any(tree.words) else "" for tree in parse(self, examples)]


@dataclasses.dataclass(frozen=True, eq=False)
class Model(Trained):
    """A sentiment model, as `jaxsent.train` and `jaxsent.load` return it. It is immutable.

    Attributes:
      architecture: what it is.
      params: its parameters, a pytree of finite arrays.
      labels: its labels, from the most negative up.
      vocabulary: the words that it has embeddings for. Row 0 is the unknown word.
      vectors: its pretrained word embeddings, if it has any.
      encoder: the name, digest and revision of its pretrained encoder, if it has one.
      parser: finds the trees of raw text.
      neutral_odds: if it is set and there are over three labels, `polarity` is neutral only where
        that is so many times as likely as each other polarity. Otherwise it is that of `label`.
      languages: the ISO codes of those that it learned. A text in any other is not scored. With an
        empty tuple every text is, and with None its vocabulary tells.
      config: the settings that it was trained with.
      metrics: the line of `metrics.jsonl` for the epoch that was kept.
    """

    parser: Parser = dataclasses.field(repr=False)
    neutral_odds: float | None = dataclasses.field(default=None, kw_only=True, repr=False)
    languages: tuple[str, ...] | None = dataclasses.field(default=None, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        odds = None if self.neutral_odds is None else float(self.neutral_odds)
        languages = None if self.languages is None else tuple(self.languages)
        vars(self).update(neutral_odds=odds, languages=languages)

    @functools.cached_property
    def _language_check(self) -> LanguageCheck:
        return LanguageCheck(self.vocabulary, self.languages)

    def predict(
        self,
        texts: Texts,
        *,
        input_format: str | None = None,
        phrases: bool = True,
        text_column: str = "",
        aspects: str | Sequence[str] = (),
    ) -> Predictions:
        """Score each input and its phrases.

        Args:
          texts: a list, a column or a DataFrame of inputs, each of any number of sentences. A lone
            string is one input, and a missing value is an empty one.
          input_format: "text", "trees", or "tokens" for one sentence with spaces between its
            tokens. By default an input is text unless it opens with `(3 (` or `(_ (`, or is a
            Penn tree or a sentence of CoNLL-U.
          phrases: whether to keep `phrases` and `sentences`, or only the text-level prediction.
          text_column: a DataFrame's column of text, if it is neither the one that the model was
            trained on nor obvious.
          aspects: terms towards which to find each text's polarity, as its `aspects`.

        Returns:
          One prediction for each input, in order. That of a blank text, or of one in a language
          that the model did not learn, has `unscored` set and no label.
        """
        lines, terms = list(self._texts(texts, text_column)), terms_named(aspects)
        scored = list(self._scored(lines, input_format, phrases))
        predictions = [Prediction(s, terms) for s in with_aspects(pipeline_of(self), scored, terms)]
        return Predictions(predictions, getattr(texts, "index") if hasattr(texts, "iloc") else None)  # noqa: B009

    def attribute(
        self, texts: Texts, *, input_format: str | None = None, text_column: str = ""
    ) -> list[Attributions]:
        """Give each occurrence of a word its share of its text's score, by integrated gradients.

        The arguments are those of `predict`.

        Returns:
          For each input, a list with a `text`, `start`, `end` and `weight` for each token. The
          weights sum to the list's `score` less its `baseline`, which is the score of the same tree
          with every word blank. They miss by at most 0.005, or by 0.5% if that is more.
        """
        scored = self._scored(self._texts(texts, text_column), input_format, False, explain=True)
        return list(map(Attributions, scored))

    def warm_up(self) -> "Model":
        """Compile and prepare now what `predict` would on first use, and return the model.

        It also turns on JAX's cache of compiled programs for this process, as the command does,
        so the next process that calls it has nothing to compile.
        """
        keep_compiled_programs()
        for part in self, self.parser:
            scorer_of(part)  # Or else each thread would load its own.
        # Texts of eight words, as many as nearly fill each bucket.
        fillings = [[Example(("",) * 8)] * (bucket.words // 10) for bucket in buckets.BUCKETS]
        with ThreadPoolExecutor() as pool:  # XLA compiles the three while Python does the rest.
            outputs = pool.map(pipeline_of(self).outputs, fillings)
            for part in self, self.parser:
                if part.vectors:  # An unknown word makes them build their index of spellings.
                    part.vectors.lookup(["zzyzx"], part.vocabulary)
            self._read(["1.5 😀 #neveragain"], "text")  # It loads the tokeniser's tables.
            identifier()
            list(outputs)  # It raises whatever a thread did.
        gc.collect()  # All this has made a full collection due, which would stall an early call.
        return self

    def aspects(self, texts: Texts, spans: Iterable[Iterable[Span | str]]) -> list[list[Phrase]]:
        """Find the polarity of each text towards some of its aspect terms.

        Args:
          texts: as for `predict`.
          spans: for each text, a list of terms. Each is a (start, end) in characters, or a string,
            which stands for its first mention in any letter case, or else for that of its plural.

        Returns:
          For each text, a `Phrase` for each term. Its label is −1, 0 or 1, or None if the term is
          absent or the text is in a language that the model did not learn.
        """
        scorer_of(self, aspects=True)  # It raises if the model has no aspect classifier.
        spans = list(spans)
        if any(isinstance(own, str) for own in spans):
            raise JaxsentError('give each text a list of terms, as in [["pay", "manager"]]')
        inputs, terms = self._read(texts, "text"), [list(own) for own in spans]
        if len(inputs) != len(terms):
            raise JaxsentError(f"there are {len(inputs)} texts and {len(terms)} lists of spans")
        pipeline, examples = pipeline_of(self), [given.example for given in inputs]
        answers = find_aspects(pipeline, inputs, terms)
        foreign = [i for i, example in enumerate(examples) if pipeline.is_foreign(example)]
        warn_unscored("language", [i + 1 for i in foreign])
        for i in foreign:
            answers[i] = [
                Phrase(p.text, p.start, p.end, None, None, None, None) for p in answers[i]
            ]
        return answers

    def batch(self, texts: Texts, *, input_format: str | None = None) -> Batch:
        """Parse and pack inputs for `jaxsent.apply`, `jaxsent.encode` and `jaxsent.loss`.

        The batch has an output for each phrase, and some for padding. `roots` has the output of
        each whole input, and `spans` each output's input, start and end, or −1 three times.
        The labels of a bracketed tree are kept as `targets`.
        """
        if not (inputs := self._read(texts, input_format)):
            raise JaxsentError("a batch needs at least one input")
        trees = pipeline_of(self).trees([given.example for given in inputs])
        return batches.whole(self, trees, [given.offsets or [(0, 0)] for given in inputs])

    def dataset(self, corpus: Data, split: str = "train") -> Dataset:
        """Return labelled data as a pytree of arrays on the device, for `jaxsent.fit`.

        Its targets are made as the model's config says. It also carries that config's learning
        rates, penalties and other settings of training, which are the defaults of `fit`.

        Args:
          corpus: from `jaxsent.read_corpus`, or any other data that `train` takes.
          split: "train", "dev" or "test". A lone file is used whole.
        """
        return batches.dataset(self, self.parser, corpus, split)

    def batches(
        self, corpus: Data, batch_size: int = 25, seed: int = 0, split: str = "train"
    ) -> Iterator[Batch]:
        """Return one epoch of shuffled batches for `jaxsent.loss`, in few shapes.

        They have `roots` and `spans` as those of `batch` do. An input's text is its words with
        spaces between them.

        Args:
          corpus: from `jaxsent.read_corpus`. Any other data that `train` takes is read each time.
          batch_size: the most trees in a batch or, if the model reads no trees, the most phrases.
          seed: decides the order. Give each epoch another.
          split: "train", "dev" or "test". A lone file is used whole.
        """
        if batch_size < 1 or seed < 0:
            raise JaxsentError("batch_size must be at least 1, and seed at least 0")
        return batches.epoch(self, self.parser, corpus, split, batch_size, seed)

    def word_vectors(self, words: str | Sequence[str]) -> Arrays:
        """Return the embedding of each word: weights, a vector or a matrix.

        For a cell it is the word's state as a leaf: (vector, matrix) for the MV-RNN, and for the
        Tree-LSTM the vector h. An encoder reads each word alone.
        """
        words = [words] if isinstance(words, str) else words
        scorer, forms = scorer_of(self), list(map(self.vocabulary.form, words))
        if phrases := [f for f in forms if len(f.split()) > 1 and f not in self.vocabulary]:
            raise JaxsentError(f"{phrases[0]!r} is not one word; for a phrase, use jaxsent.encode")
        texts = [Example((word,), children=()) for word in words]
        batch = batches.whole(self, texts, [[(0, 0)]] * len(words))
        rows = network.word_rows(scorer.network, network.for_batch(self.params, batch), batch)
        places = np.asarray(batch.layout.words).ravel()
        order = np.argsort(np.argsort(np.asarray(batch.roots)))  # The batch has its own order.
        found = take(rows, places[places >= 0][order])
        states = jax.vmap(scorer.network.composition.word, (None, 0))(scorer.params.shared, found)
        return getattr(states, "hidden", states)

    def replace(self, **changes: Any) -> "Model":
        """Return a copy with other `params`, another `parser`, or any other attribute changed.

        A copy with other parameters has no `metrics`, since they would no longer describe it.
        """
        if changes.keys() & _TRAINED_FIELDS:
            changes = {"metrics": {}, "_experiment": ""} | changes
        return dataclasses.replace(self, **changes)

    def save(self, path: PathLike) -> None:
        """Write a checkpoint that `jaxsent.load` opens, in place of any that the folder has."""
        checkpoint.save(self, Path(path).expanduser())

    def _texts(self, texts: Texts, text_column: str = "") -> Iterator[str]:
        return as_texts(texts, text_column, self.config.text_column)

    def _scored(
        self, lines: Iterable[str], input_format: str | None, phrases: bool, explain: bool = False
    ) -> Iterator[ScoredText | Unscored]:
        requests = line_requests(lines, input_format, "input", self.vocabulary.respell)
        chunks = pipeline_of(self).answer(requests, phrases, explain=explain)
        return (_accepted(answer.result) for answer in itertools.chain.from_iterable(chunks))

    def _read(self, texts: Texts, input_format: str | None) -> list[Input]:
        requests = line_requests(self._texts(texts), input_format, "input", self.vocabulary.respell)
        return [_accepted(request.given) for request in requests]


def _accepted(result: T | JaxsentError) -> T:
    """Raise the error of an input that was refused, which a stream only passes on."""
    if isinstance(result, JaxsentError):
        raise result
    return result


def pipeline_of(model: Model) -> Pipeline:
    """Return the steps by which a model goes from words to answers."""
    return Pipeline(model, model.parser, model.neutral_odds, model._language_check)


def as_model(model: object) -> Model:
    """Return a sentiment model as it is, and refuse a parser or anything else."""
    if not isinstance(model, Model):
        raise JaxsentError(f"a {type(model).__name__} has no sentiment; name a sentiment model")
    return model


@overload
def load(
    path: None = None,
    *,
    parser: PathLike | None = None,
    encoder: PathLike | None = None,
    languages: str | None = None,
) -> Model: ...
@overload
def load(
    path: PathLike,
    *,
    parser: PathLike | None = None,
    encoder: PathLike | None = None,
    languages: str | None = None,
) -> Model | Parser: ...
def load(
    path: PathLike | None = None,
    *,
    parser: PathLike | None = None,
    encoder: PathLike | None = None,
    languages: str | None = None,
) -> Model | Parser:
    """Open a model. A parser's folder gives a `Parser`.

    Args:
      path: a work directory that `train` wrote, or "large". By default, the fast bundled model.
      parser: a parser's work directory, to use in place of the model's own.
      encoder: a folder that holds the model's encoder, if that is not where the model looks for it.
      languages: those to score in place of the model's own, as in "en,fr", or "any".
    """
    folder = find(BUNDLED if path is None else path)
    model = _read_packaged(folder) if folder.is_relative_to(BUNDLED_FOLDER) else read(folder)
    changes: dict[str, Any] = {}
    if encoder:
        if model.encoder is None:
            raise JaxsentError("--encoder gives the place of a model's encoder, and this has none")
        changes["encoder"] = model.encoder.at(encoder)
    if parser is not None and isinstance(model, Model):
        changes["parser"] = as_parser(load(parser), parser)
    if languages and isinstance(model, Model):
        changes["languages"] = languages_named(languages)
    return dataclasses.replace(model, params=stored_params(model), **changes) if changes else model


def read(folder: Path, *, warn: bool = True) -> Model | Parser:
    """Read the checkpoint in a folder, and check that it is the one that was saved."""
    index = checkpoint.read_index(folder)
    with checkpoint.reporting_damage(folder):
        fields = checkpoint.read_fields(folder, index)
        model: Model | Parser
        if fields["architecture"].composition == "parser":
            model = Parser(**fields)
        else:
            parser = _parser_named(index["parser_sha256"], folder)
            rules = {name: index[name] for name in ("neutral_odds", "languages")}
            model = Model(**fields, parser=parser, **rules)
        # The package's own files are checked by its tests, and by their archives' checksums.
        is_checked = index.get("verified") or folder.is_relative_to(BUNDLED_FOLDER)
        changes = {} if is_checked else index.get("as_digested")
        as_saved = (
            dataclasses.replace(model, params=fields["params"], **changes) if changes else model
        )
        if not is_checked and as_saved.digest != index["params_sha256"]:
            raise ValueError(
                "its words, labels, languages, architecture, parser or arrays have been altered"
            )
    if warn and not index.get("finished"):
        log.warning("the run in %s did not finish; this is its last good model", folder)
    return model


_read_packaged = functools.cache(read)


def bundled_parser() -> Parser:
    """Return the parser that a new model gets."""
    return _parser_named(SMALL_PARSER, BUNDLED_FOLDER)


def _parser_named(digest: str, folder: Path) -> Parser:
    if digest in PARSERS:
        return as_parser(_read_packaged(PARSERS[digest]), PARSERS[digest])
    return as_parser(read(path := part_path(folder, "parser", digest)), path)


def as_parser(model: Model | Parser, path: PathLike) -> Parser:
    """Return what was loaded from `path` if it is a parser, and otherwise refuse it."""
    if not isinstance(model, Parser):
        raise JaxsentError(f"{path} holds a model of type {model.config.model}, not a parser")
    return model
