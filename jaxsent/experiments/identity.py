"""Identifies a run by its settings, and by the contents of everything that it reads."""

import dataclasses
import json
import re

import jax
import numpy as np

from jaxsent import files
from jaxsent.applied.inference.model import bundled_parser, load
from jaxsent.applied.text import vectors
from jaxsent.applied.text.encoders import open_encoder
from jaxsent.corpora.corpus import Corpus, fingerprint
from jaxsent.model_types import architecture_for
from jaxsent.models.parts import Arrays, Cell
from jaxsent.models.recursive import take
from jaxsent.settings import PACKAGED, Config

# The digest of each thing that a run reads, by name. Their order is part of a run's identity.
Inputs = dict[str, object]

_PATHS = ("data", "dev_data", "vectors", "encoder", "init", "lexicon")  # They count by contents.
_PACKAGED = "packaged "  # It starts the name of an input that a later release may replace.


def inputs_of(config: Config, corpus: Corpus) -> Inputs:
    """Return the digest of everything that a run reads, as JSON would hold it."""
    architecture = architecture_for(config, 2, 0)
    cell = architecture.network.composition.cell
    inputs: Inputs = {"data": fingerprint(corpus), "labels": corpus.labels}
    if config.init:
        name = _PACKAGED + config.init if config.init in PACKAGED else "init"
        inputs[name] = load(config.init).digest
    else:
        inputs["vectors"] = config.vectors and vectors.identity(config.vectors)
        inputs[_PACKAGED + "parser"] = cell and corpus.from_table and bundled_parser().digest
    if config.encoder and not config.init:
        inputs["encoder"] = open_encoder(config.encoder).digest
    inputs["lexicon"] = config.lexicon and vectors.identity(config.lexicon)
    if cell and architecture.composition.startswith("cell:"):
        inputs["cell"] = _program(cell, config.dim)
    return json.loads(json.dumps(inputs))


def digest(config: Config, inputs: Inputs, *, any_seed: bool = False) -> str:
    """Return the SHA-256 of a run or, with `any_seed`, of all its seeds and folds.

    Settings at their defaults are left out, so a release with a new setting finds the same runs.
    """
    left_out = (*_PATHS, "seed", "fold") if any_seed else _PATHS
    settings = {
        field.name: getattr(config, field.name)
        for field in dataclasses.fields(config)
        if getattr(config, field.name) != field.default and field.name not in left_out
    }
    return files.checksum([json.dumps([settings, list(inputs.values())], sort_keys=True).encode()])


def can_continue(config: Config, inputs: Inputs, old_config: Config, old_inputs: Inputs) -> bool:
    """Say whether a run is the same as an unfinished one.

    The package's own models may have changed, since that run carries what it took from them.
    """

    def users_own(inputs: Inputs) -> Inputs:
        return {name: not name.startswith(_PACKAGED) and own for name, own in inputs.items()}

    same_settings = digest(config, {}) == digest(old_config, {})
    return same_settings and users_own(inputs) == users_own(old_inputs)


def _program(cell: Cell, dim: int) -> str:
    """Return the SHA-256 of what a user's cell computes, however its source is written."""

    def run(key: jax.Array) -> Arrays:
        words, shared = cell.init(key, dim, 2)
        leaves = jax.vmap(cell.leaf, (None, 0))(shared, words)
        parent = cell.compose(shared, take(leaves, np.array(0)), take(leaves, np.array(1)))
        if cell.rule is None:
            return parent
        prepared, leaves = cell.rule.prepare(shared), cell.rule.arrange(leaves)
        parents, kept = cell.rule.forward(prepared, leaves, leaves)
        return parent, cell.rule.backward(prepared, leaves, leaves, kept, parents)

    traced = jax.make_jaxpr(run)(jax.random.key(0))
    text = re.sub("0x[0-9a-f]+", "", str(traced)) + repr(cell.tensors)
    return files.checksum([text.encode(), *(np.asarray(c).tobytes() for c in traced.consts)])
