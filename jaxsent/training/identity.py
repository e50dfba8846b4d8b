"""What a run is known by: its settings, and the contents of everything that it reads."""

import dataclasses
import json
import re
from typing import Any

import jax
import numpy as np

from jaxsent import files
from jaxsent.config import Config
from jaxsent.corpora.corpus import Corpus, fingerprint
from jaxsent.inference.model import bundled_parser, load
from jaxsent.models.model_types import architecture_for
from jaxsent.models.parts import Cell
from jaxsent.models.recursive import take
from jaxsent.text import vectors

_PATHS = ("data", "dev_data", "vectors", "init", "lexicon")


def identity(config: Config, corpus: Corpus) -> str:
    """Defaults are left out, so that a release with a new setting finds the same runs."""
    usual = dataclasses.asdict(Config())
    settings = {
        k: v for k, v in dataclasses.asdict(config).items() if v != usual[k] and k not in _PATHS
    }
    composition = architecture_for(config, 2, 0).network.composition
    read: list[Any] = [fingerprint(corpus), corpus.labels]
    if config.init:
        read.append(load(config.init).digest)
    else:
        read.append(config.vectors and vectors.identity(config.vectors))
        read.append(composition.cell and corpus.from_table and bundled_parser().digest)
    read.append(config.lexicon and vectors.identity(config.lexicon))
    if architecture_for(config, 2, 0).composition.startswith("cell:") and composition.cell:
        read.append(_program(composition.cell, config.dim))
    return files.checksum([json.dumps([settings, read], sort_keys=True).encode()])


def _program(cell: Cell, dim: int) -> str:
    """What a user's cell computes, however its source is spelt and whatever that calls."""

    def run(key: jax.Array) -> Any:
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
