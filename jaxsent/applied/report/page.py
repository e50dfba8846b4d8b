"""Renders predictions and summaries as HTML that fetches nothing, from `templates/`.

A page packs each tree into an attribute, and `trees.js` draws it when it is opened. A notebook may
run no script, so its few trees are written out, in the same markup.
"""

import base64
import datetime
import functools
import hashlib
import html
import itertools
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from jaxsent.applied.report import wording
from jaxsent.applied.report.grids import legible, printable, shortened
from jaxsent.applied.report.terminal import shade, word_shades
from jaxsent.applied.report.wording import Figures, Summary
from jaxsent.applied.tables.table import listed
from jaxsent.applied.text.examples import Label
from jaxsent.applied.text.scored import POLARITIES, UNSCORED, Answer, ScoredText, Unscored
from jaxsent.errors import JaxsentError
from jaxsent.scales import POLARITY_WORDS

if TYPE_CHECKING:
    import jinja2

_TEMPLATES = Path(__file__).with_name("templates")
_MOST_IN_A_NOTEBOOK = 20
_WITH_DASHES = re.compile(r"\b\d{1,4}(?:[–-]Q?\d{1,3}){1,2}\b")  # A line must not break at those.
_MOST_DOTS, _MOST_TURNS = 40, 3

Series = dict[str, str]  # The paths of a chart's line, band and dots, in a square of side 100.


def whole_page(
    summary: Summary | None,
    lines: Iterable[str] | None = None,
    labels: Sequence[Label] = (),
    sections: Iterable[tuple[object, ...]] = (),
) -> Iterator[str]:
    """Yield the parts of a page of a summary, the lines from `input_line`, or a report's tables.

    `labels` are those of the lines' badges, if they have an order.
    """
    parts = {"summary": summary, "lines": lines, "labels": labels, "sections": sections}
    return _templates().get_template("page.html").generate(parts, today=datetime.date.today())


def input_line(answer: Answer) -> str:
    """Return an input's line of the page, which opens to its trees."""
    if not isinstance(answer.result, JaxsentError):  # Its markup may hide a comment or a token.
        answer = answer._replace(result=answer.result.shown())
    return _templates().get_template("line.html").render(answer._asdict())


def in_notebook(texts: Iterable[ScoredText | Unscored], count: int) -> str:
    """Draw the first few of `count` texts in full."""
    shown = [text.shown() for text in itertools.islice(texts, _MOST_IN_A_NOTEBOOK)]
    return _templates().get_template("notebook.html").render(texts=shown, left=count - len(shown))


def packed(scored: ScoredText) -> str:
    """Return the tree of a text as the compact JSON that `trees.js` reads.

    An offset is the gap from the one before, and a child is how far it stands before its parent.
    A node's level, shade and probabilities in fiftieths are one character each, from "(" up.
    """
    names = [printable(str(label)) for label in scored.labels]
    sentiments = scored.nodes.sentiments(scored.labels)
    shades = [shade(scored.labels, own.label, own.polarity) for own in sentiments]
    fiftieths = np.round(50 * scored.nodes.probabilities)
    figures = np.column_stack([scored.nodes.levels, shades, fiftieths])
    parts = [
        names,
        [name if len(name) <= 2 else "" for name in names],
        POLARITY_WORDS if scored.whole.polarity else None,
        np.diff([0, *itertools.chain(*scored.offsets)]).tolist(),
        [node - child for node in range(len(shades)) for child in scored.children(node)],
        "".join(map(chr, figures.astype(int).ravel() + ord("("))),
        scored.sentences(),
        turns(scored),
    ]
    return json.dumps(parts, ensure_ascii=False, separators=(",", ":"))


