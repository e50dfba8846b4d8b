"""Reads and writes the treebank's bracket format: `(3 (2 not) (1 bad))`."""

import dataclasses
import re
from collections.abc import Iterator, Sequence

from jaxsent.applied.text.examples import MAX_DEPTH, MAX_WORDS, UNLABELLED, Example, numbered_tree
from jaxsent.errors import JaxsentError

# Only ASCII space separates tokens: some of the treebank's words hold a no-break space.
_TOKEN = re.compile(r"[()]|[^()\s]+", re.ASCII)
_NUMBER = re.compile(r"\+?(\d{1,9})(?:\.0*)?", re.ASCII)
_NO_LABEL = ("_", "?", "-1")


@dataclasses.dataclass(slots=True)
class _Bracket:
    """A bracket that is still open. Word i is node i; inner node j is ~j until the tree ends."""

    offset: int
    depth: int = 0
    atoms: list[re.Match[str]] = dataclasses.field(default_factory=list)
    nodes: list[int] = dataclasses.field(default_factory=list)


class _SyntaxError(Exception):
    """Carries what was expected, and the offset at which it was."""


def parse_trees(
    text: str, *, levels: int | None, source: str, first_line: int = 1
) -> Iterator[Example]:
    """Yield the trees in `text`, which may each span lines.

    A label may be `_`, `?`, `-1` or left out. A chain of single children is one node, with the
    outermost label that is given. Three or more children branch to the right, by unlabelled nodes.

    Args:
      text: bracketed trees.
      levels: labels must lie in 0 … levels − 1. With None, any number is kept, and any other label
        is ignored.
      source: names the input in errors.
      first_line: the line of `source` on which `text` starts.

    >>> [tree] = parse_trees("(3 (_ not) (1 bad))", levels=5, source="example")
    >>> tree.words, tree.labels, tree.children
    (('not', 'bad'), (-1, 1, 3), ((0, 1),))
    """
    tokens = _TOKEN.finditer(text)
    for first in tokens:
        try:
            yield _parse_tree(first, tokens, levels)
        except _SyntaxError as error:
            message, offset = error.args
            line = first_line + text.count("\n", 0, offset)
            column = offset - text.rfind("\n", 0, offset)
            opened = first_line + text.count("\n", 0, first.start())
            if opened != line:
                message += f" (the tree opens on line {opened})"
            raise JaxsentError(f"{source}, line {line}, column {column}: {message}") from None


def _parse_tree(
    first: re.Match[str], tokens: Iterator[re.Match[str]], levels: int | None
) -> Example:
    if first[0] != "(":
        raise _unexpected(first, "'(' to open a bracketed tree, as in (3 (2 not) (1 bad))")
    words: list[str] = []
    children: list[list[int]] = []
    labels: dict[int, int] = {}
    stack = [_Bracket(first.start())]
    for token in tokens:
        bracket = stack[-1]
        if token[0] == "(":
            if len(bracket.atoms) == 2:
                raise _unexpected(token, "')': a node holds one word, or other nodes")
            if (depth := bracket.depth + max(len(bracket.nodes), 1)) > MAX_DEPTH:
                raise _SyntaxError(f"a tree may be at most {MAX_DEPTH:,} deep", token.start())
            stack.append(_Bracket(token.start(), depth))
            continue
        if token[0] != ")":
            if bracket.nodes or len(bracket.atoms) == 2:
                raise _unexpected(token, "a bracket: each word has its own, as in (2 word)")
            bracket.atoms.append(token)
            continue

        if bracket.nodes:
            node = bracket.nodes.pop()
            while bracket.nodes:
                children.append([bracket.nodes.pop(), node])
                node = ~(len(children) - 1)
        elif bracket.atoms:
            node = len(words)
            words.append(bracket.atoms.pop()[0])
            if len(words) > MAX_WORDS:
                raise _SyntaxError(f"a tree may have at most {MAX_WORDS:,} words", token.start())
        else:
            raise _unexpected(token, "a word or a node")
        if bracket.atoms and bracket.atoms[0][0] not in _NO_LABEL:
            labels[node] = _parse_label(bracket.atoms[0], levels)
        stack.pop()
        if not stack:
            return numbered_tree(words, children, labels)
        stack[-1].nodes.append(node)
    raise _SyntaxError("expected a ')' for this '(' before the input ends", stack[-1].offset)


def _parse_label(token: re.Match[str], levels: int | None) -> int:
    number = _NUMBER.fullmatch(token[0])
    if levels is None:
        return int(number[1]) if number else UNLABELLED
    if number is None or int(number[1]) >= levels:
        hint = "; train with --levels for another scale" if number else ""
        raise _unexpected(token, f"a label from 0 to {levels - 1} or _", hint)
    return int(number[1])


def _unexpected(token: re.Match[str], wanted: str, hint: str = "") -> _SyntaxError:
    return _SyntaxError(f"found {token[0][:40]!r}, expected {wanted}{hint}", token.start())


def format_tree(tree: Example, names: Sequence[str] = ()) -> str:
    """Write a tree as `parse_trees` reads it or, with `names`, with each label by its name."""
    opening: list[list[str]] = [[] for _ in tree.words]
    closing = [0] * len(tree.words)
    for (start, end), label in zip(tree.spans(), tree.labels, strict=True):
        name = "_" if label == UNLABELLED else _escaped(names[label]) if names else label
        opening[start].append(f"({name} ")
        closing[end - 1] += 1
    return " ".join(
        "".join(reversed(before)) + _escaped(word) + ")" * after
        for before, word, after in zip(opening, tree.words, closing, strict=True)
    )


def _escaped(word: str) -> str:
    return word.replace("(", "-LRB-").replace(")", "-RRB-")
