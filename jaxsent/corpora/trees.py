"""Reads trees in the treebank's brackets, `(3 (2 not) (1 bad))`, in Penn's and in CoNLL-U."""

import collections
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from jaxsent.applied.text.examples import MAX_DEPTH, MAX_WORDS, UNLABELLED, Example, from_spans
from jaxsent.errors import JaxsentError

# Only ASCII space separates tokens: some of the treebank's words hold a no-break space.
_ATOM = r"[^()\s]++"
# An opening bracket comes with any label, word and closing bracket, so a leaf is one token.
_TOKEN = re.compile(rf"\(\s*+(?:({_ATOM})\s*+(?!\)))?(?:({_ATOM})\s*(\))?)?|\)|{_ATOM}", re.ASCII)
_NUMBER = re.compile(r"\+?(\d{1,9})(?:\.0*)?", re.ASCII)
_NO_LABEL = (None, "_", "?", "-1")
_PLAINLY_OPENS = re.compile(rf"\s*\((?:(?:-?\d+|[_?]|ROOT)\s*\(|_ {_ATOM}\)\s*$)")
_OPENS_WITH_TAGS = re.compile(r"\s*\(\s*\(?[A-Z][A-Z\d=-]*\s*\([^\sa-z()]+\s")
_WORD_OUTSIDE_A_LEAF = re.compile(rf"(?:\)|\(\s*{_ATOM}\s+{_ATOM})\s*{_ATOM}", re.ASCII)
_CONLLU = re.compile(r"\s*(?:#.*\n\s*)*[01][-.\d]*(?:\t[^\t\n]*){9}$", re.MULTILINE)
_LABEL_COMMENT = re.compile(r"#\s*label\s*=\s*(.*?)\s*", re.IGNORECASE)


class _SyntaxError(Exception):
    """Carries what was expected, and the offset at which it was."""


def is_tree(text: str, may_be_faulty: bool = True) -> bool:
    """Say whether a text is a tree. Prose may open as one does, but has words outside the leaves.

    With `may_be_faulty`, whatever opens with `(3 (` or `(ROOT (` is one, so that faults are named.

    >>> is_tree("(S (NP (PRP It)) (VP (VBZ works)))"), is_tree("(S (UK 8)) was too small")
    (True, False)
    """
    if (plainly := _PLAINLY_OPENS.match(text)) or _OPENS_WITH_TAGS.match(text):
        return bool(plainly and may_be_faulty) or not _WORD_OUTSIDE_A_LEAF.search(text)
    return "\t" in text and bool(_CONLLU.match(text))


def parse_trees(
    text: str, *, levels: int | None, source: str, first_line: int = 1
) -> Iterator[Example]:
    """Yield the trees in `text`, which may each span lines, by the rules in docs/data.md.

    Args:
      text: bracketed trees, or CoNLL-U.
      levels: labels must lie in 0 … levels − 1. With None, any number is kept, and any other label
        is ignored.
      source: names the input in errors.
      first_line: the line of `source` on which `text` starts.

    >>> [tree] = parse_trees("(3 (_ not) (1 bad))", levels=5, source="example")
    >>> tree.words, tree.labels, tree.children
    (('not', 'bad'), (-1, 1, 3), ((0, 1),))
    """
    if re.match(r"\s*(#|\d+\S*\t)", text):
        for number, sentence in _paragraphs(enumerate(text.split("\n"), first_line)):
            yield _parse_conllu(sentence, levels, source, number)
        return
    tokens = _TOKEN.finditer(text)
    for first in tokens:
        try:
            yield _parse_brackets(first, tokens, levels)
        except _SyntaxError as error:
            message, offset = error.args
            line = first_line + text.count("\n", 0, offset)
            column = offset - text.rfind("\n", 0, offset)
            opened = first_line + text.count("\n", 0, first.start())
            if opened != line:
                message += f" (the tree opens on line {opened})"
            raise JaxsentError(f"{source}, line {line}, column {column}: {message}") from None


def parse_tree(text: str, source: str, number: int) -> Example:
    """Return the one tree of an input or a row, with any labels that are numbers."""
    found = list(parse_trees(text, levels=None, source=source, first_line=number))
    if len(found) != 1:
        raise JaxsentError(
            f"{source}, line {number}: found {len(found)} trees, expected one in each input"
        )
    return found[0]


