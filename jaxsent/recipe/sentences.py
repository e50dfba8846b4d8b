"""Chooses the real sentences that the teacher labels."""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from jaxsent.files import PathLike, data_folder
from jaxsent.inference.inputs import Input, read_text
from jaxsent.recipe import everyday
from jaxsent.text.tokens import split_text

# How many sentences, from unlabelled text, from the domains' training rows and from the news.
UNLABELLED = {"dynasent": 52_000, "support": 1500, "hotels_cars_gadgets": 2000, "subtitles": 2000}
FROM_ROWS = {"films": 12_000, "apps": 1500, "clothing": 2000, "reddit": 1000, "finance": 1000}
_NEWS = 4000
_LONGEST, _LONGEST_NEWS = 160, 200  # Characters.
# It finds training text that may turn on a construction. Nothing uses it to predict.
CONSTRUCTION = re.compile(
    r"n['’]t\b|\?|\b(?:not|no|never|nobody|none|nothing|hardly|without|but|though|although|except|"
    r"than|if|unless|wish|used to|once|anymore|until|supposed|expect\w*|hop(?:ed|ing)|thought|"
    r"claim\w*|says?|said|told|would have|could have|should|instead|despite|too|like an?)\b",
    re.IGNORECASE,
)


def chosen(data_dir: PathLike | None) -> dict[str, list[str]]:
    """Return the sentences by corpus. Up to three in five have a construction."""
    return _chosen(data_folder(data_dir))


@functools.cache
def _chosen(data_dir: Path) -> dict[str, list[str]]:
    found = {}
    for name, count in (UNLABELLED | FROM_ROWS).items():
        texts = texts_of(data_dir, name)
        pool: dict[str, None] = {}
        for sentence in short_sentences(everyday.sample(texts, len(texts)), name):
            pool[sentence] = None
            if len(pool) >= 2 * count:
                break
        involved = list(filter(CONSTRUCTION.search, pool))[: count * 3 // 5]
        others = [sentence for sentence in pool if not CONSTRUCTION.search(sentence)]
        found[name] = everyday.sample([*involved, *others[: count - len(involved)]], count)
    news = dict.fromkeys(r["text"] for r in everyday.records(data_dir, "aspects/news-train.csv"))
    found["news"] = everyday.sample([text for text in news if len(text) <= _LONGEST_NEWS], _NEWS)
    return found


def texts_of(data_dir: PathLike | None, name: str) -> list[str]:
    """Return the lines of an unlabelled corpus, or the texts of a domain's training rows."""
    if name in UNLABELLED:
        return everyday.lines(data_dir, name)
    return [text for text, _ in everyday.rows(data_dir, name, "train")]


def short_sentences(texts: Iterable[str], name: str) -> Iterator[str]:
    """Yield those of the texts' sentences that are not long."""
    for text in texts:
        offsets, split = split_text(text, name, respell=True)
        for first, end in split.sentence_spans() if offsets else []:
            if len(sentence := text[offsets[first][0] : offsets[end - 1][1]]) <= _LONGEST:
                yield sentence


def everything(data_dir: PathLike | None) -> list[str]:
    """Return the sentences of all the corpora."""
    return [text for own in chosen(data_dir).values() for text in own]


def inputs(texts: Sequence[str]) -> list[Input]:
    """Tokenise texts as the bundled model does."""
    return [read_text(text, "a text", respell=True) for text in texts]
