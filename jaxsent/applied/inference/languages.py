"""Tells which texts are in a language that a model did not learn.

py3langid names the language. It is often wrong about a few words of slang, so it
is asked only about a text whose words are unfamiliar. The limits were chosen on the dev rows of
`apps_french` and of the English domains.
"""

import collections
import functools
from collections.abc import Collection, Sequence

import regex

from jaxsent.applied.inference.checkpoint import base_embeddings
from jaxsent.applied.text import informal, langid
from jaxsent.applied.text.memo import Memo
from jaxsent.applied.text.vocabulary import RESPELT, Vocabulary
from jaxsent.errors import JaxsentError

ENGLISH = ("en",)

# These are common in English and no word of its neighbours, as "was", "is" and "but" are.
_ONLY_ENGLISH = informal.word_set("the and this that with you not my very are have it they were")
_OTHER, _UNFAMILIAR, _NAME, _FAMILIAR, _GRAMMAR = range(5)  # A name is unfamiliar too.
_MOST_UNFAMILIAR = 0.15  # The share of a text's words.
_UNLIKELY, _LIKELY = 0.1, 0.3  # The probabilities of the model's languages, and of another one.
_WORDS_READ, _WORDS_IN_A_BLOCK = 200, 30
_TEXTS_SAMPLED, _LEAST_SHARE = 2000, 0.02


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
        words = [w for w in self._vocabulary.entries if w.isalpha() and w not in base_embeddings()]
        blocks = [words[i : i + _WORDS_IN_A_BLOCK] for i in range(0, len(words), _WORDS_IN_A_BLOCK)]
        return {*ENGLISH, *languages_in(blocks)}

    def foreign(self, words: Sequence[str]) -> str | None:
        """Return the language of a text, if it plainly is none of the model's."""
        kinds = list(map(self._kinds.__getitem__, words[:_WORDS_READ]))
        names, count = kinds[1:].count(_NAME), len(kinds) - kinds.count(_OTHER)
        unfamiliar = kinds.count(_UNFAMILIAR) + kinds.count(_NAME)
        if unfamiliar - names <= _MOST_UNFAMILIAR * count or not self.languages:
            return None
        if "en" in self.languages and 8 * kinds.count(_GRAMMAR) >= unfamiliar:
            return None
        said = [(w.lower(), kind) for w, kind in zip(words, kinds, strict=False) if kind != _OTHER]
        if count <= 2 and all(kind >= _FAMILIAR or _is_misspelt(word) for word, kind in said):
            return None
        if count == 1 and said[0][0].isascii():  # It is as likely to be a name or a dish.
            return None
        ranked = langid.identifier().rank(text := " ".join(word for word, _ in said))
        language, probability = ranked[0]
        # A word in another script may be of many languages, but it is not English.
        is_sure = probability > _LIKELY or not regex.search(r"\p{Latin}", text)
        if not is_sure or sum(p for x, p in ranked if x in self.languages) >= _UNLIKELY:
            return None
        own = [w for w, kind in said if kind >= _FAMILIAR and len(w) > 3]
        # In "terrible gnocchi al pesto", the opinion is English. French shares too many such words.
        if count <= 4 and said[0][0] in own and language != "fr":
            return None
        return None if 4 * len(own) >= count and _are_english(own, language) else language


def languages_in(texts: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """Return the languages that a fair share of some tokenised texts are in."""
    check, sample = LanguageCheck(RESPELT, ENGLISH), texts[:: 1 + len(texts) // _TEXTS_SAMPLED]
    counts = collections.Counter(check.foreign(words) or "en" for words in sample)
    return tuple(sorted(name for name, n in counts.items() if n >= _LEAST_SHARE * len(sample)))


def languages_named(flag: str) -> tuple[str, ...]:
    """Return the codes in a list such as "en,fr". For "any" there are none."""
    codes = () if flag == "any" else tuple(code.strip().lower() for code in flag.split(","))
    if unknown := [code for code in codes if code not in langid.identifier().labels]:
        raise JaxsentError(f"--languages takes any, or ISO codes as in en,fr; not {unknown[0]!r}")
    return codes


def _kind(vocabulary: Vocabulary, word: str) -> int:
    form = RESPELT.form(word)
    if not any(map(str.isalpha, form)) or form in ("link", "@user"):
        return _OTHER
    if form in _ONLY_ENGLISH:
        return _GRAMMAR
    is_familiar = form in base_embeddings() or vocabulary.form(word) in vocabulary
    return _FAMILIAR if is_familiar else _NAME if word.isascii() and word.istitle() else _UNFAMILIAR


def _is_misspelt(word: str) -> bool:
    """Say whether a word is an English one that was stretched, inflected or run into another."""
    english = base_embeddings()
    return any(part in english for part in english.explained(RESPELT.form(word), RESPELT))


def _are_english(familiar: Sequence[str], language: str) -> bool:
    """Say whether the familiar words of a text that looks like `language` are English."""
    probabilities = dict(langid.identifier().rank(" ".join(familiar)))
    return probabilities["en"] > 3 * probabilities[language]
