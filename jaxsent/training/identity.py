"""Identifies a run by its settings, and by the contents of everything that it reads."""

import dataclasses
import json
import re

import jax
import numpy as np

from jaxsent import files
from jaxsent.corpora import loading
from jaxsent.corpora.corpus import fingerprint
from jaxsent.inference.locations import BUNDLED
from jaxsent.inference.model import bundled_parser, load
from jaxsent.inference.upgrades import Bundle
from jaxsent.models.model_types import architecture_for
from jaxsent.models.parts import Arrays, Cell
from jaxsent.models.recursive import take
from jaxsent.text import vectors
from jaxsent.training.job import Custom
from jaxsent.training.plan import Plan

_PATHS = ("data", "dev_data", "vectors", "init", "lexicon")  # These count by their contents.


def identity(plan: Plan, *, any_seed: bool = False, bundle: Bundle | None = None) -> str:
    """Return the SHA-256 of a run or, with `any_seed`, of all its seeds and folds.

    It is empty for a run with the user's own optimiser or loss, since code cannot be compared.
    Settings at their defaults are left out, so a release with a new setting finds the same runs.
    With `bundle`, it is the identity that the run had when that model was the bundled one.
    """
    config, corpus, custom = plan
    if custom != Custom():
        return ""
    left_out = (*_PATHS, "seed", "fold") if any_seed else _PATHS
    settings = {
        field.name: getattr(config, field.name)
        for field in dataclasses.fields(config)
        if getattr(config, field.name) != field.default and field.name not in left_out
    }
    architecture = architecture_for(config, 2, 0)
    cell = architecture.network.composition.cell
    dev_varies = any_seed and loading.has_folds(config.data)
    contents: list[object] = [fingerprint(corpus, with_dev=not dev_varies), corpus.labels]
    if config.init:
        contents.append(
            bundle.model if bundle and config.init == BUNDLED else load(config.init).digest
        )
    else:
        contents.append(config.vectors and vectors.identity(config.vectors))
        needs_parser = cell and corpus.from_table
        contents.append(needs_parser and (bundle.parser if bundle else bundled_parser().digest))
    contents.append(config.lexicon and vectors.identity(config.lexicon))
    if cell and architecture.composition.startswith("cell:"):
        contents.append(_program(cell, config.dim))
    return files.checksum([json.dumps([settings, contents], sort_keys=True).encode()])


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
