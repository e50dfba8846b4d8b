"""A trained model that reads text."""

import dataclasses
import functools
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxsent.batching.batches import Batch
from jaxsent.errors import JaxsentError
from jaxsent.files import PathLike
from jaxsent.inference import checkpoint, predicting, scoring
from jaxsent.inference.caching import keep_compiled_programs
from jaxsent.inference.embeddings import with_own_vectors
from jaxsent.inference.inputs import Input, as_texts, read_input
from jaxsent.inference.parsing import Parser, parse
from jaxsent.inference.prediction import Phrase, Predictions, character_spans
from jaxsent.inference.trained import Trained, on_device
from jaxsent.models import network
from jaxsent.text.examples import Example, root_positions

BUNDLED = "bundled"  # Stands for the model in the package wherever a checkpoint is named.
FOLDER = checkpoint.HELD.parent
WORDS_AT_ONCE = 11_800  # Three full batches of trees.


@dataclasses.dataclass(frozen=True, eq=False)
class Model(Trained):
    """What `jaxsent.train` and `jaxsent.load` return: a value, which pickles.

    Attributes:
      architecture: what it is.
      params: its parameters, a pytree of arrays.
      labels: its labels, from the most negative up.
      vocabulary: the words that it was trained on. Row 0 of its table is the unknown word.
      vectors: its pretrained words, if it has any.
      parser: finds the trees of raw text.
      config: the settings that it was trained with.
      metrics: the line of `metrics.jsonl` for the epoch that was kept.
    """

    parser: Parser = dataclasses.field(default=None, repr=False)  # type: ignore[assignment]

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["parser"] = self.parser or bundled_parser()

    def predict(
        self,
        texts: str | Iterable[str],
        *,
        input_format: str | None = None,
        phrases: bool = True,
        text_column: str = "",
    ) -> Predictions:
        """Scores each input and its phrases.

        Args:
          texts: a list, a column or a DataFrame of inputs, each of any number of sentences. A lone
            string is one input, and a missing value is an empty one.
          input_format: "text" or "trees". By default an input is text unless it opens as a
            bracketed tree does, with `(3 (` or `(_ (`.
          phrases: whether to keep `phrases` and `sentences`, or only the verdicts.
          text_column: a DataFrame's column of text, if it is not obvious.

        Returns:
          One prediction for each input, in order.
        """
        predictions = Predictions()
        lists = in_chunks(self._inputs(texts, input_format, text_column))
        for found in predicting.in_turn(
            lambda some: predicting.predictions(self, some, phrases), lists
        ):
            predictions += found
        predicting.warn_if_unreadable([p.known for p in predictions if p.text.strip()])
        return predictions

    def warm_up(self) -> "Model":
        """Compiles now what `predict` would compile on first use, and returns the model.

        It also turns on JAX's cache of compiled programs for this process, as the command does,
        so the next process that calls it has nothing to compile.
        """
        keep_compiled_programs()
        for part, run in (self.parser, parse), (self, predicting.verdicts):
            for examples in scoring.for_each_bucket(part):
                run(part, examples)
        return self

    def aspects(
        self, texts: str | Iterable[str], spans: Iterable[Sequence[tuple[int, int]]]
    ) -> list[list[Phrase]]:
        """The side that each text takes towards some of its terms.

        Args:
          texts: as for `predict`.
          spans: for each text, the (start, end) of each term, in characters.

        Returns:
          For each text, a `Phrase` for each term. Its label is −1, 0 or 1.
        """
        inputs, spans = list(self._inputs(texts, "text")), list(spans)
        if len(inputs) != len(spans):
            raise JaxsentError(f"there are {len(inputs)} texts and {len(spans)} lists of spans")
        return predicting.aspects(self, inputs, spans)

    def batch(self, texts: str | Iterable[str], *, input_format: str | None = None) -> Batch:
        """Inputs, parsed and packed for `jaxsent.apply` and `jaxsent.encode`.

        It has an output for each phrase, and some for padding. `roots` has the output of each
        whole input, and `spans` each output's input, start and end, or −1 three times.
        """
        if not (inputs := list(self._inputs(texts, input_format))):
            raise JaxsentError("a batch needs at least one input")
        trees = parse(self.parser, [given.example for given in inputs])
        [(_, packed, vocabulary)] = scoring.pack_all(self, trees, whole=True)
        spans = np.full((packed.outputs, 3), -1, np.int32)
        spans[packed.positions] = [
            (number, *span)
            for number, (given, tree) in enumerate(zip(inputs, trees, strict=True))
            for span in character_spans(tree, given.offsets or [(0, 0)])
        ]
        roots = packed.positions[root_positions(trees)]
        batch = with_own_vectors(self, vocabulary, packed.batch)
        return jax.device_put(batch._replace(roots=roots, spans=spans))

    def word_vectors(self, words: str | Sequence[str]) -> Any:
        """Each word as the model holds it: weights, a vector or a matrix.

        For a cell it is the word's state as a leaf: (vector, matrix) for the MV-RNN, and for the
        Tree-LSTM the vector h.
        """
        words = [words] if isinstance(words, str) else words
        alone = [Example((word,)) for word in words]
        vocabulary = self.vocabulary.extended(alone) if self.vectors else self.vocabulary
        rows = np.array([vocabulary.encode([word])[0] for word in words], np.int32)
        batch = with_own_vectors(self, vocabulary, Batch(rows, None))
        net, params = self.architecture.network, on_device(self)
        held = network.word_rows(net, network.for_batch(params, batch), batch)
        found = jax.vmap(net.composition.word, (None, 0))(params.shared, held)
        return getattr(found, "hidden", found)

    def replace(self, **changes: Any) -> "Model":
        """A copy with other `params`, another `parser`, or any other attribute changed."""
        model = dataclasses.replace(self, **changes)
        init = functools.partial(model.architecture.init, jax.random.key(0), len(model.vocabulary))
        given, wanted = (jax.tree.map(np.shape, p) for p in (model.params, jax.eval_shape(init)))
        if given != wanted or len(model.labels) != model.architecture.levels:
            raise JaxsentError(
                f"the architecture has {model.architecture.levels} labels and the shapes {wanted}, "
                f"not {len(model.labels)} and {given}"
            )
        return model

    def save(self, path: PathLike) -> None:
        """Writes a checkpoint that `jaxsent.load` opens, in place of any that the folder has."""
        (folder := Path(path).expanduser()).mkdir(parents=True, exist_ok=True)
        checkpoint.save(self, folder)

    def _inputs(self, texts: Any, input_format: str | None, column: str = "") -> Iterator[Input]:
        for number, text in enumerate(as_texts(texts, column), start=1):
            yield read_input(text, input_format, "input", number, self.vocabulary.respell)


