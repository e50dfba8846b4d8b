"""`python -m jaxsent.papers.bundle [WORKDIR]`."""

import logging
import sys
from pathlib import Path

from jaxsent.papers.bundle.recipe import rebuild

if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("jaxsent").setLevel(logging.INFO)
    rebuild(Path(*sys.argv[1:] or ["runs/bundle"]))
