"""Predictions as HTML that fetches nothing.

A page packs each tree into an attribute, and `page.js` draws it when it is opened. A notebook may
run no script, so its few trees are written out, in the same markup.
"""

import base64
import functools
import hashlib
import html
import itertools
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxsent.corpora.scales import SIDES
from jaxsent.inference.prediction import Phrase, Prediction, nodes_of
from jaxsent.report.outline import outline, shade, shortened, turns
from jaxsent.report.tables import printable

_SIGNS = ("--", "-", "0", "+", "++")
_MOST_SHOWN, _MOST_TURNS = 20, 3


@functools.cache
def _asset(suffix: str) -> str:
    return Path(__file__).with_suffix(suffix).read_text(encoding="utf-8")


def opening() -> str:
    """The page's policy lets only its own script run."""
    digest = base64.b64encode(hashlib.sha256(_asset(".js").encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>Sentiment</title>
<style>{_asset(".css")}</style>
<script>{_asset(".js")}</script>
<body style="max-width: 56em; margin: 2em auto; padding: 0 1em">
"""


CLOSING = "</body>\n</html>"


def folded(heading: str, scored: Prediction) -> str:
    """A line of HTML that opens to the prediction's trees."""
    data = html.escape(_packed(scored), quote=False).replace("'", "&#39;")
    tree = f" data-tree='{data}'" if nodes_of(scored).offsets else ""
    return f"<details{tree}><summary>{heading}</summary></details>"


def verdict(scored: Prediction, row: int) -> str:
    """An input's line on the page."""
    return folded(f"{_quoted(scored, scored, 200)} <small>row {row}</small>", scored)


def refusal(message: str) -> str:
    """Stands for an input that could not be scored."""
    return f"<p>Not scored: {escape(message)}</p>"


def _packed(scored: Prediction) -> str:
    """JSON for `page.js`. Offsets are gaps, and a child is how far it stands before its parent.

    A node's level, shade and probabilities in fiftieths are a character each, from "(" up.
    """
    nodes, shape = nodes_of(scored), outline(scored)
    scores, names = nodes.own_scores(), [printable(str(label)) for label in scored.labels]
    shades = [shade(scored.labels, label, polarity) for label, _, _, polarity in shape.rows]
    columns = (
        scores.levels[: len(shades)],
        shades,
        np.round(50 * scores.probabilities[: len(shades)]),
    )
    text = "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in scored.text)
    parts = [
        *(text, names, [name if len(name) <= 2 else "" for name in names], SIDES),
        np.diff([0, *itertools.chain(*nodes.offsets)]).tolist(),
        [node - child for node, pair in shape.children.items() for child in pair],
        "".join(map(chr, np.column_stack(columns).astype(int).ravel() + 40)),
        *(shape.sentences, turns(scored, shape, _MOST_TURNS)),
    ]
    return json.dumps(parts, ensure_ascii=False, separators=(",", ":"))


def in_notebook(predictions: Sequence[Prediction]) -> str:
    """The first few, drawn in full."""
    left = len(predictions) - _MOST_SHOWN
    more = f"<p>And {left:,} more.</p>" if left > 0 else ""
    return (
        f"<style>{_asset('.css')}</style>" + "".join(map(_drawn, predictions[:_MOST_SHOWN])) + more
    )


def _drawn(scored: Prediction) -> str:
    shape, phrases = outline(scored), scored.phrases
    parts = [f"<h2>{_quoted(scored, scored, 400)}</h2>"]
    if found := turns(scored, shape, _MOST_TURNS):
        pairs = (" → ".join(_quoted(scored, phrases[node], 120) for node in pair) for pair in found)
        parts.append(f"<h3>Phrases that turned the verdict</h3><ul><li>{'<li>'.join(pairs)}</ul>")
    for top in shape.sentences:
        parts += [f"<h3>{_quoted(scored, phrases[top], 400)}</h3>"] * (len(shape.sentences) > 1)
        parts.append("<figure>")
        level = -1
        for node, depth, _ in shape.below(top):
            parts.append(
                "</div>" * (level + 1 - depth) + f'<div class="node">{_mark(scored, phrases[node])}'
            )
            if node not in shape.children:
                parts.append(
                    f'<span class="word">{escape(shortened(phrases[node].text, 120))}</span>'
                )
            level = depth
        parts.append("</div>" * (level + 1) + "</figure>")
    # The other classes keep a notebook from typesetting what lies between two dollar signs.
    return f'<section class="jaxsent tex2jax_ignore mathjax_ignore">{"".join(parts)}</section>'


def _mark(scored: Prediction, phrase: Phrase) -> str:
    tone = shade(scored.labels, phrase.label, phrase.polarity)
    mark = str(phrase.label) if len(str(phrase.label)) <= 2 else _SIGNS[tone]
    pairs = zip(scored.labels, phrase.probabilities, strict=True)
    chances = " · ".join(f"{label}: {chance:.0%}" for label, chance in pairs)
    return f'<b class="s{tone}" title="{escape(chances)}">{escape(mark)}</b>'


def _quoted(scored: Prediction, phrase: Phrase | Prediction, width: int) -> str:
    tone = shade(scored.labels, phrase.label, phrase.polarity)
    label = f"{phrase.label} {SIDES[tone]}" if isinstance(phrase.label, int) else phrase.label
    return f'<b class="s{tone}">{escape(label)}</b> {escape(shortened(phrase.text, width))}'


def escape(text: str) -> str:
    return html.escape(printable(text))
