"""Text to sentences and tokens, and tokens to the forms that vocabularies hold.

sentencex finds the sentences and syntok the tokens. Both work by rules, and need no data.
"""

import bisect
import functools
import itertools
import numbers
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator, Sequence, Sized
from typing import Any

import sentencex
from syntok.tokenizer import Token, Tokenizer

from jaxsent.errors import JaxsentError
from jaxsent.text import typed
from jaxsent.text.examples import MAX_WORDS, Example

Span = tuple[int, int]

MAX_CHARACTERS = 1_000_000
MAX_SENTENCE_WORDS = 64  # The treebank's longest has 56.
_WINDOW = 10_000  # Characters. Both libraries are given no more at once.
_LONGEST_REMEMBERED = 40

_TOKENIZER = Tokenizer(replace_not_contraction=False)
_CLITIC = re.compile(r"n['’]t|['’](?:s|re|ve|ll|d|m)", re.IGNORECASE)
_SHOUTED_NOT = re.compile(r"N(['’])T\b")
_MARKS = re.compile(r"(--+|\.\.+|[—–…!?\"“”])")
_ABBREVIATION = re.compile(r"(?:mrs?|ms|dr|jr|st|vs|etc|(?:\w\.)+\w)\.", re.IGNORECASE)
_PLAIN = re.compile(r"([A-Za-z]+)([,!?]?)")
_ONE_SENTENCE = re.compile(r"[A-Za-z0-9 ,'-]*[.!?]?")  # Nothing in it could end one early.
_NOT_TEXT = re.compile(r"[\x1c-\x1f\ud800-\udfff]")
_PAUSES = frozenset([";", ":", ",", ".", "!", "?", "--", "—", "...", "…"])
_SPELLINGS = {
    **{"-lrb-": "(", "-rrb-": ")", "—": "--", "–": "--", "…": "...", "`": "'", "‘": "'"},
    **dict.fromkeys(["``", "''", "“", "”"], '"'),
}


def token_spans(text: str, respell: bool = False) -> list[Span]:
    """The character offsets of the tokens of `text`, split as the treebank splits them.

    `respell` corrects the splits of emoticons, hashtags, entities and odd apostrophes. Models
    that were trained without it keep the splits that they know.

    >>> text = "It isn't well-made."
    >>> [text[start:end] for start, end in token_spans(text)]
    ['It', 'is', "n't", 'well-made', '.']
    """
    spans: list[Span] = []
    start = 0
    for chunk in text.split(" "):
        # Most are plain words, which need no tokeniser.
        if chunk.isalpha() and chunk.isascii() and not (respell and chunk[-2:].lower() == "nt"):
            spans.append((start, start + len(chunk)))
        elif chunk:
            spans += [(start + a, start + b) for a, b in _chunk_spans(chunk, respell)]
        start += len(chunk) + 1
    return spans


def _chunk_spans(chunk: str, respell: bool) -> list[Span]:
    split = _split_typed if respell else _split
    if len(chunk) <= _LONGEST_REMEMBERED:
        return _remembered(split, chunk)
    firsts = range(0, len(chunk), _WINDOW)  # syntok is quadratic in a run of punctuation.
    return [(at + a, at + b) for at in firsts for a, b in split(chunk[at : at + _WINDOW])]


@functools.lru_cache(maxsize=2**16)
def _remembered(split: Callable[[str], list[Span]], chunk: str) -> list[Span]:
    return split(chunk)


def _split_typed(chunk: str) -> list[Span]:
    """Splits the chunk as it was meant, and gives offsets into it as it was typed."""
    places: list[int] = []
    text, done = "", 0
    for entity in typed.ENTITY.finditer(chunk):
        if len(character := typed.unescaped(entity[0])) == 1:
            text += chunk[done : entity.start()] + character
            places += range(done, entity.start() + 1)
            done = entity.end()
    text = typed.ODD_APOSTROPHE.sub("'", text + chunk[done:])
    places += range(done, len(chunk) + 1)

    spans: list[Span] = []

    def split_ordinary(start: int, end: int) -> None:
        for a, b in _split(text[start:end]):
            a, b = start + a, start + b
            if a and typed.HASHTAG.fullmatch(text, a - 1, b):
                spans.extend(part.span() for part in typed.HASHTAG_PART.finditer(text, a, b))
            elif typed.BARE_NOT.fullmatch(text, a, b):
                spans.extend([(a, b - 2), (b - 2, b)])
            else:
                spans.append((a, b))

    for run in re.finditer(r"\S+", text):
        done = run.start()
        for whole in typed.WHOLE.finditer(run[0]):
            split_ordinary(done, start := run.start() + whole.start())
            spans.append((start, done := run.start() + whole.end()))
        split_ordinary(done, run.end())
    return [(places[a], places[b]) for a, b in spans]


