"""Draws a scored text as a tree of phrases in the terminal. The web page shares its shades."""

from collections.abc import Sequence

import numpy as np

from jaxsent.applied.report.grids import printable, shortened
from jaxsent.applied.text.examples import Label
from jaxsent.applied.text.scored import POLARITIES, UNSCORED, ScoredText, Sentiment, Unscored
from jaxsent.scales import POLARITY_WORDS

WIDTH = 160
_STYLES = ("1;31", "31", "0", "36", "1;36")  # Red against cyan, which few readers confuse.
_DEEPEST_INDENT = 30
_NARROWEST_TEXT = 24

_FAINTEST = 0.3  # In a text whose shares are all smaller, none is shown as strong.


def as_text(scored: ScoredText | Unscored, *, colour: bool = False, width: int = WIDTH) -> str:
    """Return a line for each phrase, with its label, polarity and score, under its parent's.

    A text of several sentences has its own line first, and the sentences as its parts.
    """
    if isinstance(scored, Unscored):
        head = f"unscored ({UNSCORED[scored.reason]})  "
        text = shortened(scored.text, max(_NARROWEST_TEXT, width - len(head)))
        return (head + printable(text)).rstrip()
    room = max(len(printable(str(label))) for label in scored.labels)

    def line(text: str, branch: str, sentiment: Sentiment) -> str:
        label, score, _, polarity = sentiment
        tone = shade(scored.labels, label, polarity)
        meaning = "" if score is None else f" {POLARITY_WORDS[tone]:<13} {score:+5.2f}"
        head = f"{printable(str(label)):>{room}}{meaning}  "
        text = printable(shortened(text, max(_NARROWEST_TEXT, width - len(head + branch))))
        if colour:
            head, text = (f"\x1b[{_STYLES[tone]}m{part}\x1b[0m" for part in (head, text))
        return (head + branch + text).rstrip()

    spans, sentences = scored.spans(), scored.sentences()
    sentiments = scored.nodes.sentiments(scored.labels)
    alone = len(sentences) == 1
    lines = [] if alone else [line(scored.text, "", scored.whole)]
    for top in sentences:
        lasts: list[bool] = []  # Whether each node on the way down is the last of its parent's.
        for node, depth, is_right in scored.walk(top):
            lasts[depth:] = [is_right if depth else top == sentences[-1]]
            shown = lasts[max(int(alone), depth + 1 - _DEEPEST_INDENT) :]
            stems = "".join("  " if done else "│ " for done in shown[:-1])
            fork = ("└ " if shown[-1] else "├ ") if shown else ""
            lines.append(line(scored.text[slice(*spans[node])], stems + fork, sentiments[node]))
    lines += [f"towards {printable(term)}: {own}" for term, own in scored.aspects.items() if own]
    return "\n".join([*lines, *_why(scored, colour, width)])


def _why(scored: ScoredText, colour: bool, width: int) -> list[str]:
    """Return lines of the words in order, each with its share of the score."""
    if not (scored.shares and scored.shares.weights):
        return []
    lines, used = ["why:"], len("why:")
    words = [*scored.explained(), ("(baseline)", 0, 0, scored.shares.baseline)]
    for (text, _, _, weight), tone in zip(
        words, [*word_shades(scored.shares.weights), 2], strict=True
    ):
        item = f"{printable(shortened(text, _NARROWEST_TEXT))} {weight:+.2f}"
        if used + 2 + len(item) > width:
            lines.append(" " * (used := len("why:")))
        lines[-1] += f"  \x1b[{_STYLES[tone]}m{item}\x1b[0m" if colour else f"  {item}"
        used += 2 + len(item)
    return lines


def shade(labels: Sequence[Label], label: Label, polarity: str | None) -> int:
    """Return an index into `POLARITY_WORDS`. It is "very" so near an end of a long scale."""
    if polarity is None:
        return 2
    offset = 2 * labels.index(label) / (len(labels) - 1) - 1
    sign = POLARITIES.index(polarity) - 1
    return 2 + sign * (2 if sign * offset > 0.7 and len(labels) > 3 else 1)


def word_shades(weights: Sequence[float]) -> list[int]:
    """Return a shade for each word's share of a score, by its size beside the largest."""
    largest = max([_FAINTEST, *map(abs, weights)])
    steps = np.digitize(np.abs(weights), [0.15 * largest, 0.6 * largest])
    return (2 + np.sign(weights) * steps).astype(int).tolist()
