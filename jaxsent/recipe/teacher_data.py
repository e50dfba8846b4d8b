"""What the bundled model's teacher learns from: people's labels, frames, and swapped names."""

import dataclasses

import numpy as np

from jaxsent.files import PathLike
from jaxsent.recipe import everyday
from jaxsent.recipe.frames import clauses, identity
from jaxsent.recipe.frames.grammar import Grammar, sign
from jaxsent.scales import ASPECT_LABELS, by_polarity
from jaxsent.text.tokens import as_typed

_LONGEST = 200  # Characters.
_ROWS = {
    "tweets": 1800,
    "reddit": 2400,
    "pros_cons": 1000,
    "finance": 1100,
    "programming": 300,
    "restaurants": 2300,
    "apps": 800,
    "clothing": 250,
}
_TREES, _PHRASES, _FRAMED_OF_A_KIND = 3800, 3600, 180
_WITH_ASPECTS = {"mams": 1700, "news": 1100}


@dataclasses.dataclass(frozen=True)
class TrainingExample:
    """A text, the levels that its label allows, and (start, end, level) for each of its aspects."""

    text: str
    allowed: tuple[int, ...]
    aspects: tuple[tuple[int, int, int], ...] = ()


def training_examples(data_dir: PathLike | None) -> list[TrainingExample]:
    """Sample as much as an encoder can learn from in half an hour on two cores."""
    texts = _rows(data_dir) + _treebank(data_dir)
    # A row that speaks of a group is shown with another group, so that none takes on its label.
    swaps = identity.swapped((example.text for example in texts), "train", 1)
    versions = {text: version for text, _, (version,) in swaps}
    texts = [
        TrainingExample(versions.get(example.text, example.text), example.allowed)
        for example in texts
    ]
    return texts + _framed(data_dir) + _aspects(data_dir)


def _rows(data_dir: PathLike | None) -> list[TrainingExample]:
    found = []
    for domain, count in _ROWS.items():
        rows = [row for row in everyday.rows(data_dir, domain, "train") if len(row[0]) <= _LONGEST]
        scale = everyday.SCALES[domain]
        levels = np.eye(5) if len(scale) == 5 else by_polarity(len(scale), 5)
        found += [
            TrainingExample(text, tuple(np.flatnonzero(levels[scale.index(label)]).tolist()))
            for text, label in everyday.sample(rows, count)
        ]
    return found


def _treebank(data_dir: PathLike | None) -> list[TrainingExample]:
    trees = everyday.treebank(data_dir, "train")
    phrases = list(dict.fromkeys(p for tree in trees for p in tree.phrases() if len(p.words) <= 8))
    examples = everyday.sample(trees, _TREES) + everyday.sample(phrases, _PHRASES)
    return [TrainingExample(as_typed(example.words), (example.label,)) for example in examples]


def _framed(data_dir: PathLike | None) -> list[TrainingExample]:
    """Return texts made from frames. Only their polarity is taught, and not its strength."""
    grammar = Grammar("train", clauses.labelled(data_dir, "train"))
    levels = {-1: (0, 1), 0: (2,), 1: (3, 4)}
    found = [
        TrainingExample(framed.text, levels[sign(framed.level)])
        for framed in grammar.sample("sentences", _FRAMED_OF_A_KIND)
    ]
    for framed in grammar.sample("aspects", _FRAMED_OF_A_KIND):
        terms = ((t.start, t.end, sign(t.level) + 1) for t in framed.terms)
        found.append(TrainingExample(framed.text, (), tuple(terms)))
    return found


def _aspects(data_dir: PathLike | None) -> list[TrainingExample]:
    found = []
    for name, count in _WITH_ASPECTS.items():
        aspects: dict[str, list[tuple[int, int, int]]] = {}
        for row in everyday.records(data_dir, f"aspects/{name}-train.csv"):
            aspect = int(row["start"]), int(row["end"]), ASPECT_LABELS.index(int(row["label"]))
            aspects.setdefault(row["text"], []).append(aspect)
        short = [
            TrainingExample(t, (), tuple(own)) for t, own in aspects.items() if len(t) <= _LONGEST
        ]
        found += everyday.sample(short, count)
    return found
