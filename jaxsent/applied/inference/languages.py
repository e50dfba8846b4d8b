"""Tells which texts are in a language that a model did not learn.

py3langid names the language. It is often wrong about a few words of slang, names or dishes, so it
is asked only about a text whose words are unfamiliar, and any doubt means that the text is scored.
The limits were chosen on the training and dev rows of `apps_french` and of the English corpora.
"""

import collections
import contextlib
import functools
import importlib.metadata
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import regex

from jaxsent import files
from jaxsent.applied.text import informal
from jaxsent.applied.text.informal import common_words, is_ordinary
from jaxsent.applied.text.memo import Memo
from jaxsent.applied.text.vocabulary import RESPELT, Vocabulary
from jaxsent.errors import JaxsentError

ENGLISH = ("en",)
_NO_LANGUAGE, _LATIN = "zxx", regex.compile(r"\p{Latin}")

# These are common in English and no word of its neighbours, as "was", "is" and "but" are.
_ONLY_ENGLISH = informal.word_set(
    "the and this that with you not my very are have it they were too good great"
)
# py3langid takes English slang for rarer languages, such as Oromo and Latin, but seldom for these.
_WIDELY_WRITTEN = informal.word_set("fr es pt it de nl pl tr id vi")
_OTHER, _UNFAMILIAR, _NAME, _FAMILIAR, _GRAMMAR = range(5)  # A name is unfamiliar too.
_MOST_UNFAMILIAR = 0.15  # The share of a text's words.
_SHORT, _VERY_SHORT = 7, 4  # Words.
_UNLIKELY, _LIKELY, _SURE = 0.1, 0.3, 0.9  # Probabilities of a language.
_WORDS_READ, _WORDS_IN_A_BLOCK = 200, 30
_TEXTS_SAMPLED, _LEAST_SHARE = 2000, 0.02

_ARRAYS = ("weights", "priors", "classes", "moves", "rows", "outputs")


class LanguageCheck:
    """Judges texts for one model.

    Args:
      vocabulary: the model's.
      languages: as in `Model`.
    """

    def __init__(self, vocabulary: Vocabulary, languages: Collection[str] | None) -> None:
        self._vocabulary, self._stated = vocabulary, languages
        # A model of English has met a few foreign words, which it did not learn to read.
        learned = RESPELT if languages == ENGLISH else vocabulary
        self._kinds = Memo(functools.partial(_kind, learned))

    @functools.cached_property
    def languages(self) -> Collection[str]:
        """Those that were stated, or else English and those of the vocabulary's other words."""
        if self._stated is not None:
            return self._stated
        words = [w for w in self._vocabulary.entries if w.isalpha() and w not in common_words()]
        blocks = [words[i : i + _WORDS_IN_A_BLOCK] for i in range(0, len(words), _WORDS_IN_A_BLOCK)]
        return {*ENGLISH, *languages_in(blocks)}

    def foreign(self, words: Sequence[str]) -> str | None:
        """Return the language of a text, if it plainly is none of the model's."""
        words = words[:_WORDS_READ]
        # Most English passes the test of grammar below even if all its uncommon words are foreign.
        grammar = len(_ONLY_ENGLISH.intersection(words)) * ("en" in (self._stated or ENGLISH))
        if 8 * grammar >= len(words) - sum(map(common_words().__contains__, words)):
            return None
        kinds = list(map(self._kinds.__getitem__, words))
        names, count = kinds[1:].count(_NAME), len(kinds) - kinds.count(_OTHER)
        unfamiliar = kinds.count(_UNFAMILIAR) + kinds.count(_NAME)
        if unfamiliar - names <= _MOST_UNFAMILIAR * count or not self.languages:
            return None
        knows_english = "en" in self.languages
        if knows_english and 8 * kinds.count(_GRAMMAR) >= unfamiliar:
            return None
        said = [(w.lower(), kind) for w, kind in zip(words, kinds, strict=False) if kind != _OTHER]
        new = [w for w, kind in said if kind < _FAMILIAR and not (w.isascii() and is_ordinary(w))]
        if not new or (count == 1 and new[0].isascii()):  # It may be a name, a dish or a typo.
            return None
        # In "crème brûlée superb" and "terrible gnocchi al pesto", the opinion is English.
        edges = said[-1:] * (count <= _SHORT) + said[:1] * (count <= _VERY_SHORT)
        if knows_english and any(map(_may_be_an_opinion, edges)):
            return None
        ranked = identifier().rank(text := " ".join(word for word, _ in said))
        language, probability = ranked[0]
        # A word in another script may be of many languages, but it is not English.
        is_likely = language in _WIDELY_WRITTEN and 3 * unfamiliar >= count
        is_sure = probability > (_LIKELY if is_likely else _SURE) or not _LATIN.search(text)
        is_ours = sum(p for name, p in ranked if name in self.languages) >= _UNLIKELY
        return language if is_sure and not is_ours and language != _NO_LANGUAGE else None


