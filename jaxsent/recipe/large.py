"""The two stages that make the large model. Its card describes them."""

import dataclasses
from pathlib import Path

import jax
import numpy as np

from jaxsent.applied.inference.model import as_model, bundled_parser, load
from jaxsent.corpora import corpus as corpora
from jaxsent.files import PathLike
from jaxsent.recipe import large_data
from jaxsent.recipe.stages import trained

_ASPECT_TEXTS = {"mams": 4300, "news": 6000}
_ASPECT_SETTINGS = {"dropout": 0.1, "epochs_per_pass": 4, "averaging": 1}


def rebuild(workdir: Path, data_dir: PathLike | None, output: Path, **settings: str) -> None:
    """Run each stage that has not finished, and write the model into `output`."""
    texts = large_data.corpus(data_dir, bundled_parser())
    phrases = trained(workdir, "phrases", "large", texts, **settings)
    aspects = corpora.with_splits(large_data.aspects(data_dir, _ASPECT_TEXTS), dev=[])
    folder = trained(
        workdir, "aspects", "table_terms", aspects, init=phrases, epochs=1, **_ASPECT_SETTINGS
    )
    model, config = as_model(load(folder)), load(phrases).config
    model.replace(
        # These are saved in half the room.
        params=jax.tree.map(lambda a: np.float32(np.float16(a)), model.params),
        config=dataclasses.replace(config, data="the corpora in its model card"),
    ).save(output)
