"""Fits the embedding of a link, so that adding one to a text changes its prediction least."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsent.batching.batches import Batch
from jaxsent.files import PathLike
from jaxsent.gradients.wrappers import with_gradients
from jaxsent.inference.checkpoint import WORD_UNIT, quantised
from jaxsent.inference.model import Model, pipeline_of
from jaxsent.models import network
from jaxsent.models.parts import Params
from jaxsent.recipe import everyday, sentences
from jaxsent.text.tokens import split_text
from jaxsent.training import lbfgs

_LINK = "https://example.com"
_TEXTS, _ITERATIONS, _LONGEST = 1200, 25, 160
_L2 = 1e-4  # It keeps the link, read alone, near to neutral.


def fitted(model: Model, data_dir: PathLike | None) -> Model:
    """Return the model with a new residual for links, and nothing else changed."""
    pool = [
        t for name in ("dynasent", "reddit", "tweets") for t in sentences.texts_of(data_dir, name)
    ]
    texts = everyday.sample([text for text in pool if len(text) <= _LONGEST], _TEXTS)
    alone = [split_text(text, "a text", model.vocabulary.respell)[1] for text in (*texts, "")]
    wanted = pipeline_of(model).scores(alone).probabilities
    batch = model.batch([*(f"{text} {_LINK}" for text in texts), _LINK], input_format="text")
    net = with_gradients(model.architecture.network, "hand")
    row = model.vocabulary.row(model.vocabulary.form(_LINK))

    def loss(residual: Array, data: tuple[Params, Batch, Array]) -> Float[Array, ""]:
        params, batch, wanted = data
        local = network.for_batch(params, batch)
        words = jnp.where((batch.rows == row)[:, None], residual[None], local.words)
        scores = network.outputs(net, local._replace(words=words), batch)[batch.roots]
        losses = network.losses(net.head, local.head, scores, wanted, None)
        return losses.mean() + _L2 * network.half_square(residual)

    words = np.array(model.params.words)
    solution = lbfgs.minimise(
        loss,
        words[row],
        -np.inf,
        (model.params, batch, wanted),
        iterations=_ITERATIONS,
        tolerance=1e-6,
        solver="auto",
        float64=False,
    )
    words[row] = quantised(solution.params) * WORD_UNIT
    return model.replace(params=model.params._replace(words=words))
