"""Finds the polarity of texts towards aspect terms, which are given as words or as offsets."""

from collections.abc import Sequence
from typing import Any, TypeVar

from jaxsent.applied.inference.pipeline import Pipeline
from jaxsent.applied.inference.prediction import Phrase
from jaxsent.applied.inference.trained import scorer_of
from jaxsent.applied.text.examples import Span
from jaxsent.applied.text.scored import ScoredText
from jaxsent.applied.text.tokens import Input, find_term, split_text, words_within

Result = TypeVar("Result")


def terms_named(terms: str | Sequence[str]) -> tuple[str, ...]:
    """Return the distinct terms of a list, or of a flag such as "pay,manager"."""
    listed = terms.split(",") if isinstance(terms, str) else terms
    return tuple(dict.fromkeys(term.strip() for term in listed if term.strip()))


def find_aspects(
    pipeline: Pipeline, inputs: Sequence[Input], terms: Sequence[Sequence[Span | str]]
) -> list[list[Phrase]]:
    """Return a phrase for each term of each input. A word stands for its first mention."""
    spans = [[_span(t, given) for t in own] for given, own in zip(inputs, terms, strict=True)]
    words = [
        [
            words_within(s, given.text, given.offsets, f"input {number}")
            for s in own
            if s is not None
        ]
        for number, (given, own) in enumerate(zip(inputs, spans, strict=True), start=1)
    ]
    found = pipeline.score_aspects([given.example for given in inputs], words)

    def phrase(text: str, term: Span | str, span: Span | None) -> Phrase:
        if span is None:
            return Phrase(str(term), -1, -1, None, None, None, None)
        return Phrase(text[span[0] : span[1]], int(span[0]), int(span[1]), *next(found))

    return [
        [phrase(given.text, *pair) for pair in zip(own, places, strict=True)]
        for given, own, places in zip(inputs, terms, spans, strict=True)
    ]


def with_aspects(
    pipeline: Pipeline, results: Sequence[Result], terms: Sequence[str]
) -> list[Result]:
    """Give each scored text its polarity towards each term that it mentions."""
    if not terms:
        return list(results)
    scorer_of(pipeline.model, aspects=True)  # It raises if the model has no aspect classifier.
    mentions = {
        i: split_text(own.text, "a text", pipeline.model.vocabulary.respell)
        for i, own in enumerate(results)
        if isinstance(own, ScoredText) and any(find_term(term, own.plain.text) for term in terms)
    }
    found = find_aspects(pipeline, list(mentions.values()), [terms] * len(mentions))
    changed: list[Any] = list(results)
    for i, phrases in zip(mentions, found, strict=True):
        polarities = {term: p.polarity for term, p in zip(terms, phrases, strict=True)}
        changed[i] = changed[i]._replace(aspects=polarities)
    return changed


def _span(term: Span | str, given: Input) -> Span | None:
    if not isinstance(term, str):
        return term
    return next(iter(given.plain.to_original(find_term(term, given.plain.text))), None)
