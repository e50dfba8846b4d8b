"""What the driver hands to a way of fitting, and what it gets back after each epoch."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from jaxsent.config import Config
from jaxsent.data.batches import Batch, Encoded, with_targets, with_vectors
from jaxsent.data.corpus import Corpus
from jaxsent.data.examples import UNLABELLED, all_labels, flatten, polarities, to_binary
from jaxsent.data.vectors import Vectors, load_vectors
from jaxsent.data.vocabulary import Vocabulary
from jaxsent.errors import JaxsentError
from jaxsent.models import network
from jaxsent.models.kinds import Kind, kind_for
from jaxsent.models.parts import Params

MAX_PARAMETERS = 10**9


class Job(NamedTuple):
    config: Config
    kind: Kind
    examples: Sequence[Encoded]
    vocabulary_size: int
    meanings: Float[np.ndarray, "labels levels"]  # The target that each label stands for.
    # With pretrained words, row r + vocabulary_size is word r without its residual.
    vectors: Float[np.ndarray, "twice_words size"] | None = None

    @property
    def levels(self) -> int:
        return self.meanings.shape[1]


class Epoch(NamedTuple):
    """The model after an epoch or round, and what to record of it in `metrics.jsonl`."""

    params: Params
    record: Mapping[str, Any]


def make_job(config: Config, corpus: Corpus) -> tuple[Job, Vocabulary, Vectors | None]:
    """Encodes the training split, from which alone the vocabulary and the vectors' scale come."""
    kind = kind_for(config)
    examples = corpus.splits["train"]
    meanings = np.eye(corpus.levels)
    if config.binary and config.half_neutral:
        sides = polarities(corpus.levels)[:, None]
        meanings = np.where(sides == UNLABELLED, 0.5, sides == np.arange(2))
    elif config.binary:
        examples, meanings = to_binary(examples, corpus.levels), np.eye(2)
    if not kind.reads_trees:
        examples = flatten(examples, config.train_on)
    if len(set(all_labels(examples).tolist()) - {UNLABELLED}) < 2:
        hint = " (for labels that are 0 and 1 already, use --levels=2)" if config.binary else ""
        raise JaxsentError(f"the training part of {config.data} needs two different labels{hint}")
    vocabulary = Vocabulary(lemmatise=config.lemmatise, pairs=kind.pairs).fit(examples)
    encoded = kind.encode(vocabulary, examples)
    job = Job(config, kind, encoded, len(vocabulary), meanings)
    if not config.vectors:
        return job, vocabulary, None
    vectors = load_vectors(config.vectors, vocabulary.entries)
    table = vectors.lookup(("", *vocabulary.entries))
    return job._replace(vectors=np.tile(table, (2, 1))), vocabulary, vectors


def initial_params(job: Job) -> Params:
    """The seeded start of the job's network."""
    config, size = job.config, 0 if job.vectors is None else job.vectors.shape[1]

    def init() -> Params:
        sizes = config.dim, job.vocabulary_size, job.levels, size, config.hidden
        return network.init(job.kind.network, jax.random.key(config.seed), *sizes)

    if (count := sum(a.size for a in jax.tree.leaves(jax.eval_shape(init)))) > MAX_PARAMETERS:
        raise JaxsentError(
            f"{count:,} parameters is past the limit of {MAX_PARAMETERS:,}; lower --dim"
        )
    return init()


def make_batch(job: Job, examples: Sequence[Encoded], capacity: int, steps: int = 4) -> Batch:
    """At most `capacity` training examples, with their targets."""
    rows = job.vocabulary_size if job.vectors is None else len(job.vectors)
    packed = job.kind.pack(examples, rows, capacity, steps)
    return with_vectors(with_targets(packed, examples, job.meanings), job.vectors)
