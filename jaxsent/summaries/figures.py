"""A tally as `summarise` reports it: shares, quotes, and differences between groups."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Int

from jaxsent.evaluation import significance
from jaxsent.inference import predicting
from jaxsent.inference.inputs import read_input
from jaxsent.inference.prediction import POLARITIES, Prediction, nodes_of
from jaxsent.summaries.tally import Candidate, Counted, Tally

THEMES = 20
_QUOTES, _TRIED = 3, 8  # For each side.
_FEWEST_WORDS, _USUAL_WORDS, _STRONG = 2, 7, 0.7
_FEWEST_TESTED, _LEVEL = 5, 0.05
_MOST_GROUPS, _OTHERS = 40, "(others)"

_log = logging.getLogger(__name__)


def summary(
    tally: Tally, top: int = THEMES, by: str = ""
) -> tuple[dict[str, Any], dict[str, Prediction]]:
    """The figures, and a prediction for each sentence that they quote."""
    overall, themes = tally.overall(), tally.commonest(top)
    tried = (c.sentence for t in themes for side in t.candidates[::2] for c in side[:_TRIED])
    respell = tally.model.vocabulary.respell
    inputs = [read_input(text, "text", "a quote", 1, respell) for text in dict.fromkeys(tried)]
    sentences = {p.text: p for p in predicting.predictions(tally.model, inputs)}
    whole = shares(overall.sum(axis=0))
    data: dict[str, Any] = {"count": int(overall.sum()), "intervals": whole.pop("intervals")}
    data |= {"polarity": whole, "themes": [_theme(theme, sentences) for theme in themes]}
    if by:
        data |= {"by": by} | _by_group(list(tally.groups), overall, themes)
    return data, sentences


def shares(counts: Int[np.ndarray, " 3"]) -> dict[str, Any]:
    """Each side's share, and under "intervals" its 95% interval."""
    total, by_side = int(counts.sum()), dict(zip(POLARITIES, counts.tolist(), strict=True))
    intervals = {
        s: significance.share_interval(n, total) if total else [0, 1] for s, n in by_side.items()
    }
    return {side: n / max(total, 1) for side, n in by_side.items()} | {"intervals": intervals}


def _theme(theme: Counted, sentences: dict[str, Prediction]) -> dict[str, Any]:
    counts, quotes = theme.sides.sum(axis=0), []
    for side in 0, 2:
        found = [_quote(c, sentences[c.sentence], side) for c in theme.candidates[side][:_TRIED]]
        distinct: dict[str, Any] = {}
        for _, quote in sorted(filter(None, found), key=lambda pair: -pair[0]):
            distinct.setdefault(quote["text"].lower(), quote)
        quotes += list(distinct.values())[: min(_QUOTES, counts[side])]
    figures = {"name": theme.name, "mentions": int(counts.sum()), **shares(counts)}
    return figures | {"score": theme.score, "words": theme.spellings[:8], "quotes": quotes}


def _quote(
    candidate: Candidate, sentence: Prediction, side: int
) -> tuple[float, dict[str, Any]] | None:
    """The shortest phrase around the term that clearly takes its side, and its merit as a quote."""
    half, words = len(sentence.labels) // 2, nodes_of(sentence).tree.spans()
    around = []
    for phrase, (first, end) in zip(sentence.phrases, words, strict=True):
        holds = phrase.start <= candidate.start and candidate.end <= phrase.end
        if holds and end - first >= _FEWEST_WORDS and phrase.polarity == POLARITIES[side]:
            strength = sum(phrase.probabilities[-half:] if side else phrase.probabilities[:half])
            around.append((strength < _STRONG, end - first, strength, phrase.text))
    if not around:
        return None
    _, size, strength, text = min(around)
    quote = {"text": text.strip(" ,;:-"), "row": candidate.row, "polarity": POLARITIES[side]}
    # A few words say more than two do, and are read sooner than twenty.
    merit = candidate.merit + strength / 2 - 0.015 * abs(size - _USUAL_WORDS)
    return merit, quote | {"sentence": candidate.sentence}


def _by_group(
    names: list[str], overall: Int[np.ndarray, "groups 3"], themes: Sequence[Counted]
) -> dict[str, Any]:
    """Each group's shares, and where one differs from the rest by more than noise."""
    largest = np.argsort(-overall.sum(axis=1), kind="stable")[:_MOST_GROUPS].tolist()
    shown = sorted(names[i] for i in largest)
    if len(names) > len(shown):
        _log.warning(
            "of %d groups, all but the %d largest are put in %s", len(names), len(shown), _OTHERS
        )
        shown.append(_OTHERS)
    places = {name: place for place, name in enumerate(shown)}
    groups: list[dict[str, Any]] = [{"name": name, "themes": []} for name in shown]
    tests = []
    for theme, sides in [(None, overall), *((theme.name, theme.sides) for theme in themes)]:
        merged = np.zeros((len(shown), 3), int)
        np.add.at(merged, [places.get(name, -1) for name in names], sides)
        for place, (group, own) in enumerate(zip(groups, merged, strict=True)):
            if theme is None:
                figures = shares(own)
                group |= {
                    "count": int(own.sum()),
                    "intervals": figures.pop("intervals"),
                    "polarity": figures,
                }
            else:
                group["themes"].append({"name": theme, "mentions": int(own.sum()), **shares(own)})
            rest = merged.sum(axis=0) - own
            # Of two groups, each against the other is one test.
            if min(own.sum(), rest.sum()) >= _FEWEST_TESTED and (place or len(shown) > 2):
                gap, p_value = significance.against_the_rest(own, rest)
                tests.append(
                    {"group": group["name"], "theme": theme, "difference": gap, "p_value": p_value}
                )
    for test, p_value in zip(tests, significance.holm([t["p_value"] for t in tests]), strict=True):
        test |= {"p_value": p_value, "significant": p_value < _LEVEL}
    return {"groups": groups, "differences": sorted(tests, key=lambda test: test["p_value"])}
