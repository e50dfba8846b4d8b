"""Splits text into sentences and tokens, and normalises tokens for a vocabulary.

sentencex finds the sentences and syntok the tokens. Both work by rules, and need no data.
"""

import bisect
import functools
import itertools
import operator
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import sentencex
from syntok.tokenizer import Token, Tokenizer

from jaxsent.applied.text import emoji, informal
from jaxsent.applied.text.examples import MAX_WORDS, Example, Span
from jaxsent.applied.text.markup import Plain, unescaped, without_markup
from jaxsent.applied.text.memo import Memo
from jaxsent.errors import JaxsentError

MAX_CHARACTERS = 1_000_000
MAX_SENTENCE_WORDS = 64  # The treebank's longest has 56.
_WINDOW = 10_000  # Characters. Both libraries are given no more at once.
_LONGEST_PLAIN = 40

_TOKENIZER = Tokenizer(replace_not_contraction=False)
_CLITIC = re.compile(r"n['’]t|['’](?:s|re|ve|ll|d|m)", re.IGNORECASE)
_SHOUTED_NOT = re.compile(r"N(['’])T\b")
_MARKS = re.compile(r"(--+|\.\.+|[—–…!?\"“”])")
_ABBREVIATION = re.compile(r"(?:mrs?|ms|dr|jr|st|vs|etc|(?:\w\.)+\w)\.", re.IGNORECASE)
# A word or a hashtag between common marks, which is split as syntok would split it, but sooner.
_PLAIN = re.compile(
    rf"""(["(“$]?)(\#(?=[A-Za-z]++(?![-/'’0-9])))?
    (?!(?i:x|{informal.BARE_NOT.pattern}\b|(?:mrs?|ms|dr|jr|st|vs|etc)\b))  # "xD" is a face.
    ([A-Za-z0-9]+?(?:[-/][A-Za-z]+)*)
    ((?<=[a-zI])(?:n['’]t|['’](?:s|re|ve|ll|d|m)))?
    (?:(\.\.\.|…)|([,!?)"”%]*\.?[,!?)"”]*[:;]?))""",
    re.VERBOSE,
)
_ONE_SENTENCE = re.compile(r"""[\w ,;:'"(@#$%&/-]*+[.!?]?""", re.ASCII)  # Nothing ends one early.
# Both libraries fail on control characters and surrogates, and sentencex on spaces outside ASCII.
_NOT_TEXT = re.compile(
    r"[\x1c-\x1f\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ud800-\udfff]"
)
_PAUSES = frozenset([";", ":", ",", ".", "!", "?", "--", "—", "...", "…"])
_SPELLINGS = {
    **{"-lrb-": "(", "-rrb-": ")", "—": "--", "–": "--", "…": "...", "`": "'", "‘": "'"},
    **dict.fromkeys(["``", "''", "“", "”"], '"'),
}


class Input(NamedTuple):
    """The characters of each word of a text, those words, the text, and it without its markup.

    For a tree, `text` is its words joined by spaces.
    """

    offsets: list[Span]
    example: Example
    text: str
    plain: Plain


def token_spans(text: str, respell: bool = False) -> list[Span]:
    """Return the character offsets of the tokens of `text`."""
    return _tokens(text, respell)[1]


def tokenise(text: str, respell: bool = False) -> tuple[str, ...]:
    """Return the tokens of `text`, split as in the treebank.

    An entity such as &amp; is split as its character would be. `respell` also keeps emoticons
    whole, and splits hashtags and words with odd apostrophes.

    >>> tokenise("It isn't well-made.")
    ('It', 'is', "n't", 'well-made', '.')
    """
    return _tokens(text, respell)[0]


