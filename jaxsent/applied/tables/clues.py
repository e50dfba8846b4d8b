"""The clues to what a column holds: its name, and the look of its cells."""

import re
from collections.abc import Sequence

from jaxsent import scales

SENTENCE = 5  # Words.
TEXT_NAME = re.compile(
    r"((review|full|customer|user) ?)?(text|body|review|sentence|phrase|comment|content|tweet"
    r"|message|feedback|remark|verbatim|(?P<vague>description|post|response|answer))s?"
)
LABEL_NAME = re.compile(r"(star )?rating|label|stars?|sentiment|polarity|score|class|target")
# In Chinese and Japanese each character is a word. An id, a date or an address has none.
_WORD = re.compile(r"[\u3040-\u9fff]|(?<!\S)(?!\S*(?:\d|://|@|[\u3040-\u9fff]))\S*[^\W_]")


def key(name: str) -> str:
    """Return what all the spellings of a column's name share."""
    return " ".join(name.replace("_", " ").casefold().split())


def words(cell: str) -> int:
    """Count the words in a cell."""
    return len(_WORD.findall(cell[:2000]))


def mostly(flags: Sequence[bool]) -> bool:
    return 2 * sum(flags) > len(flags)


def is_value(cell: str) -> bool:
    """Say whether a cell holds a number or a label's usual word."""
    usual = (*scales.POLARITY_WORDS, "true", "false")
    return scales.as_number(cell) is not None or key(cell) in usual


def is_scale(cells: Sequence[str]) -> bool:
    """Say whether cells hold a few short values, which recur if there are enough rows."""
    distinct = {key(cell) for cell in cells if not scales.is_absent(cell)}
    few = len(distinct) <= min(21, max(5, len(cells) // 2))
    return bool(distinct) and few and all(len(value.split()) <= 4 for value in distinct)
