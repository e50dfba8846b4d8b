"""What the driver hands to a way of fitting, and what it gets back after each epoch."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from jaxsent.batching.batches import Batch, Encoded, Packing, in_shards, with_targets, with_vectors
from jaxsent.config import Config
from jaxsent.corpora.corpus import Corpus
from jaxsent.errors import JaxsentError
from jaxsent.inference import bundled, parsing
from jaxsent.inference.model import load
from jaxsent.inference.trained import Trained
from jaxsent.models.kinds import Kind, kind_for
from jaxsent.models.parts import Params
from jaxsent.text.examples import UNLABELLED, Example, all_labels, flatten, polarities, to_binary
from jaxsent.text.vectors import Vectors, load_vectors
from jaxsent.text.vocabulary import Vocabulary
from jaxsent.training import devices

# With --epochs=0 a run takes about this many steps, within these numbers of epochs.
_STEPS_WANTED, _FEWEST_EPOCHS, _MOST_EPOCHS = 1500, 2, 12


class Progress(NamedTuple):
    """How far an interrupted run had come: its lines of metrics, and its `Epoch.state`."""

    history: Sequence[Mapping[str, Any]]
    leaves: Sequence[np.ndarray]


class Job(NamedTuple):
    """Training data as arrays.

    Attributes:
      meanings: the target that each label stands for.
      table: the pretrained vector of each row. Row r + len(vocabulary) is word r with no residual.
      source: the model to start from.
      devices: those to share each minibatch between.
    """

    config: Config
    kind: Kind
    examples: Sequence[Encoded]
    vocabulary: Vocabulary
    meanings: Float[np.ndarray, "labels levels"]
    vectors: Vectors | None = None
    table: Float[np.ndarray, "words size"] | None = None
    source: Trained | None = None
    devices: Sequence[Any] = ()
    progress: Progress | None = None

    @property
    def levels(self) -> int:
        return self.meanings.shape[1]

    @property
    def epochs(self) -> int:
        enough = math.ceil(_STEPS_WANTED * self.config.batch_size / len(self.examples))
        return self.config.epochs or min(max(enough, _FEWEST_EPOCHS), _MOST_EPOCHS)


class Epoch(NamedTuple):
    """The model after an epoch or round.

    Attributes:
      record: what to add to its line of `metrics.jsonl`.
      state: the arrays from which the next epoch can start, if there is one.
    """

    params: Params
    record: Mapping[str, Any]
    state: Any = None


def resumed(job: Job, fresh: Any) -> tuple[int, Any]:
    """The number of epochs already done, and the state after them: `fresh`, if there are none."""
    done, state = 0, fresh
    if job.progress is not None:
        done = len(job.progress.history)
        state = jax.tree.unflatten(jax.tree.structure(fresh), job.progress.leaves)
    done, state = devices.from_first((done, state))
    return int(done), state


def make_job(config: Config, corpus: Corpus) -> Job:
    """Encodes the training split, from which alone new words and the vectors' scale come."""
    kind = kind_for(config)
    examples, meanings = _training_examples(config, kind, corpus)
    meanings = meanings @ _blur(meanings.shape[1], config.label_blur)
    source = load(config.init) if config.init else None
    if source is None:
        vocabulary = Vocabulary(lemmatise=config.lemmatise, pairs=kind.pairs).fit(examples)
    else:
        vocabulary = source.vocabulary.extended(examples)

    vectors = source.vectors if source else None
    if config.vectors == bundled.NAME and not source:
        vectors = bundled.vectors()
    elif config.vectors and not source:
        vectors = load_vectors(config.vectors, vocabulary.entries, config.components)
    table = vectors.lookup(("", *vocabulary.entries)) if vectors else None
    encoded = kind.layout.encode(vocabulary, examples)
    return Job(config, kind, encoded, vocabulary, meanings, vectors, table, source)


def _blur(levels: int, share: float) -> Float[np.ndarray, "levels levels"]:
    """Row k is level k, less `share` for each of its neighbours."""
    moved = share * (np.eye(levels, k=1) + np.eye(levels, k=-1))
    return moved + np.diag(1 - moved.sum(axis=1))


def _training_examples(
    config: Config, kind: Kind, corpus: Corpus
) -> tuple[Sequence[Example], Float[np.ndarray, "labels levels"]]:
    examples, meanings = corpus.splits["train"], np.eye(corpus.levels)
    if kind.parses:
        if not any(example.children for example in examples):
            raise JaxsentError(f"a parser learns from bracketed trees, and {config.data} has none")
        return [example for example in examples if example.children], np.eye(2)
    if config.binary and config.half_neutral:
        sides = polarities(corpus.levels)[:, None]
        meanings = np.where(sides == UNLABELLED, 0.5, sides == np.arange(2))
    elif config.binary:
        examples, meanings = to_binary(examples, corpus.levels), np.eye(2)
    if len(found := set(all_labels(examples).tolist()) - {UNLABELLED}) < 2:
        hint = " (for labels that are 0 and 1 already, use --levels=2)" if config.binary else ""
        raise JaxsentError(
            f"the training part of {config.data} holds {'one class only' if found else 'no labels'}"
            f", and needs two different labels{hint}"
        )
    if kind.reads_trees:
        return parsing.parse(None, examples), meanings
    if not (phrases := flatten(examples, config.train_on)):
        raise JaxsentError(f"{config.data} has no labelled sentences; try --train_on=phrases")
    return phrases, meanings


def make_batch(
    job: Job, examples: Sequence[Encoded], capacity: int, steps: int, shards: int = 1
) -> Batch:
    """At most `capacity` training examples, with their targets."""
    rows = len(job.vocabulary) * (1 if job.table is None else 2)
    packing = Packing(rows, capacity, steps, wide=jax.default_backend() != "cpu")
    if shards > 1:
        batch = in_shards(job.kind.layout, examples, packing, job.meanings, shards)
    else:
        batch = with_targets(job.kind.layout.pack(examples, packing), examples, job.meanings)
    return with_vectors(batch, job.table)
