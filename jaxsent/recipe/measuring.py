"""The tables that measure a model beside VADER and DistilBERT, each on the test split."""

import os
import random
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import scipy
from jaxtyping import Float, Int

from jaxsent.applied.inference.model import Model, as_model, load
from jaxsent.applied.report.document import Record, Report, Section, number
from jaxsent.applied.text.examples import Example, Span
from jaxsent.applied.text.tokens import as_typed
from jaxsent.errors import JaxsentError, log
from jaxsent.experiments.distil import Classifier
from jaxsent.experiments.evaluation.evaluate import evaluate
from jaxsent.experiments.evaluation.metrics import Metrics, percent
from jaxsent.files import PathLike
from jaxsent.recipe import everyday
from jaxsent.recipe.everyday import MORE, MOST_ROWS, TEN
from jaxsent.recipe.frames import changes, clauses, grammar
from jaxsent.recipe.frames.clauses import Clause
from jaxsent.recipe.frames.grammar import Framed
from jaxsent.recipe.subjects import non_answers
from jaxsent.settings import BUNDLED

ROWS = (BUNDLED, "vader", "distilbert")
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
_VADER_NEUTRAL = 0.05  # Its authors call a text neutral within this of zero.
_SIGNS = {"negative": -1, "neutral": 0, "positive": 1, None: 0}  # A blank text has no polarity.

_FIGURES = ("accuracy", "macro_f1", "calibration_error")
_ASPECTS = {"MAMS": "mams", "restaurants": "restaurants", "NewsMTSC": "news"}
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


class Peer(NamedTuple):
    """Another program's scores of some texts, and how near to zero a neutral one is."""

    scores: Callable[[Sequence[str]], list[float]]
    neutral: float = 0


Reader = Model | Peer
Readers = dict[str, Reader]


def readers(rows: Sequence[str], checkpoints: Sequence[PathLike]) -> Readers:
    """Load `checkpoints`, or else the bundled model, and those peers that are installed.

    Our models score a row in any language, so that all are measured on the same rows.
    """
    names = checkpoints or {BUNDLED} & set(rows)
    found: Readers = {os.fspath(name): as_model(load(name, languages="any")) for name in names}
    for name, make in ("vader", _vader), ("distilbert", _distilbert):
        try:
            if name in rows:
                found[name] = make()
        except (ImportError, JaxsentError) as error:
            log.warning("leaving out %s, which needs the benchmarks extra: %s", name, error)
    return found


def _vader() -> Peer:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    scores_of = SentimentIntensityAnalyzer().polarity_scores
    return Peer(lambda texts: [scores_of(text)["compound"] for text in texts], _VADER_NEUTRAL)


def _distilbert() -> Peer:
    """Return DistilBERT, which sees a text's first 128 tokens and is never neutral."""
    classifier = Classifier(DISTILBERT)

    def scores(texts: Sequence[str]) -> list[float]:
        logits = classifier.predict(texts)
        return [float(logits[text] @ [-1, 1]) for text in texts]

    return Peer(scores)


def scores(reader: Reader, texts: Sequence[str]) -> Float[np.ndarray, " texts"]:
    """Return each text's score."""
    if isinstance(reader, Peer):
        return np.array(reader.scores(texts))
    found = reader.predict(list(texts), input_format="text", phrases=False)
    return np.array([prediction.score or 0.0 for prediction in found])


def signs(reader: Reader, texts: Sequence[str]) -> Int[np.ndarray, " texts"]:
    """Return each text's polarity as -1, 0 or 1."""
    if isinstance(reader, Peer):
        own = scores(reader, texts)
        return np.sign(own).astype(int) * (abs(own) >= reader.neutral)
    found = reader.predict(list(texts), input_format="text", phrases=False)
    return np.array([_SIGNS[prediction.polarity] for prediction in found])


def aspect_accuracy(reader: Reader, terms: Sequence[tuple[str, Span, int]]) -> float | None:
    """Return the percentage of (text, term, sign) that get that sign.

    A peer, or a model with no aspect classifier, gives each term the polarity of its whole text.
    """
    texts, spans, wanted = zip(*terms, strict=True)
    if isinstance(reader, Peer) or reader.params.terms is None:
        return percent(signs(reader, texts) == wanted)
    answers = reader.aspects(list(texts), [[span] for span in spans])
    return percent(np.equal([_SIGNS[phrase.polarity] for (phrase,) in answers], wanted))


def by_measure(heading: str, columns: Mapping[str, Metrics]) -> list[Record]:
    """Return a record for each measure, with a column for each reader."""
    measures = next(iter(columns.values()), {})
    return [{heading: m} | {name: own[m] for name, own in columns.items()} for m in measures]


def grid(heading: str, columns: Mapping[str, Metrics], digits: int = 1) -> list[list[str]]:
    """Return those records as the cells of a table, under its header."""
    records = (record.values() for record in by_measure(heading, columns))
    lines = ([name, *(number(x, digits) for x in figures)] for name, *figures in records)
    return [[heading, *columns], *lines]


