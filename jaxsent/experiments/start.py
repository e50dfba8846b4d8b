"""Makes the parameters that training starts from: seeded, or carried over from a saved model."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from jaxsent.applied.inference.trained import Trained
from jaxsent.errors import JaxsentError
from jaxsent.experiments.job import Job
from jaxsent.models.architecture import initialise
from jaxsent.models.parts import Params
from jaxsent.models.pretrained import Layer
from jaxsent.scales import by_polarity

MAX_PARAMETERS = 10**9
# Between the softmax's five levels and the ordered logit's score, which has thresholds one apart.
_SCORE_PER_LEVEL = 1.5

_initialise = jax.jit(initialise, static_argnums=(0, 1, 2, 4))


def initial_params(job: Job) -> Params:
    """Return the initial parameters of the job's network."""
    key = jax.random.key(job.settings.seed, impl="threefry2x32")
    init = functools.partial(
        _initialise, job.architecture, job.network, job.levels, key, len(job.vocabulary)
    )
    if (count := sum(a.size for a in jax.tree.leaves(jax.eval_shape(init)))) > MAX_PARAMETERS:
        raise JaxsentError(
            f"{count:,} parameters is past the limit of {MAX_PARAMETERS:,}; lower --dim"
        )
    params = init()
    if job.start and not job.progress:  # A run that resumes replaces these with its saved state.
        old = jax.device_get(job.start.params)
        rows = job.start.vocabulary.rows_of(job.vocabulary)  # A new word starts as the unknown one.
        old = old._replace(words=jax.tree.map(lambda matrix: matrix[rows], old.words))
        carry = _for_aspects if job.network.composition.top_down else _carried_over
        params = jax.device_put(carry(job, job.start, old, params))
    if corpora := int(job.targets.corpus_ids.max()):
        width = 1 if job.network.head.ordinal else job.levels
        shape = width if params.readout is None else len(params.readout), corpora * width
        params = params._replace(corrections=Layer(jnp.zeros(shape), jnp.zeros(shape[1])))
    return params


def _for_aspects(job: Job, start: Trained, old: Params, fresh: Params) -> Params:
    """Start from the model's aspect classifier or, if it has none, from its bottom-up pass."""
    both = fresh.shared._replace(inside=old.shared)
    params = old.terms or fresh._replace(shared=both, projection=old.projection)
    params = params._replace(updates=old.updates)
    # With vectors, a word that the model lacks is read with no residual.
    keeps_row = (np.arange(len(job.vocabulary)) < len(start.vocabulary)) | (job.vectors is None)
    return params._replace(words=jax.tree.map(lambda matrix: (matrix.T * keeps_row).T, old.words))


def _carried_over(job: Job, start: Trained, old: Params, fresh: Params) -> Params:
    """Start from a saved model, without its aspect classifier, which is not tuned."""
    params = old._replace(head=fresh.head, terms=None)
    was_ordinal, ordinal = start.architecture.network.head.ordinal, job.network.head.ordinal
    has_order = start.architecture.ordered and job.architecture.ordered
    if not has_order and old.readout is not None:
        return params._replace(readout=fresh.readout)  # Its classes say nothing of the new ones.
    if (was_ordinal, len(start.labels)) == (ordinal, job.levels):
        # optax moves a free number in place of each gap, so its thresholds are fitted anew.
        is_refitted = ordinal and job.settings.start != "init"
        return params if is_refitted else params._replace(head=old.head)

    if job.settings.start == "init":  # The matrices give one score, on any scale.
        return params

    is_softmax = not (was_ordinal or ordinal)
    if is_softmax and old.readout is not None and job.levels <= 3 and len(start.labels) % 2:
        # Each polarity starts as the mean of its old levels, and is as likely as they all were.
        means = by_polarity(job.levels, len(start.labels)).T.astype(np.float32)
        head = old.head @ means - np.log(means.max(axis=0))
        return params._replace(readout=old.readout @ means, head=head)

    # With another head or scale, keep the direction in which the outputs grow more positive.
    before, after = _slope(was_ordinal, len(start.labels)), _slope(ordinal, job.levels)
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
