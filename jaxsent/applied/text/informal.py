"""Reads words as people type them: emoticons, hashtags, stretched words, typos and placeholders."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Callable, Container, Iterator
from pathlib import Path

import numpy as np
import regex

from jaxsent import files
from jaxsent.applied.text import emoji
from jaxsent.applied.text.emoji import is_emoji
from jaxsent.applied.text.examples import Span

_FACES = {
    "🙂": r"[:=][-^o']?[)\]]+|\(+-?:|\^_*\^",
    "🙁": r">?[:=][-^o]?[(\[]+|\)+-?:",
    "😢": r"[:=]'-?\(+|;-?\(+|[t;]_[t;]",
    "😉": r";-?[)d]+",
    "😀": r"[:=]-?d+|x-?d+",
    "😛": r"[:=;]-?p+",
    "😕": r"[:=]-?[/\\s]",
    "😐": r"[:=]-?\||-_+-",
    "😮": r":-?o",
    "😘": r":-?\*",
    "💔": r"</3+",
    "❤": r"<3+",
}
EMOTICON = re.compile("|".join(f"({shape})" for shape in _FACES.values()), re.IGNORECASE)
_ADDRESS = r"(?:https?://|www\.)\S*[\w/]"
HASHTAG = regex.compile(r"#\p{L}\w*")
_HASHTAG_PART = regex.compile(r"\p{Lu}+(?!\p{Ll})|\p{Lu}?[^\p{Lu}\d_]+|\d+|_+")
_APOSTROPHE = re.compile("[´`‘ʼ′‛＇\x92]")
ODD_APOSTROPHE = re.compile(rf"(?<=\w){_APOSTROPHE.pattern}(?=\w)")
BARE_NOT = re.compile(
    r"(?:is|are|was|were|do|does|did|has|have|had|could|would|should|must|need|ca|wo|ai)nt",
    re.IGNORECASE,
)
# In "<3 hours" there is a number, and no heart.
LESS_THAN = re.compile(
    r"<(?=3+ +(?:(?:sec(?:ond)?|min(?:ute)?|hour|hr|day|night|week|wk|month|year|yr|star|time|use"
    r"|mile|km|[cm]m|kg|lb|[gm]b|dollar|euro|pound|buck)s?|inches|feet|percent)\b)",
    re.IGNORECASE,
)
_IS_ADDRESS = re.compile(_ADDRESS)
# A word that is its own form, in lower case: it is not "nt" or "xD", and has no letter thrice over.
ORDINARY = re.compile(r"(?!nt$|xd+$|.*(.)\1\1)[a-z]+\Z")
_STRETCH = re.compile(r"([^\W\d])\1{2,}")
_LONGEST_PART, _SHORTEST_RUN, _LONGEST_RUN = 20, 8, 60
_SHORT_WORDS = ("the", "and", "not", "you", "for", "but", "too", "bad", "sad", "fun", "day", "app")

# Every release holds these embeddings, so their words never change.
BASE_EMBEDDINGS_FILE = Path(__file__).parents[2] / "bundled/parser/vectors-c5a638570588bdae.npz"
_TYPO_LENGTHS = range(8, 25)  # A shorter word is too often a name, a dish or slang.

_CONTENT = regex.compile(r"[\p{L}\p{N}\p{So}\p{Emoji_Presentation}]")
_MISSING = r"n ?[/.]? ?a|n/d|null|none|nil|nan|nat|undefined|\\n|#(?:n/a|(?:value|ref|name|null)!?)"
# These are a placeholder only between brackets, since "Empty" or "Deleted" may be what was said.
_NOTICE = (
    r"(?:(?:comment|message|post) )?(?:deleted|removed)(?: by [a-z ]{1,30})?|redacted|blank|empty"
    r"|missing|not set|no (?:text|comment|content|data|value)|(?:media|image|video|audio) omitted"
)
_PLACEHOLDER = re.compile(
    rf"[\s(\[<\"'-]*(?:{_MISSING})[\s)\]>\"'.?-]*|\s*[(\[<] ?(?:{_NOTICE}) ?[)\]>]\s*"
    r"|\s*(?:this message was deleted|you deleted this message)\.?\s*",
    re.IGNORECASE,
)
_LONGEST_PLACEHOLDER = 200  # Characters.


@functools.cache
def whole_tokens(with_emoji: bool) -> regex.Pattern[str]:
    """Return a pattern for what is one token wherever it stands.

    An emoticon may follow a word, but not run into one.
    """
    any_emoji = emoji.whole() if with_emoji else "(?!)"
    return regex.compile(
        rf"{_ADDRESS}|(?<![\w.])@\w+|{any_emoji}"
        rf"|(?:^|(?<=[\p{{L}}.,!?])(?=[:;=<]))(?i:{EMOTICON.pattern})(?=[.,!?]*$|{any_emoji})"
    )


def respelt(word: str, emoji_names: str) -> str:
    """Return one form for the many ways to type a token. An emoticon becomes its emoji."""
    if face := EMOTICON.fullmatch(word):
        return list(_FACES)[(face.lastindex or 1) - 1]
    if is_emoji(word):
        return emoji.form_of(word, emoji_names)
    if _IS_ADDRESS.match(word):
        return "link"
    if word.startswith("@") and len(word) > 1:
        return "@user"
    word = unicodedata.normalize("NFKC", _APOSTROPHE.sub("'", word)).lower()
    return "n't" if word == "nt" else _STRETCH.sub(r"\1\1\1", word)


def is_word(form: str) -> bool:
    """Say whether a token is a word or an emoji, and not punctuation or a number."""
    return form.isalpha() or any(map(str.isalpha, form)) or is_emoji(form)


def unstretched(form: str, known: Container[str]) -> str:
    """Return the known word that "goood" or "sooo" stretches, or else the form itself.

    One letter many times over, as in "QQQ", is a name.
    """
    if len(plain := _STRETCH.split(form)) == 1 or len(set(form)) == 1:
        return form
    for lengths in itertools.islice(itertools.product((2, 1), repeat=len(plain) // 2), 16):
        runs = [letter * n for letter, n in zip(plain[1::2], lengths, strict=True)]
        word = "".join(a + b for a, b in zip(plain[::2], [*runs, ""], strict=True))
        if word in known and (len(word) > 3 or max(lengths) == 1):
            return word
    return form


def corrected(form: str) -> str:
    """Return the common word that a form stretches by one letter or is a typo of, or the form."""
    shorter = _STRETCH.sub(r"\1\1", form, count=1)
    return shorter if shorter in common_words() and len(set(form)) > 1 else without_typo(form)


def gloss(form: str, known: Container[str], emoji_names: str = emoji.CLDR) -> list[str]:
    """Return words that explain an unknown form: an emoji's name, or the word that it stretches."""
    return emoji.name_of(form, emoji_names) if is_emoji(form) else [unstretched(form, known)]


