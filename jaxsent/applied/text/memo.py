"""Remembers a function's answer for each word, within a fixed amount of memory."""

from collections.abc import Callable
from typing import TypeVar

_MOST_WORDS, _LONGEST_WORD = 2**16, 40

Value = TypeVar("Value")


class Memo(dict[str, Value]):
    """A dict that works out what it lacks. A full one starts again, and a long word is not kept.

    Unlike `lru_cache` it keeps no order, and it limits what one entry can hold.
    """

    def __init__(self, function: Callable[[str], Value]) -> None:
        self._function = function

    def __missing__(self, word: str) -> Value:
        value = self._function(word)
        if len(self) >= _MOST_WORDS:
            self.clear()
        if len(word) <= _LONGEST_WORD:
            self[word] = value
        return value