def _split(text: str) -> list[Span]:
    if plain := _PLAIN.fullmatch(text):
        return [plain.span(1), plain.span(2)] if plain[2] else [plain.span(1)]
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


def tokenise(text: str, respell: bool = False) -> tuple[str, ...]:
    """The tokens of `text`."""
    return tuple(text[start:end] for start, end in token_spans(text, respell))


def check_size(text: str, where: str) -> None:
    """Refuses an input that is past the limits, before any work is spent on it."""
    if len(text) > MAX_CHARACTERS:
        raise JaxsentError(f"{where}: an input may have at most {MAX_CHARACTERS:,} characters")


def split_text(text: str, where: str, respell: bool = False) -> tuple[list[Span], Example]:
    """Each token's offsets, and the tokens in sentences. An overlong one is split at a pause.

    >>> offsets, example = split_text("Not bad. Too long", "example")
    >>> offsets[-1], example.words, example.sentence_spans()
    ((13, 17), ('Not', 'bad', '.', 'Too', 'long'), [(0, 3), (3, 5)])
    """
    check_size(text, where)
    long = len(text) > MAX_WORDS and len(text.split(None, MAX_WORDS)) > MAX_WORDS
    if long or len(spans := token_spans(text, respell)) > MAX_WORDS:
        raise JaxsentError(f"{where}: an input may have at most {MAX_WORDS:,} words")
    words = tuple(map(sys.intern, [text[start:end] for start, end in spans]))
    if len(spans) <= MAX_SENTENCE_WORDS and _ONE_SENTENCE.fullmatch(text):
        return spans, Example(words)
    cuts = sorted({0, len(spans), *(bisect.bisect(spans, (end,)) for end in _sentence_ends(text))})
    sizes = [len(part) for a, b in itertools.pairwise(cuts) for part in _parts(text, spans[a:b])]
    return spans, Example(words, breaks=tuple(itertools.accumulate(sizes[:-1])))


def words_within(span: Any, text: str, offsets: Sequence[Span], where: str) -> Span:
    """The range of the words that overlap the characters from `start` to `end` of `text`."""
    is_pair = isinstance(span, Sized) and len(span) == 2
    if not is_pair or not all(isinstance(x, numbers.Integral) for x in span):
        raise JaxsentError(f"{where}: a term is two whole numbers, start and end, not {span!r}")
    start, end = span
    first = bisect.bisect(offsets, start, key=lambda word: word[1])
    last = bisect.bisect_left(offsets, (end,))
    if not 0 <= start < end <= len(text) or first >= last:
        raise JaxsentError(
            f"{where}: {start} to {end} holds no word of a text of {len(text):,} characters"
        )
    return first, last


def _sentence_ends(text: str) -> Iterator[int]:
    """sentencex is quadratic, so it gets a window at a time, from the last sentence that it saw."""
    text, start = _cleaned(text), 0
    while True:
        found = sentencex.get_sentence_boundaries("en", text[start : start + _WINDOW])
        ends = [start + boundary["end_index"] for boundary in found]
        if start + _WINDOW >= len(text):
            yield from ends
            return
        yield from ends[:-1]
        start = max([start + _WINDOW // 2, *ends[:-1]])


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
def normalise(word: str, lemmatise: bool = False, respell: bool = False) -> str:
    """Lower case, with the treebank's spellings and typed ones made the same."""
    if respell and word.lower() not in _SPELLINGS:
        word = typed.respelt(word)
    word = unicodedata.normalize("NFC", word).lower()
    word = _SPELLINGS.get(word, word).replace("’", "'").replace("\\/", "/").replace("\\*", "*")
    if lemmatise and word.isalpha():
        import simplemma  # Only models that need it pay for the import.

        return simplemma.lemmatize(word, lang="en").lower()
    return word
