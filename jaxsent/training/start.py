"""The parameters that training starts from: seeded, or carried over from a saved model."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from jaxsent.errors import JaxsentError
from jaxsent.inference.trained import Trained
from jaxsent.models.architecture import start
from jaxsent.models.parts import Params
from jaxsent.models.pretrained import Layer
from jaxsent.training.job import Job

MAX_PARAMETERS = 10**9
# Between the softmax's five levels and the ordered logit's score, which has thresholds one apart.
_SCORE_PER_LEVEL = 1.5

_start = jax.jit(start, static_argnums=(0, 1, 2, 4))


def initial_params(job: Job) -> Params:
    """The start of the job's network."""
    key = jax.random.key(job.config.seed, impl="threefry2x32")
    init = functools.partial(
        _start, job.architecture, job.network, job.levels, key, len(job.vocabulary)
    )
    if (count := sum(a.size for a in jax.tree.leaves(jax.eval_shape(init)))) > MAX_PARAMETERS:
        raise JaxsentError(
            f"{count:,} parameters is past the limit of {MAX_PARAMETERS:,}; lower --dim"
        )
    params = init()
    if job.source is not None:
        carry = _for_terms if job.network.composition.top_down else _carried_over
        params = carry(job, params, job.source)
    if sources := int(job.targets.sources.max()):
        width = 1 if job.network.head.ordinal else job.levels
        shape = width if params.readout is None else len(params.readout), sources * width
        params = params._replace(corrections=Layer(jnp.zeros(shape), jnp.zeros(shape[1])))
    return params


def _for_terms(job: Job, fresh: Params, source: Trained) -> Params:
    """The source's own if it has learned terms before, and otherwise its pass up the tree."""
    old = jax.device_get(source.params)
    both = fresh.shared._replace(inside=old.shared)
    params = old.terms or fresh._replace(shared=both, projection=old.projection)
    rows = source.vocabulary.rows_of(job.vocabulary)
    # With vectors, a word that the source lacks is read with no residual.
    unseen = (np.arange(len(rows)) >= len(source.vocabulary)) & (job.vectors is not None)
    words = jax.tree.map(lambda table: (table[rows].T * ~unseen).T, old.words)
    return jax.device_put(params._replace(words=words))


def _carried_over(job: Job, fresh: Params, source: Trained) -> Params:
    """The source's words come first in the vocabulary. New ones start as its unknown word does."""
    old = jax.device_get(source.params._replace(terms=None))  # They would not fit the new words.
    rows = source.vocabulary.rows_of(job.vocabulary)
    params = old._replace(words=jax.tree.map(lambda table: table[rows], old.words), head=fresh.head)
    was_ordinal, ordinal = source.architecture.network.head.ordinal, job.network.head.ordinal
    if (was_ordinal, len(source.labels)) == (ordinal, job.levels):
        # optax moves a free number in place of each gap, so thresholds are fitted anew.
        return jax.device_put(params if ordinal else params._replace(head=old.head))

    # With another head or scale, keep the direction in which the outputs grow more positive.
    before, after = _slope(was_ordinal, len(source.labels)), _slope(ordinal, job.levels)
    change = np.outer(before / (before @ before), after).astype(np.float32)
    if old.readout is not None:
        return jax.device_put(params._replace(readout=old.readout @ change))
    *layers, last = old.projection or [None]
    projection = last and (*layers, jax.tree.map(lambda a: a @ change, last))
    return jax.device_put(params._replace(words=params.words @ change, projection=projection))


def _slope(ordinal: bool, levels: int) -> Float[np.ndarray, " width"]:
    """How a head's inputs change as a phrase grows more positive."""
    return np.array([_SCORE_PER_LEVEL]) if ordinal else np.linspace(-2, 2, levels)
