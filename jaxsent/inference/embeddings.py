"""Words as a composition reads them. From a pretrained vector, each is worked out only once."""

import functools
import math
import weakref
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxsent.batching.batches import Batch
from jaxsent.inference.trained import Trained, on_device
from jaxsent.models import network
from jaxsent.models.network import Network
from jaxsent.models.parts import Params
from jaxsent.text.vocabulary import Vocabulary

_WORDS_AT_ONCE = 128
_MOST_ENTRIES = 2**24  # In one table: 64 MB. A full one starts again.

_tables: weakref.WeakKeyDictionary[Trained, dict[bool, dict[Any, np.ndarray]]]
_tables = weakref.WeakKeyDictionary()


def params_of(model: Trained, terms: bool = False) -> Params:
    """Its parameters on the device or, with `terms`, those of its pass down the tree."""
    params = on_device(model)
    return params.terms._replace(words=params.words) if terms else params._replace(terms=None)


def with_own_vectors(model: Trained, vocabulary: Vocabulary, batch: Batch) -> Batch:
    """The batch, with the model's pretrained vector for each of its rows of `vocabulary`."""
    if model.vectors is None:
        return batch
    found = np.zeros((len(batch.rows), model.vectors.matrix.shape[1]), np.float32)
    forms = [vocabulary.entry(row) for row in batch.rows[batch.rows < len(vocabulary)].tolist()]
    found[: len(forms)] = model.vectors.lookup(forms, vocabulary.respell)
    return batch._replace(vectors=found)


@functools.partial(jax.jit, static_argnums=0)
def project(net: Network, params: Params, batch: Batch) -> Float[Array, "rows entries"]:
    """Each word's projection plus its residual, with all its arrays in one row."""
    rows = network.word_rows(net, network.for_batch(params, batch), batch)
    return jnp.hstack([array.reshape(len(array), -1) for array in jax.tree.leaves(rows)])


def projected(model: Trained, net: Network, vocabulary: Vocabulary, terms: bool) -> Any:
    """A table like `Params.words` for the words of `vocabulary`, which needs no projection."""
    params = params_of(model, terms)
    arrays, structure = jax.tree.flatten(params.words)
    ends = np.cumsum([math.prod(array.shape[1:]) for array in arrays])
    tables, forms = _tables.setdefault(model, {}), (None, *vocabulary.entries)
    if len(table := tables.setdefault(terms, {})) * ends[-1] > _MOST_ENTRIES:
        table = tables[terms] = {}
    new = [form for form in forms if form not in table]
    blocks = [new[at : at + _WORDS_AT_ONCE] for at in range(0, len(new), _WORDS_AT_ONCE)]
    started = [project(net, params, _block(model, block)) for block in blocks]
    for block, rows in zip(blocks, started, strict=True):
        table.update(zip(block, np.asarray(rows)[: len(block)].copy(), strict=True))
    parts = np.split(np.array([table[form] for form in forms]), ends[:-1], axis=1)
    shaped = (part.reshape(-1, *a.shape[1:]) for part, a in zip(parts, arrays, strict=True))
    return jax.tree.unflatten(structure, shaped)


def _block(model: Trained, forms: Sequence[str | None]) -> Batch:
    """None is the unknown word. An unseen one lies past the table, so it has no residual."""
    assert model.vectors is not None
    vocabulary, padding = model.vocabulary, _WORDS_AT_ONCE - len(forms)
    rows: Int[np.ndarray, " rows"] = np.zeros(_WORDS_AT_ONCE, np.int32)
    rows[: len(forms)] = [0 if f is None else vocabulary.row(f) or len(vocabulary) for f in forms]
    vectors = model.vectors.lookup([form or "" for form in forms], vocabulary.respell)
    return Batch(rows, None, vectors=np.pad(vectors, ((0, padding), (0, 0))))