def report(data: Mapping[str, Mapping[str, Metrics]], **captions: tuple[str, str]) -> Report:
    """Show some tables of figures by reader, each with the title and the note under its key."""
    sections = [Section(title, grid("", data[k]), note) for k, (title, note) in captions.items()]
    records = [record for table in data.values() for record in by_measure("measure", table)]
    return Report(data, sections, records)


def domains(readers: Readers, data_dir: PathLike | None) -> Report:
    """Measure on the domains of everyday English."""
    sets = {name: everyday.rows(data_dir, name, "test")[:MOST_ROWS] for name in TEN + MORE}
    results: dict[str, dict[str, Metrics]] = {}  # By reader, metric and domain.
    sections = []
    for name, reader in readers.items():
        found = {domain: _figures(reader, domain, pairs) for domain, pairs in sets.items()}
        results[name] = {m: _with_mean({d: found[d][m] for d in sets}, TEN) for m in found[TEN[0]]}
        if own := {m: results[name][m] for m in _FIGURES if m in results[name]}:
            title = f"{name}, on each domain's own scale"
            sections.append(Section(title, grid("domain", own)))
    spearman = {name: own["spearman"] for name, own in results.items()}
    note = f"On the first {MOST_ROWS:,} test rows of each. The mean is of the ten above it."
    title = "Spearman's correlation of score and label"
    sections.insert(0, Section(title, grid("domain", spearman, 3), note))
    data = {"counts": {domain: len(pairs) for domain, pairs in sets.items()}, "rows": results}
    return Report(data, sections, by_measure("domain", spearman))


def _figures(reader: Reader, domain: str, pairs: list[tuple[str, int]]) -> Metrics:
    """Return a reader's figures on a domain. A peer has no labels, so only its correlation."""
    if isinstance(reader, Peer):
        texts, labels = zip(*pairs, strict=True)
        return {"spearman": float(scipy.stats.spearmanr(scores(reader, texts), labels)[0])}
    figures = evaluate(reader, pairs, labels=everyday.scale_of(domain))
    return {metric: figures[metric] for metric in ("spearman", *_FIGURES)}


def robustness(readers: Readers, data_dir: PathLike | None) -> Report:
    """Measure on unseen frames, and on changes that should not matter."""
    found = clauses.labelled(data_dir, "test")
    source = grammar.Grammar("test", found)
    made = [*source.sample("sentences", _TEXTS_A_KIND), *source.sample("aspects", _TEXTS_A_KIND)]
    # DistilBERT is never neutral, so only the texts that have a polarity are counted.
    made = [framed for framed in made if framed.frame.effect != "neutral"]
    feedback, changed = source.sample("feedback", _TEXTS_A_KIND), _changes(data_dir)
    tables: dict[str, Callable[[Reader], Metrics]] = {
        "frames": lambda reader: _with_mean(_by_kind(reader, made)),
        "degree": lambda reader: {"not very X is milder than not X": _milder(reader, found)},
        "changes": lambda reader: {k: _altered(reader, pairs) for k, pairs in changed.items()},
        "feedback": lambda reader: _by_kind(reader, feedback) | _real(reader, found, data_dir),
    }
    return report(
        {key: {name: of(reader) for name, reader in readers.items()} for key, of in tables.items()},
        frames=(
            "Right polarity on unseen frames and clauses, in percent",
            f"Up to {_TEXTS_A_KIND} texts of each kind, from the test split. Neutral is wrong. "
            "The last two kinds ask for the polarity of aspect terms.",
        ),
        feedback=(
            "Right polarity on what feedback holds, in unseen wordings, in percent",
            "A request is right unless it is positive. A polite complaint is a real one that the "
            "model calls negative, put between courtesies. For an even mix of good and bad "
            "sentences, the figure is 100 less the gap between the negative and positive shares.",
        ),
        degree=("Degree under negation, in percent", "X is a positive adjective."),
        changes=(
            "Texts whose polarity a change alters, in percent",
            f"Up to {_TEXTS_A_CHANGE:,} real test texts for each. A swap compares two terms.",
        ),
    )


def _by_kind(reader: Reader, made: Sequence[Framed]) -> Metrics:
    """Return the percentage of each kind of frame that is right. A request may be neutral."""
    figures = {}
    for kind in dict.fromkeys(framed.frame.kind for framed in made):
        own = [framed for framed in made if framed.frame.kind == kind]
        if terms := [(f.text, t[:2], grammar.sign(t.level)) for f in own for t in f.terms]:
            figures[kind] = aspect_accuracy(reader, terms)
        else:
            found = signs(reader, [framed.text for framed in own])
            is_right = found == [grammar.sign(framed.level) for framed in own]
            is_request = [framed.frame.effect == "asks" for framed in own]
            figures[kind] = percent(np.where(is_request, found <= 0, is_right))
    return figures


def _with_mean(figures: Metrics, names: Collection[str] = ()) -> Metrics:
    """Put the mean of some figures, by default of all, after them."""
    own: Metrics = {name: figures[name] for name in names or figures}
    return own | {"mean": float(np.mean([figure or 0 for figure in own.values()]))} | figures