def _tokens(text: str, respell: bool) -> tuple[tuple[str, ...], list[Span]]:
    decoded, split = unescaped(text), _REMEMBERED[respell].__getitem__
    words = tuple(itertools.chain.from_iterable(map(split, decoded.text.split())))
    spans, end, find = [], 0, decoded.text.find
    for word in words:  # Only space lies between tokens, so each is the next one of its spelling.
        start = find(word, end)
        end = start + len(word)
        spans.append((start, end))
    if decoded.offsets is None and "<3" not in text:
        return words, spans
    signs = {match.start() for match in informal.LESS_THAN.finditer(text) if respell}
    spans = decoded.to_original(spans)
    parts = ([(a, a + 1), (a + 1, b)] if a in signs else [(a, b)] for a, b in spans)
    spans = [(a, b) for a, b in itertools.chain.from_iterable(parts) if a < b]
    return tuple(text[start:end] for start, end in spans), spans


def _split_chunk(respell: bool, chunk: str) -> tuple[str, ...]:
    """Tokenise a stretch of text that has no space in it."""
    if chunk.isalpha() and chunk.isascii() and chunk[-2:].lower() != "nt":  # As in "dont".
        return (chunk,)
    if len(chunk) <= _LONGEST_PLAIN and (words := _split_common(chunk, respell)):
        return words
    split = _split_informal if respell else _split
    # syntok is quadratic in a run of punctuation.
    windows = (chunk[at : at + _WINDOW] for at in range(0, len(chunk), _WINDOW))
    return tuple(window[start:end] for window in windows for start, end in split(window))


_REMEMBERED = {r: Memo(functools.partial(_split_chunk, r)) for r in (False, True)}


def _split_common(chunk: str, respell: bool) -> tuple[str, ...]:
    """Tokenise a chunk of one of the commonest shapes. Return nothing for any other."""
    if not (plain := _PLAIN.fullmatch(chunk)) or (plain[2] and not respell):
        return ()
    opening, sign, word, clitic, ellipsis, marks = plain.groups("")
    words = [word[a:b] for a, b in informal.hashtag_parts(word, 0, len(word))] if sign else [word]
    return tuple(filter(None, (opening, sign, *words, clitic, ellipsis, *marks)))


def _split_informal(chunk: str) -> list[Span]:
    """Tokenise the chunk as it was meant, by the rules for informal text."""
    text = informal.ODD_APOSTROPHE.sub("'", chunk)
    wholes = [whole.span() for whole in informal.whole_tokens(emoji.may_be_in(text)).finditer(text)]
    spans: list[Span] = []
    for (_, done), whole in itertools.pairwise([(0, 0), *wholes, (len(text), len(text))]):
        for a, b in _split(text[done : whole[0]]):
            a, b = done + a, done + b
            if a and informal.HASHTAG.fullmatch(text, a - 1, b):
                spans.extend(informal.hashtag_parts(text, a, b))
            elif informal.BARE_NOT.fullmatch(text, a, b):
                spans.extend([(a, b - 2), (b - 2, b)])
            else:
                spans.append((a, b))
        spans.append(whole)
    return spans[:-1]


def _split(text: str) -> list[Span]:
    """Tokenise with syntok, and correct its splits to the treebank's."""
    spans: list[Span] = []
    for token in _TOKENIZER.tokenize(_SHOUTED_NOT.sub(r"n\1t", _cleaned(text))):
        value, start = token.value, token.offset
        if value and spans and _continues(text, spans[-1], token):
            spans[-1] = spans[-1][0], start + len(value)
            continue
        # good--but is three tokens.
        for piece in filter(None, [value] if "://" in value else _MARKS.split(value)):
            spans.append((start, start + len(piece)))
            start += len(piece)
    return spans


def _continues(text: str, previous: Span, token: Token) -> bool:
    """Say whether syntok has split what the treebank keeps whole, such as well-made or Mr."""
    (start, end), value = previous, token.value
    if token.spacing:  # It gives a hyphen or an underscore inside a word as spacing.
        return not token.spacing.replace("\u200b", " ").isspace()
    if value[0].isalnum() or (value[0] in "'’" and value[1:].isalpha()):
        return text[end - 1].isalnum() and not _CLITIC.fullmatch(value)
    if value == ".":
        return end - start < 12 and bool(_ABBREVIATION.fullmatch(text, start, end + 1))
    is_modifier = unicodedata.category(value[0]) == "Mn" or "🏻" <= value[0] <= "🏿"
    return is_modifier or value == text[end - 1] == "-"


