"""A summary as HTML: the overall split, a bar for each theme, and its quotes and their trees."""

from collections.abc import Mapping, Sequence
from typing import Any

from jaxsent.inference.prediction import POLARITIES, Prediction
from jaxsent.report.page import escape, folded

NOTE = "Shares of the texts that mention each theme, with 95% intervals. The sides are a model's."
TESTED = (
    "Each group is tested against all the others, on its share of positive less negative texts, "
    "with Holm's correction for the number of tests."
)
_SIGNS, _TONES = "−0+", (0, 2, 4)
_LEADING, _FINDINGS = 8, 30


def with_interval(figures: Mapping[str, Any], side: str) -> str:
    """A side's share, as in "31% (27–35)"."""
    low, high = figures["intervals"][side]
    if not figures.get("mentions", 1):
        return "-"
    return f"{figures.get('polarity', figures)[side]:.0%} ({100 * low:.0f}–{100 * high:.0f})"


def leading(themes: Sequence[Mapping[str, Any]], side: str) -> list[Mapping[str, Any]]:
    """The themes on which most texts take that side."""
    ranked = sorted(themes, key=lambda theme: -theme[side] * theme["mentions"])
    return [theme for theme in ranked[:_LEADING] if theme[side]]


def differences(data: Mapping[str, Any]) -> list[str]:
    """The significant differences between groups, in words."""
    names = [group["name"] for group in data["groups"]]
    rest = names[0] if len(names) == 2 else "the rest"
    found = [
        f"{test['group']} is more {'positive' if test['difference'] > 0 else 'negative'} than "
        f"{rest} {'overall' if test['theme'] is None else 'about ' + test['theme']}, by "
        f"{100 * abs(test['difference']):.0f} points (p = {test['p_value']:.1g})"
        for test in data["differences"]
        if test["significant"]
    ]
    more = [f"and {len(found) - _FINDINGS} more, which the JSON lists"] * (len(found) > _FINDINGS)
    return found[:_FINDINGS] + more or ["None."]


def as_html(data: Mapping[str, Any], sentences: Mapping[str, Prediction]) -> str:
    """`sentences` has a prediction for each one that is quoted."""
    parts = [
        f"<h1>{data['count']:,} text{'s' * (data['count'] != 1)}</h1>",
        _bar(data),
        _in_words(data),
    ]
    if data["themes"]:
        parts.append(f"<h2>Themes</h2><p>{NOTE} Open a theme for its quotes.</p>")
    for place, theme in enumerate(data["themes"]):
        parts.append(f'<details class="theme"><summary>{_row(theme, theme["mentions"])}</summary>')
        parts += [_in_words(theme), f"<p>Written as: {escape(', '.join(theme['words']))}</p>"]
        for quote in theme["quotes"]:
            side = POLARITIES.index(quote["polarity"])
            badge = f'<b class="s{_TONES[side]}">{quote["polarity"]}</b>'
            heading = f"{badge} <q>{escape(quote['text'])}</q> <small>row {quote['row']}</small>"
            parts.append(folded(heading, sentences[quote["sentence"]]))
        for group in data.get("groups", ()):
            own = group["themes"][place]
            parts += (
                [_row(own | {"name": group["name"]}, own["mentions"])] if own["mentions"] else []
            )
        parts.append("</details>")
    if "by" in data:
        parts += [
            f"<h2>By {escape(data['by'])}</h2>",
            *(_row(g, g["count"]) for g in data["groups"]),
        ]
        items = "".join(f"<li>{escape(line)}</li>" for line in differences(data))
        parts.append(
            f"<h3>Differences that are more than noise</h3><ul>{items}</ul><p>{TESTED}</p>"
        )
    return f'<section class="jaxsent overview">{"".join(parts)}</section>\n'


def _row(figures: Mapping[str, Any], count: int) -> str:
    name = f'<span class="name">{escape(figures["name"])} <small>{count:,}</small></span>'
    return f'<span class="row">{name}{_bar(figures)}</span>'


def _bar(figures: Mapping[str, Any]) -> str:
    """Its parts differ in place, sign and pattern, as well as in colour."""
    found = figures.get("polarity", figures)
    parts = "".join(
        f'<span class="s{tone}" style="flex-grow: {found[side]:.3f}">'
        + (f"{sign} {found[side]:.0%}" if found[side] >= 0.16 else "")
        + "</span>"
        for side, sign, tone in zip(POLARITIES, _SIGNS, _TONES, strict=True)
        if found[side]
    )
    label = ", ".join(f"{side} {found[side]:.0%}" for side in POLARITIES)
    return f'<span class="bar" role="img" aria-label="{label}" title="{label}">{parts}</span>'


def _in_words(figures: Mapping[str, Any]) -> str:
    parts = (
        f'<b class="s{tone}">{sign} {side}</b> {with_interval(figures, side)}'
        for side, sign, tone in zip(POLARITIES, _SIGNS, _TONES, strict=True)
    )
    return f'<p class="sides">{"".join(f"<span>{part}</span> " for part in parts)}</p>'
