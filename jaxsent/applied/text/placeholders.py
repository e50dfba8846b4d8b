"""Tells a text that says something from an empty cell, or from what an export puts in one."""

import re

import regex

from jaxsent.applied.text.informal import EMOTICON

_CONTENT = regex.compile(r"[\p{L}\p{N}\p{So}\p{Emoji_Presentation}]")
_MISSING = r"n ?[/.]? ?a|n/d|null|none|nil|nan|nat|undefined|\\n|#(?:n/a|(?:value|ref|name|null)!?)"
# These are a placeholder only between brackets, since "Empty" or "Deleted" may be what was said.
_NOTICE = (
    r"(?:(?:comment|message|post) )?(?:deleted|removed)(?: by [a-z ]{1,30})?|redacted|blank|empty"
    r"|missing|not set|no (?:text|comment|content|data|value)|(?:media|image|video|audio) omitted"
)
_PLACEHOLDER = re.compile(
    rf"[\s(\[<\"'-]*(?:{_MISSING})[\s)\]>\"'.?-]*|\s*[(\[<] ?(?:{_NOTICE}) ?[)\]>]\s*"
    r"|\s*(?:this message was deleted|you deleted this message)\.?\s*",
    re.IGNORECASE,
)
_LONGEST = 200  # Characters.


def is_blank(text: str) -> bool:
    """Say whether a text without markup has no word, number or emoji, or is only a placeholder.

    >>> [is_blank(text) for text in ("...", "N/A", "[deleted]", "Deleted!", ":(", "2/5")]
    [True, True, True, False, False, False]
    """
    if not _CONTENT.search(text):
        return not any(EMOTICON.fullmatch(s.rstrip(".,!?")) for s in text[:_LONGEST].split())
    return len(text) <= _LONGEST and bool(_PLACEHOLDER.fullmatch(text))
