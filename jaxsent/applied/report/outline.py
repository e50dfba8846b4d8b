"""What the terminal and the web page both show of a scored text."""

from collections.abc import Sequence

import numpy as np

from jaxsent.applied.text.examples import Label
from jaxsent.applied.text.scored import POLARITIES, ScoredText

_FAINTEST = 0.3  # In a text whose shares are all smaller, none is shown as strong.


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


def turns(scored: ScoredText, most: int = 3) -> list[tuple[int, int]]:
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
    return [(part, whole) for _, part, whole in sorted(found, reverse=True)[:most]]


def shortened(text: str, width: int) -> str:
    """Return the text on one line, with its middle left out if it is longer than `width`."""
    if len(text) > width:
        text = f"{text[: (width - 3) // 2]} … {text[-((width - 2) // 2) :]}"
    return " ".join(text.split())
