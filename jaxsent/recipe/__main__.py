"""Rebuild the model that comes with the package. It needs the `encoders` extra.

Each stage has a folder in the work directory, so the same command goes on after an interruption.
"""

import argparse
import logging
from pathlib import Path

from jaxsent.errors import log
from jaxsent.inference.locations import BUNDLED, BUNDLED_FOLDER
from jaxsent.recipe.stages import rebuild

_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m jaxsent.recipe", description=__doc__)
    parser.add_argument("workdir", nargs="?", type=Path, default="runs/bundle")
    parser.add_argument("--data_dir", help="Where the corpora are; else $JAXSENT_DATA.")
    parser.add_argument("--output", type=Path, default=BUNDLED_FOLDER, help="The model's folder.")
    parser.add_argument("--teacher_base", default="FacebookAI/roberta-base", help="An encoder.")
    parser.add_argument("--earlier", default=BUNDLED, help="A model that teaches too.")
    parser.add_argument("--encoder", default=_ENCODER, help="It teaches what clauses are about.")
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    rebuild(**vars(parser.parse_args()))
