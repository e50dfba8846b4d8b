"""Makes the model that training starts from: seeded, or carried over from a saved model."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import Float, Int

from jaxsent.applied.inference import checkpoint
from jaxsent.applied.inference.trained import Trained, stored_params
from jaxsent.applied.text.encoders import Encoder, open_encoder
from jaxsent.applied.text.vectors import Vectors
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.architecture import Architecture, initial_params, reads_trees
from jaxsent.batching.dataset import UNKNOWN
from jaxsent.errors import JaxsentError
from jaxsent.experiments.word_vectors import load_vectors
from jaxsent.model_types import architecture_for
from jaxsent.models.network import Network
from jaxsent.models.parts import Params
from jaxsent.models.recursive import take
from jaxsent.scales import by_polarity
from jaxsent.settings import BUNDLED, ModelSettings
from jaxsent.training.compiling import ON_A_CPU, Program

MAX_PARAMETERS = 10**9
# Between the softmax's five levels and the ordered logit's score, which has thresholds one apart.
_SCORE_PER_LEVEL = 1.5

_initial_params = Program(initial_params, 4, ON_A_CPU | {"xla_backend_optimization_level": 1})


def pretrained_parts(
    settings: ModelSettings, start: Trained | None, vocabulary: Vocabulary
) -> tuple[Vectors | None, Encoder | None]:
    """Return the vectors and the encoder that the settings name, or else the starting model's."""
    if start:
        return start.vectors, start.encoder and start.encoder.at(settings.encoder)
    if not settings.vectors:
        return None, open_encoder(settings.encoder) if settings.encoder else None
    if settings.vectors == BUNDLED:
        return checkpoint.base_embeddings(), None
    if are_ours(settings.vectors):
        with checkpoint.reporting_damage(Path(settings.vectors).parent):
            return checkpoint.read_vectors(Path(settings.vectors).expanduser()), None
    return load_vectors(settings.vectors, vocabulary.entries, settings.components), None


def are_ours(vectors: str) -> bool:
    """Say whether `--vectors` names the base embeddings, or a checkpoint's file of embeddings."""
    return vectors == BUNDLED or vectors.endswith(".npz")


def architecture_to_train(
    settings: ModelSettings,
    start: Trained | None,
    levels: int,
    vectors: Vectors | None,
    encoder: Encoder | None,
) -> Architecture:
    """Return the architecture that the settings make, or that the starting model becomes."""
    weights = encoder.load().weights if encoder else None
    size = vectors.matrix.shape[1] if vectors else weights.tokens.shape[1] if weights else 0
    architecture = architecture_for(settings, levels, size)
    if weights:
        layers, inner = len(weights.layers), len(weights.layers[0]["up"].bias)
        sizes: Any = {"encoder_layers": layers, "encoder_inner": inner, "rank": settings.rank}
        architecture = dataclasses.replace(architecture, **sizes)
    if start:  # A cell keeps the settings that it was saved with, whatever its defaults now are.
        old = start.architecture
        architecture = dataclasses.replace(architecture, cell=old.cell, outside=old.outside)
    return architecture


def with_aspect_classifier(start: Trained | None) -> Architecture:
    """Return the architecture of a starting model, with a top-down pass."""
    if start is None or not reads_trees(start.architecture):
        raise JaxsentError("aspects are learned on top of a tree model; name one with --init")
    return dataclasses.replace(start.architecture, outside=start.architecture.dim)


def first_params(
    architecture: Architecture,
    net: Network,
    levels: int,
    start: Trained | None,
    vocabulary: Vocabulary,
    rows: Int[np.ndarray, " rows"],
    seed: int,
) -> Params:
    """Return one network's initial parameters on the host, with only some rows of embeddings."""
    key, size = jax.random.key(seed, impl="threefry2x32"), 1 if start else len(vocabulary)
    shapes = jax.eval_shape(functools.partial(initial_params, architecture, net, levels, size), key)
    if (count := sum(a.size for a in jax.tree.leaves(shapes))) > MAX_PARAMETERS:
        raise JaxsentError(
            f"{count:,} parameters is past the limit of {MAX_PARAMETERS:,}; lower --dim"
        )
    fresh = jax.device_get(_initial_params(architecture, net, levels, size, key))
    if start is None:
        return fresh._replace(words=take(fresh.words, rows))
    # The vocabulary goes on from the starting model's. A new word starts as the unknown one.
    old, is_old = jax.device_get(stored_params(start)), rows < len(start.vocabulary)
    old = old._replace(words=take(old.words, np.where(is_old, rows, UNKNOWN)))
    if not net.composition.top_down:
        return _carried_over(start, old, fresh, architecture)
    # Start from the model's aspect classifier or, if it has none, from its bottom-up pass.
    both = fresh.shared._replace(inside=old.shared)
    params = old.terms or fresh._replace(shared=both, projection=old.projection)
    keeps_row = is_old | (start.vectors is None)  # With vectors, a new word has no residual.
    words = jax.tree.map(lambda matrix: (matrix.T * keeps_row).T, old.words)
    return params._replace(words=words, updates=old.updates)


def _carried_over(start: Trained, old: Params, fresh: Params, new: Architecture) -> Params:
    """Start from a saved model, without its aspect classifier, which is not tuned."""
    params, levels = old._replace(head=fresh.head, terms=None), new.levels
    was_ordinal, ordinal = start.architecture.network.head.ordinal, new.network.head.ordinal
    if not (start.architecture.ordered and new.ordered) and old.readout is not None:
        return params._replace(readout=fresh.readout)  # Its classes say nothing of the new ones.
    if (was_ordinal, len(start.labels)) == (ordinal, levels):
        return params._replace(head=old.head)
    if new.composition == "matrices":  # They give one score, on any scale.
        return params

    is_softmax = not (was_ordinal or ordinal)
    if is_softmax and old.readout is not None and levels <= 3 and len(start.labels) % 2:
        # Each polarity starts as the mean of its old levels, and is as likely as they all were.
        means = by_polarity(levels, len(start.labels)).T.astype(np.float32)
        head = old.head @ means - np.log(means.max(axis=0))
        return params._replace(readout=old.readout @ means, head=head)

    # With another head or scale, keep the direction in which the outputs grow more positive.
    before, after = _slope(was_ordinal, len(start.labels)), _slope(ordinal, levels)
    change = np.outer(before / (before @ before), after).astype(np.float32)
    if old.readout is not None:
        return params._replace(readout=old.readout @ change)
    projection = old.projection
    if projection:  # With no readout, the embeddings are the head's inputs.
        projection = *projection[:-1], jax.tree.map(lambda a: a @ change, projection[-1])
    return params._replace(words=params.words @ change, projection=projection)


def _slope(ordinal: bool, levels: int) -> Float[np.ndarray, " width"]:
    """Return how a head's inputs change as a phrase grows more positive."""
    return np.array([_SCORE_PER_LEVEL]) if ordinal else np.linspace(-2, 2, levels)
