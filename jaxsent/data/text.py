"""Text to tokens, and tokens to the forms that vocabularies hold."""

import functools
import re
import unicodedata

_TOKEN = re.compile(
    r"""
      \w+?(?=n['’]t\b) | n['’]t\b | (?<=\w)['’](?:s|re|ve|ll|d|m)\b  # is|n't, it|'s
    | \d+(?:[.,:]\d+)+                                               # 3.5, 1,000
    | [\w\u0300-\u036f]+(?:-[\w\u0300-\u036f]+)*                     # well-made, café
    | \.{3} | -- | `` | '' | \S
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SPELLINGS = {"-lrb-": "(", "-rrb-": ")", "``": '"', "''": '"', "“": '"', "”": '"'}


def token_spans(text: str) -> list[tuple[int, int]]:
    """The character offsets of the tokens of `text`, split much as the treebank splits them.

    >>> text = "It isn't well-made."
    >>> [text[start:end] for start, end in token_spans(text)]
    ['It', 'is', "n't", 'well-made', '.']
    """
    return [token.span() for token in _TOKEN.finditer(text)]


def tokenise(text: str) -> tuple[str, ...]:
    """The tokens of `text`."""
    return tuple(_TOKEN.findall(text))


@functools.lru_cache(maxsize=2**17)
def normalise(word: str, lemmatise: bool) -> str:
    """Lower case, with the treebank's spellings and typed ones made the same."""
    word = unicodedata.normalize("NFC", word).lower()
    word = _SPELLINGS.get(word, word).replace("’", "'").replace("\\/", "/").replace("\\*", "*")
    if lemmatise and word.isalpha():
        import simplemma  # Only models that need it pay for the import.

        return simplemma.lemmatize(word, lang="en").lower()
    return word
