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
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from jaxsent.applied.report import trends, wording
from jaxsent.applied.report.grids import legible, printable
from jaxsent.applied.report.outline import shade, shortened, turns, word_shades
from jaxsent.applied.report.wording import Summary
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


def whole_page(
    summary: Summary | None, lines: Iterable[str] | None = None, labels: Sequence[Label] = ()
) -> Iterator[str]:
    """Yield the parts of a page that has a summary, the lines from `input_line`, or both.

    `labels` are those of the lines' badges, if they have an order.
    """
    template = _templates().get_template("page.html")
    return template.generate(
        summary=summary, lines=lines, labels=labels, today=datetime.date.today()
    )


def of_sections(sections: Iterable[tuple[object, ...]]) -> str:
    """Return a page of a report's titled tables."""
    return _templates().get_template("page.html").render(sections=sections, lines=None)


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
    figures = np.column_stack(
        [scored.nodes.levels, shades, np.round(50 * scored.nodes.probabilities)]
    )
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
        trends=trends,
        legible=legible,
        listed=listed,
        packed=packed,
        shade=shade,
        shortened=shortened,
        turns=turns,
        word_shades=word_shades,
    )
    return environment
