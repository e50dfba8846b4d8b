"""Makes the bundled list of nouns, from where words stand in plain text.

A noun often fills the gap in "the _ is". That is counted for common words, and a regression on
the word vectors carries it over to rare ones.
"""

import collections
import re

import numpy as np

from jaxsent.applied.inference.checkpoint import base_embeddings
from jaxsent.applied.text.informal import word_set
from jaxsent.files import PathLike
from jaxsent.recipe import everyday
from jaxsent.recipe.texts import UNLABELLED

_DETERMINERS = word_set("the a an my our your their its his")
_AFTER = word_set("is was are were has had . ! ? of in at for with on that which i to would will")
_PLURAL_VERBS = word_set("are were")
_COMMON, _PRIOR, _LEAST_SHARE = 25, 8, 0.035


def find_nouns(data_dir: PathLike | None) -> list[str]:
    """Return the words that are likely to be nouns, in alphabetical order."""
    texts = [text for name in UNLABELLED for text in everyday.lines(data_dir, name)]
    for domain in everyday.SCALES:
        texts += [text for text, _ in everyday.rows(data_dir, domain, "train")]
    words = re.findall(r"[a-z]+(?:[-'][a-z]+)*|[.!?,]", " . ".join(texts).lower())
    seen = collections.Counter(words)
    framed = collections.Counter(
        word
        for before, word, after in zip(words, words[1:], words[2:], strict=False)
        if (before in _DETERMINERS and after in _AFTER)
        or (word.endswith("s") and after in _PLURAL_VERBS)
    )
    pretrained = base_embeddings()
    known = {word for word in pretrained.words if word.isalpha() and word.isascii()}
    candidates = sorted(w for w in known | {w for w, n in seen.items() if n > 4} if len(w) > 1)
    counts, hits = (np.array([found[word] for word in candidates]) for found in (seen, framed))
    vectors = np.column_stack([pretrained.lookup(candidates), np.ones(len(candidates))])
    common = counts >= _COMMON
    is_noun = hits[common] / counts[common] > _LEAST_SHARE
    guess = (vectors @ np.linalg.lstsq(vectors[common], is_noun.astype(float))[0]).clip(0, 1)
    shares = (hits + _PRIOR * guess**2 / 10) / (counts + _PRIOR)
    # A mass noun such as "cheese" seldom follows "the", but its vector is that of a noun.
    likely = (shares > _LEAST_SHARE) | ((guess > 0.5) & (shares > _LEAST_SHARE / 5))
    found = {candidates[i] for i in np.flatnonzero(likely)}
    found |= {w for w, g in zip(candidates, guess, strict=True) if g > 0.5 and w + "s" in found}
    found |= {w for w in candidates if framed[w] and w.removesuffix("s") in found}
    return sorted(word for word in found - _AFTER if "'" not in word)
