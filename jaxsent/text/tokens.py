"""Text to sentences and tokens, and tokens to the forms that vocabularies hold.

sentencex finds the sentences and syntok the tokens. Both work by rules, and need no data.
"""

import functools
import itertools
import re
import sys
import unicodedata
from collections.abc import Iterator

import sentencex
from syntok.tokenizer import Token, Tokenizer

from jaxsent.errors import JaxsentError
from jaxsent.text.examples import MAX_WORDS, Example

Span = tuple[int, int]

MAX_CHARACTERS = 1_000_000
MAX_SENTENCE_WORDS = 64  # The treebank's longest has 56.

_TOKENIZER = Tokenizer(replace_not_contraction=False)
_CLITIC = re.compile(r"n['’]t|['’](?:s|re|ve|ll|d|m)", re.IGNORECASE)
_SHOUTED_NOT = re.compile(r"N(['’])T\b")
_MARKS = re.compile(r"(--+|\.\.+|[—–…!?\"“”])")
_ABBREVIATION = re.compile(r"(?:mrs?|ms|dr|jr|st|vs|etc|(?:\w\.)+\w)\.", re.IGNORECASE)
_NOT_TEXT = re.compile(r"[\x1c-\x1f\ud800-\udfff]")
_PAUSES = frozenset([";", ":", ",", ".", "!", "?", "--", "—", "...", "…"])
_SPELLINGS = {
    **{"-lrb-": "(", "-rrb-": ")", "—": "--", "–": "--", "…": "...", "`": "'", "‘": "'"},
    **dict.fromkeys(["``", "''", "“", "”"], '"'),
}


def token_spans(text: str) -> list[Span]:
    """The character offsets of the tokens of `text`, split as the treebank splits them.

    >>> text = "It isn't well-made."
    >>> [text[start:end] for start, end in token_spans(text)]
    ['It', 'is', "n't", 'well-made', '.']
    """
    spans: list[Span] = []
    start = 0
    for chunk in text.split(" "):
        if chunk.isascii() and chunk.isalpha():  # Most are plain words, which need no tokeniser.
            spans.append((start, start + len(chunk)))
        elif chunk:
            spans += [(start + a, start + b) for a, b in _split(chunk)]
        start += len(chunk) + 1
    return spans


def _split(text: str) -> list[Span]:
    spans: list[Span] = []
    for token in _TOKENIZER.tokenize(_SHOUTED_NOT.sub(r"n\1t", _cleaned(text))):
        value, start = token.value, token.offset
        if not value:
            continue
        if spans and _continues(text, spans[-1], token):
            spans[-1] = spans[-1][0], start + len(value)
        elif value.isalnum() or "://" in value:
            spans.append((start, start + len(value)))
        else:  # good--but is three tokens.
            for piece in filter(None, _MARKS.split(value)):
                spans.append((start, start := start + len(piece)))
    return spans


def _continues(text: str, previous: Span, token: Token) -> bool:
    """Whether syntok has split what the treebank keeps whole: well-made, McDonald, O'Neil, Mr."""
    (start, end), value = previous, token.value
    if token.spacing:  # It gives a hyphen or an underscore inside a word as spacing.
        return not token.spacing.replace("\u200b", " ").isspace()
    if value[0].isalnum() or (value[0] in "'’" and value[1:].isalpha()):
        return text[end - 1].isalnum() and not _CLITIC.fullmatch(value)
    if value == ".":
        return end - start < 12 and bool(_ABBREVIATION.fullmatch(text, start, end + 1))
    is_modifier = unicodedata.category(value[0]) == "Mn" or "🏻" <= value[0] <= "🏿"
    return is_modifier or value == text[end - 1] == "-"


def tokenise(text: str) -> tuple[str, ...]:
    """The tokens of `text`."""
    return tuple(text[start:end] for start, end in token_spans(text))


def check_size(text: str, where: str) -> None:
    """Refuses an input that is past the limits, before any work is spent on it."""
    if len(text) > MAX_CHARACTERS:
        raise JaxsentError(f"{where}: an input may have at most {MAX_CHARACTERS:,} characters")


def split_text(text: str, where: str) -> tuple[list[Span], Example]:
    """Each token's offsets, and the tokens in sentences. An overlong one is split at a pause.

    >>> offsets, example = split_text("Not bad. Too long", "example")
    >>> offsets[-1], example.words, example.sentence_spans()
    ((13, 17), ('Not', 'bad', '.', 'Too', 'long'), [(0, 3), (3, 5)])
    """
    check_size(text, where)
    if len(text.split(None, MAX_WORDS)) > MAX_WORDS or len(spans := token_spans(text)) > MAX_WORDS:
        raise JaxsentError(f"{where}: an input may have at most {MAX_WORDS:,} words")
    found = sentencex.get_sentence_boundaries("en", _cleaned(text))
    ends = iter([*(boundary["end_index"] for boundary in found), len(text)])
    groups: list[list[Span]] = []
    end = 0
    for span in spans:
        if span[0] >= end:
            end = next(e for e in ends if e > span[0])
            groups.append([])
        groups[-1].append(span)
    sizes = [len(part) for group in groups for part in _parts(text, group)]
    words = tuple(sys.intern(text[start:end]) for start, end in spans)
    return spans, Example(words, breaks=tuple(itertools.accumulate(sizes[:-1])))


def _parts(text: str, spans: list[Span]) -> Iterator[list[Span]]:
    first = 0
    while (left := len(spans) - first) > MAX_SENTENCE_WORDS:
        most = first + min(MAX_SENTENCE_WORDS, left - 8)
        cuts = range(most, first + MAX_SENTENCE_WORDS // 4, -1)
        cut = next((c for c in cuts if text[slice(*spans[c - 1])] in _PAUSES), most)
        yield spans[first:cut]
        first = cut
    yield spans[first:]


def _cleaned(text: str) -> str:
    """Of the same length, without the separators and lone surrogates that the libraries trip on."""
    return _NOT_TEXT.sub(lambda match: " " if match[0].isspace() else "\ufffd", text)


def as_typed(words: tuple[str, ...]) -> str:
    """The treebank's tokens as a person would type them.

    >>> as_typed(("It", "is", "n't", "``", "fun", "''", "-LRB-", "yet", "-RRB-", "."))
    'It isn\\'t "fun" (yet).'
    """
    spelt = {"-LRB-": "(", "-RRB-": ")", "``": '"', "''": '"', "`": "'"}
    text = ""
    for before, word in itertools.pairwise(("``", *words)):
        joined = before in ("``", "`", "-LRB-", "$") or (
            word in ("''", "'", "-RRB-", "...")
            or not word.strip(".,;:!?%")
            or _CLITIC.fullmatch(word)
        )
        text += ("" if joined else " ") + spelt.get(word, word)
    return text.replace("\\/", "/").replace("\\*", "*").replace("\xa0", " ")


@functools.lru_cache(maxsize=2**17)
def normalise(word: str, lemmatise: bool) -> str:
    """Lower case, with the treebank's spellings and typed ones made the same."""
    word = unicodedata.normalize("NFC", word).lower()
    word = _SPELLINGS.get(word, word).replace("’", "'").replace("\\/", "/").replace("\\*", "*")
    if lemmatise and word.isalpha():
        import simplemma  # Only models that need it pay for the import.

        return simplemma.lemmatize(word, lang="en").lower()
    return word