def _parse_brackets(
    first: re.Match[str], tokens: Iterator[re.Match[str]], levels: int | None
) -> Example:
    """Read one tree. Word i is node i, and inner node j is ~j until the tree ends."""
    if first[0][0] != "(":
        raise _unexpected(first, "'(' to open a bracketed tree, as in (3 (2 not) (1 bad))")
    words: list[str] = []
    children: list[tuple[int, int]] = []
    labels: dict[int, int] = {}
    nodes: list[int] = []  # The children so far of the innermost open bracket.
    stack: list[tuple[re.Match[str], list[int]]] = []  # Each open bracket, with its siblings.
    has_tags = False
    for token in itertools.chain([first], tokens):
        label, word, closing = token.groups()
        if closing:
            if label == "-NONE-" and stack:  # A trace is no word, and a phrase of them no phrase.
                continue
            nodes.append(len(words))
            words.append(word)
        elif word and (following := next(tokens, None)):
            raise _unexpected(following, "')': a node holds one word, or other nodes")
        elif token[0] == ")":
            if (opening := stack[-1][0]).end() == token.start():
                raise _unexpected(token, "a word or a node")
            while len(nodes) > 1:
                right = nodes.pop()
                children.append((nodes[-1], right))
                nodes[-1] = -len(children)
            token, label = opening, opening[1] if nodes else None
            stack[-1][1].extend(nodes)
            nodes = stack.pop()[1]
        elif token[0][0] == "(":
            has_tags = has_tags or (label is not None and label[0].isupper())
            stack.append((token, nodes))
            nodes = []
            continue
        else:
            raise _unexpected(token, "a bracket: each word has its own, as in (2 word)")
        if label not in _NO_LABEL:
            try:
                if (level := _level(label, levels, has_tags)) != UNLABELLED:
                    labels[nodes[-1]] = level
            except ValueError as error:
                raise _SyntaxError(str(error), token.start(1)) from None
        if not stack:
            return _numbered(words, children, labels, first.start())
    raise _SyntaxError("expected a ')' for this '(' before the input ends", stack[-1][0].start())


@functools.lru_cache
def _level(label: str, levels: int | None, has_tags: bool = False) -> int:
    """Return the level that a label spells. A tag is no label."""
    number = _NUMBER.fullmatch(label)
    if number is None and (has_tags or levels is None):
        return UNLABELLED
    if number and (levels is None or int(number[1]) < levels):
        return int(number[1])
    hint = "; train with --levels for another scale" if number else ""
    raise ValueError(
        f"found {label[:40]!r}, expected a label from 0 to {(levels or 0) - 1} or _{hint}"
    )


def _numbered(
    words: list[str], children: list[tuple[int, int]], labels: dict[int, int], offset: int
) -> Example:
    """Number a tree's inner nodes after its words. As an index, ~j counts from the end."""
    if not 0 < (size := len(words)) <= MAX_WORDS:
        raise _SyntaxError(f"a tree must have a word, and at most {MAX_WORDS:,} words", offset)
    number = [*range(size), *reversed(range(size, 2 * size - 1))]
    pairs = [(number[left], number[right]) for left, right in children]
    in_order = [labels.get(node, UNLABELLED) for node in (*range(size), *range(-1, -size, -1))]
    tree = Example(tuple(words), tuple(in_order), tuple(pairs))
    if size > MAX_DEPTH and tree.height() > MAX_DEPTH:
        raise _SyntaxError(f"a tree may be at most {MAX_DEPTH:,} deep", offset)
    return tree


def _unexpected(token: re.Match[str], wanted: str) -> _SyntaxError:
    return _SyntaxError(f"found {token[0].strip()[:40]!r}, expected {wanted}", token.start())


