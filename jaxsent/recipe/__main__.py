"""Rebuild one of the models that come with the package.

Each stage has a folder in the work directory, so the same command goes on after an interruption.
"""

import argparse
import logging
from pathlib import Path

from jaxsent.applied.inference.locations import BUNDLED_FOLDER, LARGE_FOLDER
from jaxsent.errors import log
from jaxsent.recipe import dictionary, fast, large
from jaxsent.settings import BUNDLED, LARGE

_TOPIC_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m jaxsent.recipe", description=__doc__)
    models = parser.add_subparsers(required=True)
    for name, folder, module in (LARGE, LARGE_FOLDER, large), (BUNDLED, BUNDLED_FOLDER, fast):
        own = models.add_parser(name)
        own.set_defaults(rebuild=module.rebuild)
        own.add_argument("workdir", nargs="?", type=Path, default=f"runs/{name}")
        own.add_argument("--data_dir", help="Where the corpora are; else $JAXSENT_DATA.")
        own.add_argument("--output", type=Path, default=folder, help="The model's folder.")
        if name == LARGE:
            own.add_argument("--encoder", default=argparse.SUPPRESS, help="Else the config's.")
        else:
            own.add_argument("--teacher", default=LARGE, help="The model that labels its text.")
            own.add_argument("--bfloat16", action="store_true", help="Label in mixed precision.")
            own.add_argument("--word_list", type=Path, nargs="+", default=dictionary.WORD_LISTS)
            own.add_argument("--encoder", default=_TOPIC_ENCODER, help="It teaches the topics.")
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    arguments = vars(parser.parse_args())
    arguments.pop("rebuild")(**arguments)
