"""Says what is an emoji and what it is called, from the pinned `emoji` package.

Nothing here goes by the Unicode version of Python or of `regex`, so scores do not either.
"""

import functools
import re
import unicodedata
from typing import Any

# The two sets of names that a vocabulary may have learned with. CLDR's short names say what an
# emoji means. Unicode's describe the glyph of its first character, and stop at Unicode 14.
CLDR, UNICODE = "cldr", "unicode"

_SKIN_TONES = "\U0001f3fb-\U0001f3ff"
_FLAG_LETTERS = "\U0001f1e6-\U0001f1ff"
_RESERVED = "\U0001fa70-\U0001faff"  # The block in which new emoji are made.
_MODIFIERS = f"[{_SKIN_TONES}\ufe0e\ufe0f\u20e3\u200c\u0300-\u036f\U000e0020-\U000e007f]"
_VARIANTS = re.compile(f"[{_SKIN_TONES}\ufe0e\ufe0f]")


@functools.cache
def _data() -> dict[str, dict[str, Any]]:
    import emoji  # Text with no emoji or emoticon does not pay for the import.

    return emoji.EMOJI_DATA


@functools.cache
def first_character() -> str:
    """Return a pattern for a character that starts an emoji."""
    codes = {ord(key) for key in _data() if len(key) == 1 and not _VARIANTS.match(key)}
    # As ranges it compiles ten times as fast.
    firsts, lasts = (sorted(c for c in codes if c + step not in codes) for step in (-1, 1))
    ranges = "".join(f"{chr(a)}-{chr(b)}" for a, b in zip(firsts, lasts, strict=True))
    return f"[{ranges}{_FLAG_LETTERS}{_RESERVED}]"


def whole() -> str:
    """Return a pattern for a whole emoji: a flag, or joined characters with their modifiers."""
    part = f"{first_character()}{_MODIFIERS}*"
    return f"[{_FLAG_LETTERS}]{{2}}{_MODIFIERS}*|{part}(?:\u200d(?:{part})?)*"


def may_be_in(text: str) -> bool:
    """Say whether a text may have an emoji. Accents and curly quotes need not load their table."""
    return not text.isascii() and (max(text) >= "‼" or "©" in text or "®" in text)


def is_emoji(word: str) -> bool:
    """Say whether a token starts as an emoji does."""
    return may_be_in(word) and bool(re.match(first_character(), word))


def form_of(token: str, names: str) -> str:
    """Return an emoji as a vocabulary holds it, without its skin tone."""
    form = _VARIANTS.sub("", token)
    return form if names == CLDR and form in _short_names() else token[0]


def name_of(form: str, names: str) -> list[str]:
    """Return the words of an emoji's name, or none if it has no name.

    >>> name_of("😤", CLDR)
    ['face', 'with', 'steam', 'from', 'nose']
    """
    if names == CLDR:
        return re.findall(r"[^\W_]+", _short_names().get(form, "").lower())
    first, listed = form[0], _data().get(form[0])
    is_after_unicode_14 = listed["E"] > 14 if listed else first >= _RESERVED[0]
    return [] if is_after_unicode_14 else unicodedata.name(first, "").lower().split()


def of_shortcode(code: str) -> str:
    """Return the emoji that a name between colons stands for, or else the name. A tone is nothing.

    >>> of_shortcode(":-1:"), of_shortcode(":skin-tone-2:"), of_shortcode(":sigh:")
    ('👎', '', ':sigh:')
    """
    import emoji

    return "" if code.startswith(":skin-tone-") else emoji.emojize(code, language="alias")


def every_form() -> list[str]:
    """Return every emoji that has a short name, as a vocabulary holds it."""
    return [form for form in _short_names() if is_emoji(form)]


@functools.cache
def _short_names() -> dict[str, str]:
    toneless = (key for key in _data() if not re.search(f"[{_SKIN_TONES}]", key))
    return {_VARIANTS.sub("", key): _data()[key]["en"] for key in toneless}
