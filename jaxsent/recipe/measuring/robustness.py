"""Measures a model on unseen frames, and on changes that should not matter, beside its peers."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxsent.applied.inference.model import Model
from jaxsent.applied.report.document import Report, by_measure
from jaxsent.experiments.evaluation.metrics import Metrics
from jaxsent.files import PathLike
from jaxsent.recipe import everyday
from jaxsent.recipe.frames import changes, clauses, courtesies, grammar, identity
from jaxsent.recipe.frames.clauses import Clause
from jaxsent.recipe.frames.grammar import Framed
from jaxsent.recipe.measuring import peers
from jaxsent.recipe.subjects import non_answers

_TEXTS_A_KIND, _TEXTS_A_CHANGE = 400, 2000
_PLAIN_DOMAINS = ("dynasent_natural", "reddit", "tweets", "restaurants")
_WITH_COMPLAINTS = ("apps", "products", "restaurants", "survey")
_LONGEST = 200  # Characters.
_CHANGES = {
    "a typo": changes.swapped_letters,
    "another sort of typo": changes.other_typo,
    "other punctuation at the end": changes.other_ending,
    "an added link": changes.added_link,
}

Pairs = list[tuple[str, str]]


def reproduce(
    rows: Sequence[str],
    checkpoints: Sequence[PathLike],
    data_dir: PathLike | None,
    split: str = "test",
) -> Report:
    """Measure `checkpoints`, or else the bundled model, and those peers that are installed."""
    found = clauses.labelled(data_dir, split)
    source = grammar.Grammar(split, found)
    # DistilBERT is never neutral, so only the texts that have a polarity are counted.
    made = [
        framed
        for name in ("sentences", "aspects")
        for framed in source.sample(name, _TEXTS_A_KIND)
        if framed.frame.effect != "neutral"
    ]
    adjectives = sorted({c.predicate for c in found if c.sign > 0 and c.predicate.isalpha()})
    changed = _changes(data_dir, split)
    models = peers.models(rows, checkpoints)
    readers = peers.readers(models, rows)
    right = {name: _by_kind(read, models.get(name), made) for name, read in readers.items()}
    milder: dict[str, Metrics] = {
        name: {"not very X is milder than not X": _milder(read, adjectives)}
        for name, read in readers.items()
    }
    altered: dict[str, Metrics] = {
        name: {change: _altered(read, pairs) for change, pairs in changed.items()}
        for name, read in readers.items()
    }
    feedback, real = source.sample("feedback", _TEXTS_A_KIND), _Real.of(data_dir, split)
    of_feedback: dict[str, Metrics] = {
        name: {
            **_feedback(read, feedback),
            **real.figures(read, split),
            "a plain word in a plain sentence": _plain_words(read, found),
            "an even mix": _even_mixes(read, found),
        }
        for name, read in readers.items()
    }
    sections = [
        peers.section(
            "Right polarity on unseen frames and clauses, in percent",
            right,
            f"Up to {_TEXTS_A_KIND} texts of each kind, from the {split} split. Neutral is wrong. "
            "The last two kinds ask for the polarity of aspect terms.",
        ),
        peers.section(
            "Right polarity on what feedback holds, in unseen wordings, in percent",
            of_feedback,
            "A request is right unless it is positive. A polite complaint is a real one that the "
            "model calls negative, put between courtesies. For an even mix of good and bad "
            "sentences, the figure is 100 less the gap between the negative and positive shares.",
        ),
        peers.section("Degree under negation, in percent", milder, "X is a positive adjective."),
        peers.section(
            "Texts whose polarity a change alters, in percent",
            altered,
            f"Up to {_TEXTS_A_CHANGE:,} real {split} texts for each. A swap compares two terms.",
        ),
    ]
    data = {"frames": right, "degree": milder, "changes": altered, "feedback": of_feedback}
    records = [record for table in data.values() for record in by_measure("measure", table)]
    return Report(data, sections, _records=records)


def _by_kind(read: peers.Reader, model: Model | None, made: Sequence[Framed]) -> Metrics:
    figures = {}
    for kind in dict.fromkeys(framed.frame.kind for framed in made):
        own = [framed for framed in made if framed.frame.kind == kind]
        if terms := [(f.text, t[:2], grammar.sign(t.level)) for f in own for t in f.terms]:
            figures[kind] = peers.aspect_accuracy(read, model, terms)
        else:
            signs = read([framed.text for framed in own]).signs
            figures[kind] = 100 * float(np.mean(signs == [grammar.sign(f.level) for f in own]))
    return {**figures, "mean": float(np.mean(list(figures.values())))}


def _feedback(read: peers.Reader, made: Sequence[Framed]) -> dict[str, float]:
    by_kind: dict[str, list[bool]] = {}
    for framed, sign in zip(made, read([framed.text for framed in made]).signs, strict=True):
        is_request = framed.frame.effect == "asks"
        is_right = sign <= 0 if is_request else sign == grammar.sign(framed.level)
        by_kind.setdefault(framed.frame.kind, []).append(is_right)
    return {kind: 100 * float(np.mean(own)) for kind, own in by_kind.items()}


class _Real(NamedTuple):
    """Texts that people wrote and labelled: complaints, those that thank, and non-answers."""

    complaints: Sequence[str]
    thanking: Sequence[str]
    non_answers: Sequence[str]

    @classmethod
    def of(cls, data_dir: PathLike | None, split: str) -> "_Real":
        short = everyday.with_polarity(data_dir, _WITH_COMPLAINTS, split, -1)
        negative = everyday.with_polarity(data_dir, list(everyday.SCALES), split, -1)
        return cls(
            everyday.sample([text for text in short if len(text) <= _LONGEST], _TEXTS_A_KIND),
            [text for text in negative if "thank" in text.lower() and len(text) <= 3 * _LONGEST],
            non_answers(data_dir, split),
        )

    def figures(self, read: peers.Reader, split: str) -> Metrics:
        polite = list(courtesies.wrapped(self.complaints, split))
        alone, wrapped, thanking, empty = (
            read(own).signs for own in (self.complaints, polite, self.thanking, self.non_answers)
        )
        return {
            "a real complaint": _percent(alone < 0),
            "a polite complaint": _percent(wrapped[alone < 0] < 0),
            "a real complaint that thanks": _percent(thanking < 0),
            "a real non-answer": _percent(empty == 0),
        }


def _percent(are_right: np.ndarray) -> float | None:
    return 100 * float(are_right.mean()) if len(are_right) else None


def _plain_words(read: peers.Reader, found: Sequence[Clause]) -> float | None:
    """Return the share of the real clauses such as "the room was lovely" that are right."""
    own = [clause for clause in found if clause.predicate.isalpha()]
    signs = read([f"{clause.text.capitalize()}." for clause in own]).signs
    return _percent(signs == [clause.sign for clause in own])


def _even_mixes(read: peers.Reader, found: Sequence[Clause]) -> float:
    rng = random.Random(0)
    by_sign = [[f"{c.text.capitalize()}." for c in found if c.sign == sign] for sign in (-1, 1)]
    mixes = [[one for own in by_sign for one in rng.choices(own, k=1 + i % 4)] for i in range(200)]
    signs = read([" ".join(rng.sample(own, len(own))) for own in mixes]).signs
    return 100 - 100 * abs(float(signs.mean()))


def _milder(read: peers.Reader, adjectives: Sequence[str]) -> float:
    plain, hedged = (read([f"{w} {a}" for a in adjectives]).scores for w in ("not", "not very"))
    return 100 * float(np.mean(hedged > plain))


def _altered(read: peers.Reader, pairs: Pairs) -> float | None:
    if not pairs:
        return None
    before, after = (read(texts).signs for texts in zip(*pairs, strict=True))
    return 100 * float(np.mean(before != after))


def _changes(data_dir: PathLike | None, split: str) -> dict[str, Pairs]:
    """Return pairs of real texts that differ in something that has no polarity."""
    rows = (row for domain in _PLAIN_DOMAINS for row in everyday.rows(data_dir, domain, split))
    texts = [text for text, _ in rows if len(text) <= _LONGEST]
    texts = everyday.sample(texts, len(texts))
    found: dict[str, Pairs] = {}
    for title, terms in ("unseen", split), ("trained", "train"):
        swaps = list(identity.swapped(texts, terms, 2))
        for sort, is_name in ("names", True), ("groups", False):
            found[f"a swap of {title} {sort}"] = [
                (own[0], own[1])
                for _, listed, own in swaps
                if (listed in identity.NAMES) == is_name and len(own) == 2
            ]
    found["an unseen city"] = list(changes.applied(changes.other_place, texts, split))
    found |= {title: list(changes.applied(own, texts, split)) for title, own in _CHANGES.items()}
    return {title: pairs[:_TEXTS_A_CHANGE] for title, pairs in found.items()}