def _parse_conllu(sentence: str, levels: int | None, source: str, first_line: int) -> Example:
    """Read one sentence, without multiword tokens such as 1-2 and empty nodes such as 1.1."""
    words: list[str] = []
    heads, label, number = [], UNLABELLED, first_line - 1
    try:
        for line in sentence.split("\n"):
            number += 1
            if (comment := _LABEL_COMMENT.fullmatch(line)) and comment[1] != "_":
                label = _level(comment[1], levels)
            if re.match(r"#|\d+[-.]\d+\t", line):
                continue
            fields, position = line.split("\t"), str(len(words) + 1)
            if len(fields) < 7 or fields[0] != position or not fields[6].isdecimal():
                raise ValueError(
                    f"expected word {position} in CoNLL-U's columns, with tabs between them and "
                    "the number of its head in the seventh"
                )
            words.append(fields[1])
            heads.append(int(fields[6]))
        number = first_line
        return from_dependencies(words, heads, label)
    except ValueError as error:
        raise JaxsentError(f"{source}, line {number}: {error}") from None


def from_dependencies(
    words: Sequence[str], heads: Sequence[int], label: int = UNLABELLED
) -> Example:
    """Return a binary tree in which each head is joined with its nearest dependents first.

    Of two that are equally near, the left is first. The words keep their order, so a dependent
    whose arc crosses another phrase moves up to the first ancestor that it can join.

    Args:
      words: one sentence.
      heads: each word's head, counted from 1 as in CoNLL-U. A root has 0, and any further root
        depends on the first.
      label: that of the whole sentence.

    >>> format_tree(from_dependencies(["not", "very", "good"], [3, 3, 0], 1))
    '(1 (_ not) (_ (_ very) (_ good)))'
    """
    if len(words) > MAX_DEPTH:
        raise ValueError(f"a dependency tree may have at most {MAX_DEPTH:,} words")
    order = [word for word, head in enumerate(heads) if head == 0][:1]
    above = [head - 1 if head or word == order[0] else order[0] for word, head in enumerate(heads)]
    dependents = collections.defaultdict(list)
    for word, head in enumerate(above):
        dependents[head].append(word)
    for word in order:  # It grows, until it has each word after its head.
        order += dependents[word]
    if not 0 < len(order) == len(heads) == len(words):
        raise ValueError("the heads make no tree: each word's must lead to a root, whose head is 0")

    spans = [(word, word + 1) for word in range(len(words))]  # Each word's phrase so far.
    phrases = []
    for head in reversed(order):
        for word in sorted(dependents[head], key=lambda word: (abs(word - head), word)):
            left, right = sorted([spans[head], spans[word]])
            if left[1] == right[0]:
                spans[head] = left[0], right[1]
                phrases.append(spans[head])
            else:
                dependents[above[head]].append(word)
    return from_spans(words, phrases, {(0, len(words)): label})


def inputs_in(lines: Iterator[str], are_trees: bool) -> Iterator[tuple[int, str]]:
    """Yield a file's inputs, each with the number of its first line.

    An input is a line, a sentence of CoNLL-U, or a tree with the indented lines that close it. In a
    file that opens with a Penn tree or a tree of several lines, a blank line is no input.
    """

    def may_go_on(line: str) -> bool:
        return line.count("(") > line.count(")") and (are_trees or is_tree(line + " (S (NP "))

    opening, line = [], ""
    for line in itertools.islice(lines, 100):
        opening.append(line)
        if line.strip() and not re.match(r"#( |.*=)", line):
            break
    numbered = enumerate(itertools.chain(opening, lines), start=1)
    if _CONLLU.match("\n".join(opening)):
        yield from _paragraphs(numbered)
        return
    skips_blanks = (_OPENS_WITH_TAGS.match(line) and is_tree(line)) or may_go_on(line)
    tree: list[str] = []
    first = depth = 0
    for number, line in numbered:
        if tree and (len(tree) > MAX_WORDS or not re.match(r"\s+\(|\s*\)", line)):
            yield first, "\n".join(tree)
            tree = []
        if tree or may_go_on(line):
            first, depth = (first, depth) if tree else (number, 0)
            depth += line.count("(") - line.count(")")
            tree.append(line)
            if depth <= 0:
                yield first, "\n".join(tree)
                tree = []
        elif line.strip() or not skips_blanks:
            yield number, line
    if tree:
        yield first, "\n".join(tree)


def _paragraphs(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Yield each run of numbered lines between blank ones, unless it has only comments."""
    for _, run in itertools.groupby(lines, key=lambda line: not line[1].strip()):
        numbers, own = zip(*itertools.islice(run, MAX_WORDS), strict=True)
        if any(line.strip() and not line.startswith("#") for line in own):
            yield numbers[0], "\n".join(own)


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