def turns(scored: ScoredText) -> list[tuple[int, int]]:
    """Return (part, whole) where a phrase loses the polarity of a part, largest changes first.

    A whole that is merely neutral counts if it moved the expected label by a quarter of the scale.
    """
    expected = (scored.nodes.probabilities @ np.linspace(0, 1, len(scored.labels))).tolist()
    signs, found = (scored.nodes.polarities - 1).tolist(), []
    for top in scored.sentences():
        for whole, _, _ in scored.walk(top):
            for part in scored.children(whole):
                change = abs(expected[whole] - expected[part])
                is_lost = signs[part] and signs[part] != signs[whole]
                if is_lost and (signs[whole] or change > 0.25):
                    found.append((change, part, whole))
    return [(part, whole) for _, part, whole in sorted(found, reverse=True)[:_MOST_TURNS]]


@functools.cache
def _templates() -> "jinja2.Environment":
    import jinja2  # The other formats do not pay for the import.
    import markupsafe

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        # Markup is a subclass of str. Any other string may be a user's, with control characters.
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )

    def isolated(sentence: str) -> markupsafe.Markup:
        """Give each name in one of `wording`'s sentences an element, and each date or range."""
        parts = (html.escape(printable(part)) for part in re.split("[\u2068\u2069]", sentence))
        marked = "".join(f"<bdi>{own}</bdi>" if i % 2 else own for i, own in enumerate(parts))
        return markupsafe.Markup(_WITH_DASHES.sub(r'<span class="whole">\g<0></span>', marked))

    def joined(*names: str) -> str:
        return "\n".join((_TEMPLATES / name).read_text("utf-8") for name in names)

    script = joined("trees.js", "page.js")
    environment.filters["isolated"] = isolated
    environment.globals.update(
        tree_style=joined("trees.css"),
        page_style=joined("trees.css", "page.css"),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        POLARITIES=POLARITIES,
        UNSCORED=UNSCORED,
        POLARITY_WORDS=POLARITY_WORDS,
        wording=wording,
    )
    for_texts = legible, listed, packed, shade, shortened, turns, word_shades
    for helper in (*for_texts, chart_of_change, chart_of_polarity, axis_labels):
        environment.globals[helper.__name__] = helper
    return environment


def chart_of_change(change: Figures) -> tuple[float, Series]:
    """Return a round share for the top of the axis, and the share that changed in each period."""
    shares = [n / max(size, 1) for n, size in zip(change["counts"], change["sizes"], strict=True)]
    step = 0.1 if max(shares) > 0.1 else 0.02
    top = math.ceil(round(max(shares) / step, 6)) * step
    return top, _series(change["sizes"], [[share / top] * 3 for share in shares])


def chart_of_polarity(periods: Sequence[Figures], polarity: str) -> Series:
    """Return a polarity's share in each period, with its interval, on an axis up to 100%."""
    heights = [[own["polarity"][polarity], *own["intervals"][polarity]] for own in periods]
    return _series([own["count"] for own in periods], heights)


def axis_labels(periods: Sequence[Figures], most: int) -> list[tuple[float, str]]:
    """Return the places and names of evenly spaced periods, back from the latest."""
    placed = zip(_across(len(periods)), (own["name"] for own in periods), strict=True)
    return list(placed)[:: -max(1, math.ceil((len(periods) - 1) / (most - 1)))]


def _across(count: int) -> list[float]:
    return [100 * place / (count - 1) for place in range(count)] if count > 1 else [50]


def _series(sizes: Sequence[int], heights: Sequence[Sequence[float]]) -> Series:
    """Draw each period's height between its low and its high. An empty period breaks the line."""
    line, band, dots = "", "", ""
    placed = zip(sizes, _across(len(sizes)), heights, strict=True)
    for has_texts, run in itertools.groupby(placed, lambda one: one[0] > 0):
        if has_texts:
            points = ([f"{x:.2f},{100 - 100 * y:.2f}" for y in own] for _, x, own in run)
            middles, lows, highs = zip(*points, strict=True)
            line, band = f"{line}M{' '.join(middles)}", f"{band}M{' '.join(lows + highs[::-1])}Z"
            if len(sizes) <= _MOST_DOTS or len(middles) == 1:
                dots += "".join(f"M{point}h0" for point in middles)
    return {"line": line, "band": band, "dots": dots}