def in_chunks(inputs: Iterable[Input]) -> Iterator[list[Input]]:
    """Inputs in lists that are small enough to be scored together."""
    total = 0

    def chunk(given: Input) -> int:
        nonlocal total
        return (total := total + (len(given.offsets) or 1)) // WORDS_AT_ONCE

    return (list(group) for _, group in itertools.groupby(inputs, chunk))


def load(path: PathLike | None = None, *, parser: PathLike | None = None) -> Model:
    """Opens a model. A parser's folder gives a `Parser`.

    Args:
      path: a work directory that `train` wrote. By default, the bundled model.
      parser: a parser's work directory, to use in place of the model's own.
    """
    other = None if parser is None else load(parser)
    if other is not None and not isinstance(other, Parser):
        raise JaxsentError(f"{parser} holds a model of kind {other.config.model}, not a parser")
    folder = find(BUNDLED if path is None else path)
    model = _bundled() if folder == FOLDER else checkpoint.read(folder, Model)
    return dataclasses.replace(model, parser=other) if other and isinstance(model, Model) else model


def find(name: PathLike) -> Path:
    """The folder of a checkpoint. Only the string "bundled" stands for the package's own."""
    return FOLDER if name == BUNDLED else Path(os.fspath(name)).expanduser()


@functools.cache
def _bundled() -> Any:
    return checkpoint.read(FOLDER, Model)


@functools.cache
def bundled_parser() -> Any:
    """The bundled model's parser, without the rest of it."""
    folders = list(FOLDER.glob("parser-*"))
    return checkpoint.read(folders[0], Model) if folders else checkpoint.held_parser()
