"""Trains the models that come with the package, and stores them small.

python -m jaxsent.papers.bundle [WORKDIR]
"""

import dataclasses
import logging
import sys
from pathlib import Path

from jaxsent.inference import bundled, checkpoint
from jaxsent.training.run import merit
from jaxsent.training.study import Study

# Tables are stored as multiples of these. The vectors' entries have a spread of one.
_VECTOR_UNIT, _WORD_UNIT = 0.15, 0.03
_SEEDS = 5  # The best on dev is kept.


def rebuild(study: Study, folder: Path) -> None:
    """Writes the sentiment model into `folder` and the parser inside it, with one table between."""
    seeds = [study.config("sst_tree_lstm", seed=seed) for seed in range(_SEEDS)]
    table = {"vectors": seeds[0].vectors, "components": seeds[0].components}
    parsers = [study.config("sst_parser", seed=seed, **table) for seed in range(_SEEDS)]
    study.train([*seeds, *parsers], "bundle")

    model, parser = (max(map(study.load, runs), key=merit) for runs in (seeds, parsers))
    assert model.vectors is not None
    matrix = checkpoint.in_units(model.vectors.matrix, _VECTOR_UNIT)
    vectors = dataclasses.replace(model.vectors, matrix=matrix, unit=_VECTOR_UNIT)
    for small, place in (
        (dataclasses.replace(model, vectors=vectors), folder),
        (dataclasses.replace(parser, vectors=None), folder / "parser"),
    ):
        place.mkdir(parents=True, exist_ok=True)
        checkpoint.save(small, place, finished=True, unit=_WORD_UNIT)


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("jaxsent").setLevel(logging.INFO)
    rebuild(Study(Path(*sys.argv[1:] or ["runs/bundle"]), None, {}, None), bundled.FOLDER)