def _real(reader: Reader, found: Sequence[Clause], data_dir: PathLike | None) -> Metrics:
    """Return the percentages that are right of texts and clauses that people wrote and labelled."""
    short = everyday.with_polarity(data_dir, _WITH_COMPLAINTS, "test", -1)
    complaints = everyday.sample([text for text in short if len(text) <= _LONGEST], _TEXTS_A_KIND)
    is_negative = signs(reader, complaints) < 0
    polite = list(changes.wrapped(complaints, "test"))
    negative = everyday.with_polarity(data_dir, list(everyday.SCALES), "test", -1)
    thanking = [text for text in negative if "thank" in text.lower() and len(text) <= 3 * _LONGEST]
    plain = [clause for clause in found if clause.predicate.isalpha()]  # "The room was lovely."
    of_plain = signs(reader, [f"{clause.text.capitalize()}." for clause in plain])
    return {
        "a real complaint": percent(is_negative),
        "a polite complaint": percent(signs(reader, polite)[is_negative] < 0),
        "a real complaint that thanks": percent(signs(reader, thanking) < 0),
        "a real non-answer": percent(signs(reader, non_answers(data_dir, "test")) == 0),
        "a plain word in a plain sentence": percent(of_plain == [c.sign for c in plain]),
        "an even mix": 100 - 100 * abs(float(signs(reader, _even_mixes(found)).mean())),
    }


def _even_mixes(found: Sequence[Clause]) -> list[str]:
    rng = random.Random(0)
    by_sign = [[f"{c.text.capitalize()}." for c in found if c.sign == sign] for sign in (-1, 1)]
    mixes = [[one for own in by_sign for one in rng.choices(own, k=1 + i % 4)] for i in range(200)]
    return [" ".join(rng.sample(own, len(own))) for own in mixes]


def _milder(reader: Reader, found: Sequence[Clause]) -> float | None:
    adjectives = sorted({c.predicate for c in found if c.sign > 0 and c.predicate.isalpha()})
    plain, hedged = ([f"{words} {a}" for a in adjectives] for words in ("not", "not very"))
    return percent(scores(reader, hedged) > scores(reader, plain))


def _altered(reader: Reader, pairs: Pairs) -> float | None:
    return percent(signs(reader, [a for a, _ in pairs]) != signs(reader, [b for _, b in pairs]))


def _changes(data_dir: PathLike | None) -> dict[str, Pairs]:
    """Return pairs of real texts that differ in something that has no polarity."""
    rows = (row for domain in _PLAIN_DOMAINS for row in everyday.rows(data_dir, domain, "test"))
    texts = [text for text, _ in rows if len(text) <= _LONGEST]
    texts = everyday.sample(texts, len(texts))
    found: dict[str, Pairs] = {}
    for title, terms in ("unseen", "test"), ("trained", "train"):
        swaps = list(changes.swapped(texts, terms, 2))
        for sort, is_name in ("names", True), ("groups", False):
            found[f"a swap of {title} {sort}"] = [
                (own[0], own[1])
                for _, listed, own in swaps
                if (listed in changes.NAMES) == is_name and len(own) == 2
            ]
    found["an unseen city"] = list(changes.applied(changes.other_place, texts, "test"))
    found |= {title: list(changes.applied(own, texts, "test")) for title, own in _CHANGES.items()}
    return {title: pairs[:_TEXTS_A_CHANGE] for title, pairs in found.items()}


def tasks(readers: Readers, data_dir: PathLike | None) -> Report:
    """Measure on the treebank's sentences as typed text, and on aspects."""
    of_aspects: dict[str, Metrics] = {name: {} for name in readers}
    for title, corpus in _ASPECTS.items():
        found = everyday.records(data_dir, f"aspects/{corpus}-test.csv")
        terms = [(r["text"], (int(r["start"]), int(r["end"])), int(r["label"])) for r in found]
        for name, reader in readers.items():
            of_aspects[name][title] = aspect_accuracy(reader, terms)
    trees = everyday.treebank(data_dir, "test")
    of_sentences = {name: _accuracies(reader, trees) for name, reader in readers.items()}
    return report(
        {"treebank": of_sentences, "aspects": of_aspects},
        treebank=(
            "Accuracy on the treebank's sentences, from raw text",
            "On the test split. Binary leaves out the neutral sentences.",
        ),
        aspects=(
            "Accuracy on aspects, in three classes",
            "VADER and DistilBERT give each term the polarity of its whole sentence.",
        ),
    )


def _accuracies(reader: Reader, trees: Sequence[Example]) -> Metrics:
    texts, levels = [as_typed(tree.words) for tree in trees], np.array([t.label for t in trees])
    if isinstance(reader, Peer) or len(reader.labels) != 5:
        fine, leanings = None, scores(reader, texts)
    else:
        found = np.array([p.probabilities for p in reader.predict(texts, phrases=False)])
        fine, leanings = percent(found.argmax(1) == levels), found @ np.array([-1, -1, 0, 1, 1])
    return {"five classes": fine, "binary": percent(((leanings > 0) == (levels > 2))[levels != 2])}


TABLES = {"domains": domains, "frames": robustness, "tasks": tasks}
