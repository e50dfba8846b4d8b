"""Turns a tally into what `summarise` reports: shares, quotes, and differences between groups."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Int

from jaxsent.errors import log
from jaxsent.evaluation import significance
from jaxsent.inference.inputs import read_text
from jaxsent.inference.model import pipeline_of
from jaxsent.report.wording import Summary
from jaxsent.summaries.tally import Candidate, Counted, Tally
from jaxsent.text.scored import POLARITIES, ScoredText

THEMES = 20
_QUOTES, _TRIED = 3, 8  # For each polarity.
_FEWEST_WORDS, _USUAL_WORDS, _STRONG = 2, 7, 0.7
_FEWEST_TESTED, _SIGNIFICANCE_LEVEL = 5, 0.05
_MOST_GROUPS, _OTHERS = 40, "(others)"


def summary(tally: Tally, top: int = THEMES, by: str = "") -> Summary:
    """Return the figures for the `top` themes and, if the column `by` was given, for its groups."""
    overall, themes = tally.overall(), tally.commonest(top)
    tried = (c.sentence for theme in themes for own in theme.candidates[::2] for c in own[:_TRIED])
    respell = tally.model.vocabulary.respell
    inputs = [read_text(sentence, "a quote", respell) for sentence in dict.fromkeys(tried)]
    sentences = {scored.text: scored for scored in pipeline_of(tally.model).score_texts(inputs)}
    figures = _of_texts(overall.sum(axis=0))
    figures["themes"] = [
        _of_theme(theme.name, theme.counts.sum(axis=0))
        | {"score": theme.score, "words": theme.spellings[:8], "quotes": _quotes(theme, sentences)}
        for theme in themes
    ]
    if by:
        figures |= {"by": by} | _by_group(list(tally.groups), overall, themes)
    return Summary(figures, sentences)


def _of_texts(counts: Int[np.ndarray, " 3"]) -> dict[str, Any]:
    """Return the number of texts, and each polarity's share of them with its 95% interval."""
    total, by_polarity = int(counts.sum()), dict(zip(POLARITIES, counts.tolist(), strict=True))
    return {
        "count": total,
        "intervals": {p: significance.share_interval(n, total) for p, n in by_polarity.items()},
        "polarity": {p: n / max(total, 1) for p, n in by_polarity.items()},
    }


def _of_theme(name: str, counts: Int[np.ndarray, " 3"]) -> dict[str, object]:
    own = _of_texts(counts)
    return {
        "name": name,
        "mentions": own["count"],
        **own["polarity"],
        "intervals": own["intervals"],
    }


def _quotes(theme: Counted, sentences: Mapping[str, ScoredText]) -> list[dict[str, object]]:
    """Return a theme's best distinct quotes, the negative ones and then the positive ones."""
    quotes: list[dict[str, object]] = []
    for polarity in 0, 2:
        tried = theme.candidates[polarity][:_TRIED]
        found = [_quote(candidate, sentences[candidate.sentence], polarity) for candidate in tried]
        distinct: dict[str, dict[str, object]] = {}
        for _, quote in sorted(filter(None, found), key=lambda pair: -pair[0]):
            distinct.setdefault(str(quote["text"]).lower(), quote)
        quotes += list(distinct.values())[: min(_QUOTES, theme.counts[:, polarity].sum())]
    return quotes


def _quote(
    candidate: Candidate, sentence: ScoredText, polarity: int
) -> tuple[float, dict[str, object]] | None:
    """Return the shortest phrase around the term that clearly has its polarity, after its merit."""
    half, probabilities = len(sentence.labels) // 2, sentence.nodes.probabilities
    strengths = (probabilities[:, -half:] if polarity else probabilities[:, :half]).sum(axis=1)
    around = [
        (strength < _STRONG, last - first, strength, sentence.text[start:end])
        for (start, end), (first, last), own, strength in zip(
            sentence.spans(),
            sentence.tree.spans(),
            sentence.nodes.polarities,
            strengths,
            strict=True,
        )
        if start <= candidate.start and candidate.end <= end
        if last - first >= _FEWEST_WORDS and own == polarity
    ]
    if not around:
        return None
    _, size, strength, text = min(around)
    # A few words say more than two do, and are read sooner than twenty.
    merit = candidate.merit + strength / 2 - 0.015 * abs(size - _USUAL_WORDS)
    return merit, {
        "text": text.strip(" ,;:-"),
        "row": candidate.row,
        "polarity": POLARITIES[polarity],
        "sentence": candidate.sentence,
        **({"column": candidate.column} if candidate.column else {}),
    }


def _by_group(
    names: list[str], overall: Int[np.ndarray, "groups 3"], themes: Sequence[Counted]
) -> dict[str, object]:
    """Return each group's shares, and a test of each against the rest."""
    largest = np.argsort(-overall.sum(axis=1), kind="stable")[:_MOST_GROUPS].tolist()
    shown = sorted(names[i] for i in largest)
    if len(names) > len(shown):
        log.warning(
            "of %d groups, all but the %d largest are put in %s", len(names), len(shown), _OTHERS
        )
        shown.append(_OTHERS)
    places = {name: place for place, name in enumerate(shown)}
    groups: dict[str, dict[str, Any]] = {}
    tests = []
    for theme, counts in [(None, overall), *((theme.name, theme.counts) for theme in themes)]:
        merged = np.zeros((len(shown), 3), int)
        np.add.at(merged, [places.get(name, -1) for name in names], counts)
        for name, own in zip(shown, merged, strict=True):
            if theme is None:
                groups[name] = {"name": name, "themes": [], **_of_texts(own)}
            else:
                groups[name]["themes"].append(_of_theme(theme, own))
            rest = merged.sum(axis=0) - own
            is_repeat = len(shown) == 2 and name == shown[0]  # Of two groups there is one test.
            if min(own.sum(), rest.sum()) >= _FEWEST_TESTED and not is_repeat:
                tests.append((name, theme, *significance.against_the_rest(own, rest)))
    corrected = significance.holm([p_value for *_, p_value in tests])
    differences = [
        {
            "group": name,
            "theme": theme,
            "difference": gap,
            "p_value": p_value,
            "significant": p_value < _SIGNIFICANCE_LEVEL,
        }
        for p_value, (name, theme, gap, _) in sorted(
            zip(corrected, tests, strict=True), key=lambda pair: pair[0]
        )
    ]
    return {"groups": list(groups.values()), "differences": differences}
