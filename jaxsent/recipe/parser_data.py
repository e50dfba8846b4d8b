"""The bundled parser's training data: the treebank, and a larger parser's trees of other text.

The treebank has only whole sentences that end in a full stop. People also type fragments, lists
and clauses with no stop, so its own phrases are made into those.
"""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from jaxsent.applied.inference.model import frozen_parser
from jaxsent.applied.inference.parsing import parse
from jaxsent.applied.text import informal
from jaxsent.applied.text.examples import Example, Nested, from_nested
from jaxsent.applied.text.tokens import split_text
from jaxsent.corpora.corpus import Corpus, checksum_of
from jaxsent.files import PathLike
from jaxsent.recipe import everyday, texts
from jaxsent.recipe.frames import clauses, grammar

T = TypeVar("T")

_CORPORA = (
    *("dynasent", "support", "support_messages", "hotels_cars", "bank_complaints", "news"),
    *("business", "reddit", "tweets", "apps", "clothing", "products", "survey", "films"),
)
_OTHER_TEXTS = 5000  # From each corpus.
_FRAGMENTS = 6000
_TEXTS_A_FRAME = 20
_LONGEST = 32  # Words.
_LINKS = ((",", "but"), (",", "but"), ("but",), (",",), (",",), (",", "and"), ("-",))
_ENDINGS = (".", ".", ".", "!", "...", "", "", "", "🙂", "😢")
_OPENERS = informal.word_set("a an the not no very too so it this i you nothing never just far")


def corpus(data_dir: PathLike | None) -> Corpus:
    """Return the treebank's trees, with fragments and with model-parsed everyday sentences."""
    rng = np.random.default_rng(0)
    gold = everyday.treebank(data_dir, "train")
    stopped = []
    for name in _CORPORA:
        for text in everyday.sample(texts.texts_of(data_dir, name), _OTHER_TEXTS):
            split = split_text(text, "a text", respell=True)[1]
            words = split.words[slice(*split.sentence_spans()[0])]
            while words and not words[-1][-1].isalnum():
                words = words[:-1]
            stopped += [Example((*words, "."))] if 2 < len(words) < _LONGEST else []
    silver = [_nested(tree)[-1] for tree in parse(frozen_parser(), stopped)]

    # Sentences without their full stop, and then fragments, alone or joined in pairs.
    roots = [*silver, *(_nested(tree)[-1] for tree in gold[::2] if tree.children)]
    bodies = [root[0] for root in roots if root[1] == "."]
    phrases = [
        node
        for tree in gold
        for node, (start, end) in zip(_nested(tree), tree.spans(), strict=True)
        if 2 <= end - start <= 7
        and informal.is_word(tree.words[end - 1])
        and tree.words[start].lower() in _OPENERS
    ]
    negated = [node for node in phrases if str(node[0]).lower() in ("not", "no", "never")]
    for _ in range(min(_FRAGMENTS, len(gold))):
        left, right = (
            _one_of(negated if rng.random() < 0.15 and negated else phrases, rng) for _ in range(2)
        )
        for link in _one_of(_LINKS, rng):
            left = left, link  # The treebank's way: ((X ,) but) Y.
        bodies.append((left, right) if rng.random() < 0.7 else right)
    ended = ((body, end) if (end := _one_of(_ENDINGS, rng)) else body for body in bodies)
    train = [*gold, *map(from_nested, ended), *_framed(data_dir)]
    splits = {"train": train, "dev": everyday.treebank(data_dir, "dev")}
    return Corpus(splits, tuple(range(5)), checksum_of(train))


def _framed(data_dir: PathLike | None) -> list[Example]:
    """Return the larger parser's trees of framed sentences, where it kept every filler whole."""
    source = grammar.Grammar("train", clauses.labelled(data_dir, "train"))
    made = [source.fill(frame) for frame in grammar.frames("sentences", "train") * _TEXTS_A_FRAME]
    inputs = texts.inputs([own.text for own in made])
    trees = parse(frozen_parser(), [given.example for given in inputs])
    return [
        tree
        for own, given, tree in zip(made, inputs, trees, strict=True)
        if not tree.breaks
        and len(tree.words) < _LONGEST
        and {phrase[:2] for phrase in own.phrases} <= set(tree.node_spans(given.offsets))
    ]


def _nested(tree: Example) -> list[Nested]:
    """Return each node of a tree as a word or as nested pairs."""
    nodes: list[Nested] = list(tree.words)
    for left, right in tree.children or ():
        nodes.append((nodes[left], nodes[right]))
    return nodes


def _one_of(items: Sequence[T], rng: np.random.Generator) -> T:
    return items[int(rng.integers(len(items)))]
