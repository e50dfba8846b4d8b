"""Predictions as HTML with SVG trees: no script, and nothing fetched.

Words run down the page and phrases gather to their left, so a long sentence grows no wider.
"""

import html
from collections.abc import Sequence

from jaxsent.corpora.scales import SIDES
from jaxsent.inference.prediction import Phrase, Prediction
from jaxsent.report.outline import Outline, outline, shade, shortened, turns
from jaxsent.report.tables import printable

_ROW, _STEP, _RADIUS, _MARGIN = 26, 30, 11, 16  # Pixels.
_SIGNS = ("--", "-", "0", "+", "++")
_MOST_SHOWN = 20
_CHARACTER = 8  # The width of one in the tooltip's monospace.
_TIP_CHARACTERS, _WORD_CHARACTERS, _MOST_TURNS = 56, 40, 3

# Text takes the colour of whatever holds it, so a notebook's theme is followed too.
STYLE = """<style>
.jaxsent { font: 15px/1.5 system-ui, sans-serif; margin: 0 0 2.5em; overflow-wrap: anywhere; }
.jaxsent h2 { font-size: 1.15em; }
.jaxsent h3 { font-size: 1em; margin-bottom: 0.3em; }
.jaxsent figure { margin: 1em 0; overflow-x: auto; }
.jaxsent svg { display: block; max-width: none; fill: currentColor; }
.jaxsent path { fill: none; stroke: currentColor; opacity: 0.55; }
.jaxsent text { dominant-baseline: central; white-space: pre; }
.jaxsent .s0 { --fill: #a11a1a; --ink: #fff; }
.jaxsent .s1 { --fill: #f6b9a6; --ink: #000; }
.jaxsent .s2 { --fill: #ececec; --ink: #000; }
.jaxsent .s3 { --fill: #a5cdf0; --ink: #000; }
.jaxsent .s4 { --fill: #14549c; --ink: #fff; }
.jaxsent b { background: var(--fill); color: var(--ink); border: 1px solid; border-radius: 1em;
  padding: 0 0.55em; white-space: nowrap; }
.jaxsent .node circle { fill: var(--fill); stroke: currentColor; }
.jaxsent .node text { fill: var(--ink); font-size: 13px; font-weight: 700; text-anchor: middle; }
.jaxsent .hit { fill: transparent; }
.jaxsent .tip { display: none; pointer-events: none; font: 13px monospace; }
.jaxsent .hit:hover + .tip, .jaxsent .hit:focus + .tip { display: block; }
.jaxsent .tip rect { fill: #222; stroke: #ddd; }
.jaxsent .tip text { fill: #fff; }
.jaxsent .tip .words { fill: currentColor; stroke: none; }
</style>"""
OPENING = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Sentiment of each phrase</title>
{STYLE}
<body style="max-width: 64em; margin: 2em auto; padding: 0 1em">"""
CLOSING = "</body>\n</html>"


def in_notebook(predictions: Sequence[Prediction]) -> str:
    """The first few, drawn in full, since a notebook runs no script."""
    left = len(predictions) - _MOST_SHOWN
    more = f"<p>And {left:,} more.</p>" if left > 0 else ""
    return STYLE + "".join(map(section, predictions[:_MOST_SHOWN])) + more


def section(scored: Prediction) -> str:
    """The verdict, the phrases that turned it, and a tree for each sentence."""

    def quoted(phrase: Phrase | Prediction, width: int) -> str:
        return f"{_badge(scored, phrase)} {_escape(shortened(phrase.text, width))}"

    shape = outline(scored)
    parts = [f"<h2>{quoted(scored, 400)}</h2>", f"<p>{_escape(_chances(scored, scored))}</p>"]
    if found := turns(scored, shape, _MOST_TURNS):
        items = "".join(
            f"<li>{quoted(scored.phrases[a], 80)} → {quoted(scored.phrases[b], 120)}</li>"
            for a, b in found
        )
        parts.append(f"<h3>Phrases that turned the verdict</h3><ul>{items}</ul>")
    for top in shape.sentences:
        if len(shape.sentences) > 1:
            parts.append(f"<h3>{quoted(scored.phrases[top], 400)}</h3>")
        parts.append(f"<figure>{_tree(scored, shape, top)}</figure>")
    # The other classes keep a notebook from typesetting what lies between two dollar signs.
    return f'<section class="jaxsent tex2jax_ignore mathjax_ignore">{"".join(parts)}</section>'


def refusal(message: str) -> str:
    """Stands for an input that could not be scored."""
    return f'<section class="jaxsent"><h2>Not scored</h2><p>{_escape(message)}</p></section>'


def _tree(scored: Prediction, shape: Outline, top: int) -> str:
    nodes = sorted(node for node, _, _ in shape.below(top))  # Words, then each after its parts.
    words = [node for node in nodes if node not in shape.children]
    rows = {node: (float(i), i, i) for i, node in enumerate(words)}  # Its own, first and last.
    heights = dict.fromkeys(words, 0)
    for node in nodes[len(words) :]:
        left, right = shape.children[node]
        rows[node] = (rows[left][0] + rows[right][0]) / 2, rows[left][1], rows[right][2]
        heights[node] = max(heights[left], heights[right]) + 1
    x = {node: _MARGIN + (heights[top] - heights[node]) * _STEP for node in nodes}
    y = {node: round(_MARGIN + rows[node][0] * _ROW) for node in nodes}
    column = x[words[0]] + _RADIUS + 5

    edges = "".join(
        f"M{x[node]} {y[node]}V{y[part]}H{x[part]}"
        for node in nodes[len(words) :]
        for part in shape.children[node]
    )
    parts, tips = [f'<path d="{edges}"/>'], []
    for node in words:
        word = _escape(shortened(scored.phrases[node].text, _WORD_CHARACTERS))
        parts.append(f'<text class="word" x="{column + 8}" y="{y[node]}">{word}</text>')
    box = _CHARACTER * max(_TIP_CHARACTERS, len(_chances(scored, scored)) + 4) + 12
    for node in nodes:
        phrase, (_, first, last) = scored.phrases[node], rows[node]
        tone = shade(scored.labels, phrase.label, phrase.polarity)
        mark = str(phrase.label) if len(str(phrase.label)) <= 2 else _SIGNS[tone]
        circle = f'cx="{x[node]}" cy="{y[node]}" r="{_RADIUS}"'
        parts.append(
            f'<g class="node s{tone}"><circle {circle}/>'
            f'<text x="{x[node]}" y="{y[node]}">{_escape(mark)}</text></g>'
        )
        text, chances = map(
            _escape, (shortened(phrase.text, _TIP_CHARACTERS), _chances(scored, phrase))
        )
        tips.append(
            f'<circle class="hit" {circle} tabindex="0" aria-label="{text}: {chances}"/>'
            f'<g class="tip"><rect class="words" x="{column}" y="{6 + first * _ROW}" width="3" '
            f'height="{(last - first + 1) * _ROW - 6}"/>'
            f'<g transform="translate({x[node] - _RADIUS} {y[node] + _RADIUS + 3})">'
            f'<rect width="{box}" height="46" rx="4"/><text x="6" y="14">{text}</text>'
            f'<text x="6" y="33">{chances}</text></g></g>'
        )
    size = f'width="{column + box}" height="{len(words) * _ROW + 54}"'
    return f'<svg {size} role="group" aria-label="tree of phrases">{"".join(parts + tips)}</svg>'


def _badge(scored: Prediction, phrase: Phrase | Prediction) -> str:
    tone = shade(scored.labels, phrase.label, phrase.polarity)
    name = SIDES[tone]
    label = f"{phrase.label} {name}" if isinstance(phrase.label, int) else phrase.label
    return f'<b class="s{tone}">{_escape(label)}</b>'


def _chances(scored: Prediction, phrase: Phrase | Prediction) -> str:
    pairs = zip(scored.labels, phrase.probabilities, strict=True)
    return " · ".join(f"{label}: {chance:.0%}" for label, chance in pairs)


def _escape(text: str) -> str:
    return html.escape(printable(text))