def check_size(text: str, where: str) -> None:
    """Refuse an input that is past the limits, before any work is spent on it."""
    if len(text) > MAX_CHARACTERS:
        raise JaxsentError(f"{where}: an input may have at most {MAX_CHARACTERS:,} characters")


def split_text(text: str, where: str, respell: bool = False) -> Input:
    """Read raw text of any number of sentences. Markup is left out, and a blank has no words.

    >>> offsets, example, *_ = split_text("Not bad. Too long", "example")
    >>> offsets[-1], example.words, example.sentence_spans()
    ((13, 17), ('Not', 'bad', '.', 'Too', 'long'), [(0, 3), (3, 5)])
    """
    check_size(text, where)
    plain = without_markup(text)
    words, spans = _tokens(plain.text, respell)
    _check_words(words, where)
    if len(words) <= MAX_SENTENCE_WORDS and _ONE_SENTENCE.fullmatch(plain.text):
        return Input(plain.to_original(spans), Example(words), text, plain)
    ends = _sentence_ends(_cleaned(plain.text), where)
    cuts = sorted({0, len(spans), *(bisect.bisect(spans, (end,)) for end in ends)})
    for first, end in list(itertools.pairwise(cuts)):
        cuts += _pauses(words, first, end) if end - first > MAX_SENTENCE_WORDS else ()
    example = Example(words, breaks=tuple(sorted(cuts)[1:-1]))
    return Input(plain.to_original(spans), example, text, plain)


def _check_words(words: Sequence[str], where: str) -> None:
    if len(words) > MAX_WORDS:
        raise JaxsentError(f"{where}: an input may have at most {MAX_WORDS:,} words")


def split_at_spaces(text: str, where: str) -> Input:
    """Do what `split_text` does, for one sentence that has been tokenised already.

    >>> split_at_spaces("It 's -LRB- not -RRB- bad .", "example").example.words
    ('It', "'s", '-LRB-', 'not', '-RRB-', 'bad', '.')
    """
    check_size(text, where)
    spans = [match.span() for match in re.finditer(r"\S+", text, re.ASCII)]
    _check_words(words := tuple(text[start:end] for start, end in spans), where)
    example = Example(words, breaks=tuple(_pauses(words, 0, len(words))))
    return Input(spans, example, text, Plain(text))


def words_within(span: Iterable[Any], text: str, offsets: Sequence[Span], where: str) -> Span:
    """Return the range of the words that overlap a user's (start, end) of characters."""
    try:
        start, end = map(operator.index, span)
    except (TypeError, ValueError):
        raise JaxsentError(
            f"{where}: an aspect term is two whole numbers, start and end, not {span!r}"
        ) from None
    first = bisect.bisect(offsets, start, key=lambda word: word[1])
    last = bisect.bisect_left(offsets, (end,))
    if not 0 <= start < end <= len(text) or first >= last:
        raise JaxsentError(
            f"{where}: {start} to {end} holds no word of a text of {len(text):,} characters"
        )
    return first, last


def find_term(term: str, text: str) -> list[Span]:
    """Return the offsets of each mention of a term in any letter case, or else of its plural.

    >>> find_term("pay", "Payday! The PAY is low"), find_term("manager", "Rude managers")
    ([(12, 15)], [(5, 13)])
    """
    words = re.sub("['’]", "['’]", r"\s+".join(map(re.escape, term.split())))
    letter = r"[^\W\u3040-\u9fff]"  # Chinese and Japanese have no spaces between words.
    found = re.finditer(rf"(?<!{letter}){words}(e?s)?(?!{letter})", text, re.IGNORECASE)
    matches = list(found) if words else []
    return [m.span() for m in [m for m in matches if not m[1]] or matches]


