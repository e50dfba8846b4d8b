"""The sentiment model and the parser that come with the package. They share one table of words."""

import functools
from pathlib import Path

from jaxsent.inference import checkpoint
from jaxsent.inference.trained import Trained
from jaxsent.text.vectors import Vectors

NAME = "bundled"  # Stands for it wherever a checkpoint or a source of vectors is named.
FOLDER = Path(__file__).parent.parent / "bundled"


def find(name: str) -> Path:
    """The folder of a checkpoint that may be the bundled one."""
    return FOLDER if name == NAME else Path(name).expanduser()


def read(name: str) -> Trained:
    """Any checkpoint, by its name or folder. The bundled ones are read only once."""
    own = {FOLDER.resolve(): sentiment, FOLDER.resolve() / "parser": parser}
    folder = find(name)
    return own[folder.resolve()]() if folder.resolve() in own else checkpoint.read(folder)


@functools.cache
def vectors() -> Vectors:
    return checkpoint.read_vectors(FOLDER)


@functools.cache
def sentiment() -> Trained:
    return checkpoint.read(FOLDER, vectors())


@functools.cache
def parser() -> Trained:
    return checkpoint.read(FOLDER / "parser", vectors())
