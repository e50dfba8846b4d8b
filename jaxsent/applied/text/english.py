"""Says which words are English, and which word a plain typo stands for."""

import functools
from pathlib import Path

import numpy as np

from jaxsent import files

# Every release holds these embeddings, so their words never change.
BASE_EMBEDDINGS_FILE = Path(__file__).parents[2] / "bundled/parser/vectors-c5a638570588bdae.npz"
_TYPO_LENGTHS = range(8, 25)  # A shorter word is too often a name, a dish or slang.


@functools.cache
def common_words() -> frozenset[str]:
    """Return the 30,000 words and names, in lower case, that have a base embedding."""
    with np.load(BASE_EMBEDDINGS_FILE) as stored:
        return frozenset(files.from_bytes(stored["words"]))


def is_ordinary(word: str) -> bool:
    """Say whether a word in lower case is in the dictionary, and not only as a name."""
    import simplemma  # Only those who need it pay for the import.

    return simplemma.is_known(word, lang="en") and simplemma.lemmatize(word, lang="en").islower()


def corrected(word: str) -> str:
    """Return the common word of which a long one is a plain typo, or else the word itself.

    A plain typo is in no dictionary. It swaps two neighbouring letters, doubles a letter, or has
    one where there should be two. Other edits lead too often from one real word to another.

    >>> [corrected(word) for word in ("terrbile", "excelent", "helpfull", "seatless", "soiled")]
    ['terrible', 'excellent', 'helpful', 'seatless', 'soiled']
    """
    if len(word) not in _TYPO_LENGTHS or not word.islower() or word in common_words():
        return word
    near = set()
    for head, letter, tail in ((word[:i], word[i], word[i + 1 :]) for i in range(1, len(word))):
        swapped = head + tail[:1] + letter + tail[1:]
        near |= {head + 2 * letter + tail, head + tail if tail[:1] == letter else swapped}
    found = near & common_words()
    is_plain = len(found) == 1 and not is_ordinary(word) and is_ordinary(*found)
    return found.pop() if is_plain else word
