"""Opens py3langid's model of languages.

The library unpacks it in every process, which takes half a second and 100 MB. So it is kept
unpacked in the cache folder, and only the pages that a text needs are read.
"""

import contextlib
import functools
import importlib.metadata
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxsent import files
from jaxsent.errors import JaxsentError

_ARRAYS = ("weights", "priors", "classes", "moves", "rows", "outputs")


@functools.cache
def identifier() -> Any:
    """Return a `LanguageIdentifier` whose `rank` gives probabilities."""
    from py3langid.langid import LanguageIdentifier

    weights, priors, classes, moves, rows, outputs = _arrays()
    return LanguageIdentifier(
        weights, priors, classes.tolist(), moves.data, outputs.data, True, tk_row=rows.tolist()
    )


def _arrays() -> Sequence[np.ndarray]:
    from py3langid.langid import MODEL_DIR, MODEL_FILE
    from py3langid.modelio import load_model

    folder = files.cache_folder() / f"py3langid-{importlib.metadata.version('py3langid')}"
    paths = [folder / f"{name}.npy" for name in _ARRAYS]
    with contextlib.suppress(OSError, ValueError, EOFError):
        return [np.asarray(np.load(path, mmap_mode="r")) for path in paths]
    with files.in_temporary_folder():
        arrays = list(map(np.asarray, load_model(MODEL_DIR / MODEL_FILE)))
    with contextlib.suppress(OSError, JaxsentError):  # The user may have nowhere to keep it.
        folder.mkdir(parents=True, exist_ok=True)
        for path, array in zip(paths, arrays, strict=True):
            with files.replacing(path) as file:
                np.save(file, array)
    return arrays