def languages_in(texts: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """Return the languages that a fair share of some tokenised texts are in."""
    check, sample = LanguageCheck(RESPELT, ENGLISH), texts[:: 1 + len(texts) // _TEXTS_SAMPLED]
    counts = collections.Counter(check.foreign(words) or "en" for words in sample)
    return tuple(sorted(name for name, n in counts.items() if n >= _LEAST_SHARE * len(sample)))


def languages_named(flag: str) -> tuple[str, ...]:
    """Return the codes in a list such as "en,fr". For "any" there are none."""
    codes = () if flag == "any" else tuple(code.strip().lower() for code in flag.split(","))
    if unknown := [code for code in codes if code not in identifier().labels]:
        raise JaxsentError(f"--languages takes any, or ISO codes as in en,fr; not {unknown[0]!r}")
    return codes


def _kind(vocabulary: Vocabulary, word: str) -> int:
    form, english = RESPELT.form(word), common_words()
    is_code = form.isascii() and not form.replace("'", "").replace("-", "").isalpha()
    if is_code or form == "link" or not any(map(str.isalpha, form)):
        return _OTHER
    if form in _ONLY_ENGLISH:
        return _GRAMMAR
    if informal.unstretched(form, english) in english or vocabulary.form(word) in vocabulary:
        return _FAMILIAR
    return _NAME if word.isascii() and word[0].isupper() else _UNFAMILIAR


def _may_be_an_opinion(said: tuple[str, int]) -> bool:
    """Say whether a word is English and has no plural. Languages share nouns, as "service" is."""
    word, kind = said
    is_noun = word + "s" in common_words()
    return kind == _FAMILIAR and len(word) > 2 and not is_noun and is_ordinary(word)


@functools.cache
def identifier() -> Any:
    """Return a `LanguageIdentifier` whose `rank` gives probabilities.

    The library unpacks its model in every process, which takes half a second and 100 MB. So it is
    kept unpacked in the cache folder, and only the pages that a text needs are read.
    """
    from py3langid import langid, modelio

    folder = files.cache_folder() / f"py3langid-{importlib.metadata.version('py3langid')}"
    paths = [folder / f"{name}.npy" for name in _ARRAYS]
    try:
        arrays = [np.asarray(np.load(path, mmap_mode="r")) for path in paths]
    except (OSError, ValueError, EOFError):
        with files.in_temporary_folder():
            arrays = list(map(np.asarray, modelio.load_model(langid.MODEL_DIR / langid.MODEL_FILE)))
        with contextlib.suppress(OSError, JaxsentError):  # The user may have nowhere to keep it.
            folder.mkdir(parents=True, exist_ok=True)
            for path, array in zip(paths, arrays, strict=True):
                with files.replacing(path) as file:
                    np.save(file, array)
    weights, priors, classes, moves, rows, outputs = arrays
    return langid.LanguageIdentifier(
        weights, priors, classes.tolist(), moves.data, outputs.data, True, tk_row=rows.tolist()
    )
