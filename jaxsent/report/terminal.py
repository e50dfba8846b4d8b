"""A prediction as a tree of phrases in the terminal."""

from jaxsent.corpora.scales import SIDES
from jaxsent.inference.prediction import Prediction
from jaxsent.report.outline import outline, shade, shortened
from jaxsent.report.tables import printable
from jaxsent.text.examples import Label

_STYLES = ("1;31", "31", "0", "36", "1;36")  # Red against cyan, which few readers confuse.
_DEEPEST_INDENT = 30
_NARROWEST_TEXT = 24


def as_text(scored: Prediction, *, colour: bool = False, width: int = 160) -> str:
    """A line for each phrase: its label, side and score, and its text under its whole.

    A text of several sentences has its verdict first, and the sentences as its parts.
    """
    room = max(len(printable(str(label))) for label in scored.labels)

    def line(text: str, branch: str, label: Label, score: float, _: object, polarity: str) -> str:
        tone = shade(scored.labels, label, polarity)
        head = f"{printable(str(label)):>{room}} {SIDES[tone]:<13} {score:+5.2f}  "
        text = printable(shortened(text, max(_NARROWEST_TEXT, width - len(head + branch))))
        if colour:
            head, text = (f"\x1b[{_STYLES[tone]}m{part}\x1b[0m" for part in (head, text))
        return (head + branch + text).rstrip()

    shape = outline(scored)
    alone = len(shape.sentences) == 1
    lines = (
        [] if alone else [line(scored.text, "", scored.label, scored.score, (), scored.polarity)]
    )
    for top in shape.sentences:
        lasts: list[bool] = []  # Whether each node on the way down is the last of its parent's.
        for node, depth, last in shape.below(top):
            lasts[depth:] = [last if depth else top == shape.sentences[-1]]
            shown = lasts[max(int(alone), depth + 1 - _DEEPEST_INDENT) :]
            stems = "".join("  " if done else "│ " for done in shown[:-1])
            fork = ("└ " if shown[-1] else "├ ") if shown else ""
            lines.append(
                line(scored.text[slice(*shape.spans[node])], stems + fork, *shape.rows[node])
            )
    return "\n".join(lines)
