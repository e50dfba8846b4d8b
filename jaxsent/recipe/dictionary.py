"""Gives the fast model the teacher's reading of a whole dictionary, as pretrained embeddings."""

import collections
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from jaxsent import files
from jaxsent.applied.inference.checkpoint import base_embeddings, vectors_file
from jaxsent.applied.text import informal
from jaxsent.applied.text.examples import Example, root_positions
from jaxsent.applied.text.vectors import Vectors
from jaxsent.errors import JaxsentError
from jaxsent.experiments.distil import ModelTeacher
from jaxsent.experiments.word_vectors import standardised
from jaxsent.recipe.teaching import Taught

# SCOWL's lists, where Debian's packages wamerican-huge and wbritish-huge put them.
WORD_LISTS = [Path(f"/usr/share/dict/{kind}-english-huge") for kind in ("american", "british")]
_COMPONENTS, _UNIT = 96, 0.4  # The embeddings are rounded to this share of their spread.
_LEAST_SCORE = 0.25  # Levels from neutral. A rare word that is nearer is as well left unknown.
_FEWEST_OCCURRENCES = 2


def listed_words(paths: Sequence[Path]) -> list[str]:
    """Return the words of some lists that are in lower case, which leaves out names."""
    if missing := [path for path in paths if not path.is_file()]:
        raise JaxsentError(f"{missing[0]} is missing; --word_list names other lists of words")
    found = {word for path in paths for word in files.read_text(path).split()}
    return sorted(filter(informal.ORDINARY.match, found))


def with_polarity(words: Taught) -> list[str]:
    """Return those of some lone words that the teacher does not find neutral."""
    scores = words.phrases[root_positions(words.trees)] @ np.arange(-2, 3)
    return list(itertools.compress(words.texts, abs(scores) >= _LEAST_SCORE))


def embeddings(
    teacher: ModelTeacher, texts: Iterable[Example], polar: Sequence[str], workdir: Path
) -> Path:
    """Write the principal components of the teacher's state on each word alone.

    The words are those of the base embeddings, the `polar` ones, and those that recur in some
    texts in lower case, such as slang. A plain typo is left out, since it is corrected.
    """
    counts = collections.Counter(word for text in texts for word in text.words)
    recurring = [w for w, n in counts.items() if n >= _FEWEST_OCCURRENCES]
    used = [w for w in filter(informal.ORDINARY.match, recurring) if informal.corrected(w) == w]
    words = sorted({*base_embeddings().words, *used, *polar})
    described = teacher.model.digest, words, _COMPONENTS, _UNIT
    path = workdir / f"dictionary-{files.checksum([repr(described).encode()])[:12]}.npz"
    if not path.exists():
        matrix = standardised(words, teacher.word_states(words), used, _COMPONENTS)
        rounded = np.round(matrix / _UNIT).clip(-127, 127).astype(np.int8)
        workdir.mkdir(parents=True, exist_ok=True)
        files.write(path, vectors_file(Vectors(tuple(words), rounded, _UNIT)))
    return path
