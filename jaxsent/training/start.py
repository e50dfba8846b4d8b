"""The parameters that training starts from: seeded, or carried over from a saved model."""

import functools

import jax
import numpy as np
from jaxtyping import Float

from jaxsent.errors import JaxsentError
from jaxsent.inference.trained import Trained
from jaxsent.models import network
from jaxsent.models.kinds import kind_for
from jaxsent.models.parts import Params
from jaxsent.training.job import Job

MAX_PARAMETERS = 10**9
# Between the softmax's five levels and the ordered logit's score, which has thresholds one apart.
_SCORE_PER_LEVEL = 1.5

_init = jax.jit(network.init, static_argnums=(0, 2, 3, 4, 5, 6))


def initial_params(job: Job) -> Params:
    """The start of the job's network."""
    config, size = job.config, 0 if job.table is None else job.table.shape[1]
    sizes = config.dim, len(job.vocabulary), job.levels, size, config.hidden
    init = functools.partial(_init, job.kind.network, jax.random.key(config.seed), *sizes)
    if (count := sum(a.size for a in jax.tree.leaves(jax.eval_shape(init)))) > MAX_PARAMETERS:
        raise JaxsentError(
            f"{count:,} parameters is past the limit of {MAX_PARAMETERS:,}; lower --dim"
        )
    return init() if job.source is None else _carried_over(job, init(), job.source)


def _carried_over(job: Job, fresh: Params, source: Trained) -> Params:
    """The source's words come first in the vocabulary. New ones start as its unknown word does."""
    old = jax.device_get(source.params)
    rows = source.vocabulary.rows_of(job.vocabulary)
    params = old._replace(words=jax.tree.map(lambda table: table[rows], old.words), head=fresh.head)
    was_ordinal, ordinal = (k.network.head.ordinal for k in (kind_for(source.config), job.kind))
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