def _sentence_ends(text: str, where: str) -> Iterator[int]:
    """Yield the offset at which each sentence ends.

    sentencex takes quadratic time, so it is given a window at a time. Each window starts at the
    last sentence of the one before.
    """
    start = 0
    while True:
        try:
            found = sentencex.get_sentence_boundaries("en", text[start : start + _WINDOW])
        except (KeyboardInterrupt, SystemExit, MemoryError):
            raise
        except BaseException as error:  # A panic in Rust is no Exception. It costs only this text.
            raise JaxsentError(f"{where}: the text could not be split ({error!r})") from None
        ends = [start + boundary["end_index"] for boundary in found]
        if start + _WINDOW >= len(text):
            yield from ends
            return
        yield from ends[:-1]
        start = max([start + _WINDOW // 2, *ends[:-1]])


def _pauses(words: Sequence[str], first: int, end: int) -> Iterator[int]:
    """Yield the tokens at which to cut a long sentence into parts that the parser can take."""
    while (left := end - first) > MAX_SENTENCE_WORDS:
        most = first + min(MAX_SENTENCE_WORDS, left - 8)
        cuts = range(most, first + MAX_SENTENCE_WORDS // 4, -1)
        first = next((c for c in cuts if words[c - 1] in _PAUSES), most)
        yield first


def _cleaned(text: str) -> str:
    """Replace the characters that the libraries fail on, and keep every offset."""
    return _NOT_TEXT.sub(lambda match: " " if match[0].isspace() else "\ufffd", text)


def is_attached(before: str, word: str) -> bool:
    """Say whether a token is typed with no space between it and the one before."""
    is_closing = word in ("''", "'", "-RRB-", ")") or not word.strip(".,;:!?%")
    return is_closing or before in ("``", "`", "-LRB-", "(", "$") or bool(_CLITIC.fullmatch(word))


def as_typed(words: tuple[str, ...]) -> str:
    """Detokenise the treebank's words into the text that a person would type.

    >>> as_typed(("It", "is", "n't", "``", "fun", "''", "-LRB-", "yet", "-RRB-", "."))
    'It isn\\'t "fun" (yet).'
    """
    spelt = {"-LRB-": "(", "-RRB-": ")", "``": '"', "''": '"', "`": "'"}
    text = ""
    for before, word in itertools.pairwise(("``", *words)):
        text += ("" if is_attached(before, word) else " ") + spelt.get(word, word)
    return text.replace("\\/", "/").replace("\\*", "*").replace("\xa0", " ")


@functools.cache
def normaliser(
    lemmatise: bool, respell: bool, emoji_names: str, typos: bool
) -> Callable[[str], str]:
    """Return a function that gives a token in lower case, in the spelling of a vocabulary.

    With `typos`, a name that looks like one keeps its capital, so Holliday is never "holiday".
    """

    def normalised(word: str) -> str:
        form = word.lower()
        if lemmatise or not word.isascii() or not informal.ORDINARY.match(form):
            form = _respelt(word, respell, emoji_names)
            form = lemma(form) if lemmatise and form.isalpha() else form
        is_name = typos and word[:1].isupper() and informal.without_typo(form) != form
        return form.title() if is_name else form

    return Memo(normalised).__getitem__


def _respelt(word: str, respell: bool, emoji_names: str) -> str:
    if word.lower() not in _SPELLINGS:
        word = unescaped(word).text
        word = informal.respelt(word, emoji_names) if respell else word
    word = unicodedata.normalize("NFC", word).lower()
    return _SPELLINGS.get(word, word).replace("’", "'").replace("\\/", "/").replace("\\*", "*")


def lemma(word: str) -> str:
    """Return a word's English lemma, in lower case."""
    import simplemma  # Only those who need it pay for the import.

    return simplemma.lemmatize(word, lang="en").lower()