def run_together(form: str, is_known: Callable[[str], bool]) -> list[str]:
    """Return the fewest known words that spell a form, or else the form itself."""
    if not _SHORTEST_RUN <= len(form) <= _LONGEST_RUN:
        return [form]
    fewest: dict[int, list[str]] = {0: []}  # The fewest known words that spell each prefix.
    for start in range(len(form) - 2):
        if (before := fewest.get(start)) is None:
            continue
        for end in range(start + 3, min(len(form), start + _LONGEST_PART) + 1):
            part = form[start:end]
            if (end not in fewest or len(before) + 1 < len(fewest[end])) and is_known(part):
                fewest[end] = [*before, part]
    parts = fewest.get(len(form), [])
    return parts if parts and len(form) >= 4 * len(parts) else [form]


def hashtag_parts(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield the offsets of the words of a hashtag, which stands without its # at `start`.

    Letters of one case are split only if they give the same common words from either end. So
    #thingswritershear stays whole, since it could end in "shear".
    """
    parts = _HASHTAG_PART.findall(text, start, end)
    if len(parts) == 1 and (tag := parts[0]).isascii() and not tag.istitle():
        words = run_together(tag.lower(), _may_be_a_part)
        backwards = run_together(tag.lower()[::-1], lambda part: _may_be_a_part(part[::-1]))
        is_plain = len(words) > 1 and "+".join(words) == "+".join(backwards)[::-1]
        parts = words if is_plain and not is_ordinary(tag.lower()) else parts
    return itertools.pairwise(itertools.accumulate(map(len, parts), initial=start))


def _may_be_a_part(word: str) -> bool:
    """Say whether a word is common. Most of three letters also occur by chance inside others."""
    return word in (_SHORT_WORDS if len(word) == 3 else common_words())


def word_set(words: str) -> frozenset[str]:
    """Return the set of the words in a string."""
    return frozenset(words.split())


@functools.cache
def common_words() -> frozenset[str]:
    """Return the 30,000 words and names, in lower case, that have a base embedding."""
    with np.load(BASE_EMBEDDINGS_FILE) as stored:
        return frozenset(files.from_bytes(stored["words"]))


def is_ordinary(word: str) -> bool:
    """Say whether a word in lower case is in the dictionary, and not only as a name."""
    import simplemma  # Only those who need it pay for the import.

    return simplemma.is_known(word, lang="en") and simplemma.lemmatize(word, lang="en").islower()


def without_typo(word: str) -> str:
    """Return the common word of which a long one is a plain typo, or else the word itself.

    A plain typo is in no dictionary. It swaps two neighbouring letters, doubles a letter, or has
    one where there should be two. Other edits lead too often from one real word to another.

    >>> [without_typo(word) for word in ("terrbile", "excelent", "helpfull", "seatless", "soiled")]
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


def is_blank(text: str) -> bool:
    """Say whether a text without markup has no word, number or emoji, or is only a placeholder.

    >>> [is_blank(text) for text in ("...", "N/A", "[deleted]", "Deleted!", ":(", "2/5")]
    [True, True, True, False, False, False]
    """
    if not _CONTENT.search(text):
        words = text[:_LONGEST_PLACEHOLDER].split()
        return not any(EMOTICON.fullmatch(word.rstrip(".,!?")) for word in words)
    return len(text) <= _LONGEST_PLACEHOLDER and bool(_PLACEHOLDER.fullmatch(text))
