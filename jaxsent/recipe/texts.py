"""Chooses the real texts that the recipes learn from, without their labels."""

from collections.abc import Iterable, Iterator, Sequence

from jaxsent.applied.inference.inputs import Input, read_text
from jaxsent.applied.text.tokens import split_text
from jaxsent.files import PathLike
from jaxsent.recipe import everyday

# How many thousands of words the teacher labels, from each corpus that has no labels of texts.
UNLABELLED = {
    **{"dynasent": 850, "news": 550, "business": 450, "bank_complaints": 350, "hotels_cars": 300},
    **{"support_messages": 110, "subtitles": 100, "support": 60, "hotels_cars_gadgets": 60},
    **{"medicines": 400, "games": 400},
}
# The same for the training rows of the domains, and of the corpora of aspects.
_OF_DOMAINS = {
    **{"products": 300, "daily_life": 250, "tweets": 200, "films": 450, "reddit": 150},
    **{"survey": 120, "market_news": 100, "clothing": 80, "apps": 80, "pros_cons": 50},
}
_OF_ASPECTS = {"aspects/news": 150, "aspects/mams": 60}
_WHOLE_SHARE = 0.35  # Of the longer texts. The rest give single sentences, which are more varied.
_SHORT, _LONGEST, _SENTENCES_A_TEXT = 40, 180, 3


def for_teacher(data_dir: PathLike | None) -> list[str]:
    """Return over five million words of sentences and of whole texts, with no text twice."""
    found: dict[str, None] = {}
    for name, thousands in (UNLABELLED | _OF_DOMAINS | _OF_ASPECTS).items():
        own, words = texts_of(data_dir, name), 0
        for text in _whole_or_in_sentences(everyday.sample(own, len(own))):
            if words >= 1000 * thousands:
                break
            words += len(text.split()) * (text not in found)
            found[text] = None
    return list(found)


def beyond(data_dir: PathLike | None, labelled: Iterable[str]) -> list[str]:
    """Return the other sentences and short texts of the same corpora."""
    found: dict[str, None] = {}
    for name in UNLABELLED | _OF_DOMAINS:
        for text in texts_of(data_dir, name):
            found |= dict.fromkeys([text] if len(text.split()) <= _SHORT else sentences([text]))
    return sorted(found.keys() - labelled)


def _whole_or_in_sentences(texts: Sequence[str]) -> Iterator[str]:
    """Yield the short texts and some long ones whole, and a few sentences of each of the rest."""
    for number, text in enumerate(texts):
        size = len(text.split())
        if size <= _SHORT or (size <= _LONGEST and number * _WHOLE_SHARE % 1 < _WHOLE_SHARE):
            yield text
        else:
            yield from everyday.sample(list(sentences([text])), _SENTENCES_A_TEXT)


def texts_of(data_dir: PathLike | None, name: str) -> list[str]:
    """Return the distinct texts of a corpus, or of its training rows if it has splits."""
    if name in UNLABELLED:
        found = everyday.lines(data_dir, name)
    else:
        path = f"{name}-train.csv" if "/" in name else f"domains/{name}/train.csv"
        found = [row["text"] for row in everyday.records(data_dir, path)]
    return [text for text in dict.fromkeys(found) if text.strip()]


def sentences(texts: Iterable[str]) -> Iterator[str]:
    """Yield the sentences of some texts."""
    for text in texts:
        offsets, split = split_text(text, "a text", respell=True)
        for first, end in split.sentence_spans() if offsets else []:
            yield text[offsets[first][0] : offsets[end - 1][1]]


def inputs(texts: Iterable[str]) -> list[Input]:
    """Tokenise texts as the bundled model does."""
    return [read_text(text, "a text", respell=True) for text in texts]
