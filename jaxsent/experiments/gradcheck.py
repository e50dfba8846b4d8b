"""Checks the hand-derived gradients against `jax.grad` and finite differences, in float64.

Both references are taken of the plain forward pass in `models/`, which has no `custom_vjp`.
"""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jaxtyping import Array
from scipy.linalg import block_diag
from tqdm import tqdm

from jaxsent.applied.inference.reading import Reader
from jaxsent.applied.text.encoders import LENGTH, Loaded, SubwordTokeniser, Window
from jaxsent.applied.text.examples import SHAPES, UNLABELLED, Example, flatten, reshaped
from jaxsent.applied.text.vectors import Vectors
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.architecture import Architecture, aspect_network, initial_params
from jaxsent.batching.batches import Batch, pack, shape_for
from jaxsent.batching.sequences import SPANS
from jaxsent.corpora import loading
from jaxsent.corpora.corpus import Targets
from jaxsent.corpora.trees import parse_trees
from jaxsent.errors import JaxsentError
from jaxsent.files import PathLike
from jaxsent.gradients.wrappers import left_to_autodiff, with_gradients
from jaxsent.model_types import IN_MINIBATCHES, MODEL_TYPES, architecture_for, model_type_for
from jaxsent.models import encoder, network
from jaxsent.models.network import Network, Penalty
from jaxsent.models.parts import Arrays, Params, Tree
from jaxsent.models.pretrained import Layer
from jaxsent.settings import CorpusSettings, ModelSettings
from jaxsent.training.population import subsets

TOLERANCE = 1e-6

_LEVELS = 5  # The labels 5 and 6 stand for a soft target and a set.
_STEP = 1e-5
# Finite differences are good to about this in any one coordinate, however small the gradient is.
_ABSOLUTE = 1e-7
_MOST_COORDINATES = 100  # Of an array. A larger one is checked along random directions.
# Each level, a soft target with a weight, and a set. The last two have a corpus of their own.
_TARGETS = Targets(
    np.vstack([np.eye(_LEVELS), [0.2, 0.4, 0, 0.8, 0.6], [0.7, 0.7, 0, 0, 0]]),
    np.arange(_LEVELS + 2) == _LEVELS + 1,
    (np.arange(_LEVELS + 2) >= _LEVELS).astype(int),
)
_VOCABULARY, _WINDOW = Vocabulary(tuple("abcde")), 3
_PENALTY = Penalty(0.3, 0.2, 0.1)
_LONGEST = 56  # Words, as in the treebank's longest tree. A chain of them is twice its tallest.
_MOST_WORDS, _OF_THE_USER_S = 256, 4
_AWKWARD = {
    "one word": "(3 a)",
    "repeats": "(1 (3 (2 a) (2 a)) (0 (4 b) (2 a))) (2 (1 b) (1 b))",
    "end classes": "(0 (4 a) (0 b)) (4 (4 c) (0 unseen))",
    "padding": "(_ (_ a) (_ b)) (2 (_ (1 c) (_ d)) (_ e)) (1 d)",
    "soft and set": "(5 (6 a) (6 (5 b) (2 c)))",
}

_pack = jax.jit(pack, static_argnums=(0, 3))

Cases = dict[str, list[Example]]
Loss = Callable[[Network, Any, Any], Array]  # Of a network, a point and some data.


def gradcheck(
    model: str | None = None,
    *,
    dim: int | None = None,
    cell: str = "",
    data: PathLike | None = None,
    data_dir: PathLike | None = None,
) -> dict[str, Any]:
    """Check the gradients of one model type, or of every distinct network.

    Args:
      model: the model type. The parser, which has no hand-derived LSTM, is checked only when named.
      dim: the size to check at; by default a small one.
      cell: the settings of a registered cell.
      data: trees of your own, or "sst". Some of them are checked too.
      data_dir: where named corpora are kept.

    Returns:
      `max_relative_error`, whether it `passed` (is under 1e-6), and the `checks`. `unchecked` names
      each part that has no hand-derived rule, where only finite differences can tell anything.
    """
    trees = _made_up_cases(_VOCABULARY.entries)
    own = _cases_in(data, data_dir) if data else {}
    vocabulary = _VOCABULARY.extended(tree for some in own.values() for tree in some)
    forms: dict[tuple[Network, int], tuple[str, Architecture]] = {}
    for name in [model] if model else [name for name in MODEL_TYPES if name != "parser"]:
        settings = ModelSettings(model=name, dim=dim or (4 if name == "lifted" else 3), cell=cell)
        for title, architecture, net in _forms(settings):
            forms.setdefault((net, architecture.vector_size), (title, architecture))
    device = jax.devices("cpu")[0] if jax.default_backend() == "tpu" else None  # For float64.
    with jax.enable_x64(True), jax.default_matmul_precision("highest"), jax.default_device(device):
        progress = tqdm(forms.items(), "gradcheck", leave=False, disable=None)
        checks = [
            {"model": title, "case": case, **errors}
            for (net, _), (title, architecture) in progress
            for case, loss, point, batch in _problems(architecture, net, vocabulary, trees | own)
            for errors in _errors(net, loss, point, batch)
        ]
    worst = max(max(check["against_autodiff"], check["against_differences"]) for check in checks)
    return {
        "max_relative_error": worst,
        "passed": worst < TOLERANCE,
        "checks": checks,
        "unchecked": [
            f"{title}: {part} has no hand-derived rule, so none was checked"
            for (net, _), (title, _) in forms.items()
            for part in left_to_autodiff(net)
            if "+" not in title
        ],
    }


def relative_error(a: Array | np.ndarray, b: Array | np.ndarray, absolute: float = 0) -> float:
    """Return ‖a − b‖ / max(‖a‖, ‖b‖), or its maximum, 2, if either is not finite.

    Gradients so near zero that an error of `absolute` would fail are held to that instead.
    """
    a, b = np.asarray(a), np.asarray(b)
    size = max(float(np.linalg.norm(a)), float(np.linalg.norm(b)), absolute / TOLERANCE)
    error = float(np.linalg.norm(a - b))
    return error / (size or 1) if math.isfinite(error) else 2.0


def _made_up_cases(words: Sequence[str]) -> Cases:
    """Return small and awkward trees, and then a long one of each shape, with words that repeat."""
    rng = np.random.default_rng(0)

    def tree(size: int, shape: str) -> Example:
        bare = reshaped(Example(tuple(rng.choice(words, size).tolist())), shape)
        labels = rng.integers(_LEVELS, size=2 * size - 1)
        return dataclasses.replace(bare, labels=tuple(labels.tolist()))

    return {
        "random": [tree(size, "random") for size in (2, 3, 4, 5)],
        **{
            name: list(parse_trees(text, levels=_LEVELS + 2, source=name))
            for name, text in _AWKWARD.items()
        },
        **{f"long, {shape}": [tree(_LONGEST, shape), tree(7, shape)] for shape in SHAPES},
    }


def _cases_in(data: PathLike, data_dir: PathLike | None) -> Cases:
    """Return the longest of a user's training trees, the tallest, and a few drawn at random."""
    settings = CorpusSettings(levels=1000)
    examples = loading.load(data, settings, ["train"], data_dir).splits["train"]
    trees = [
        dataclasses.replace(
            tree, labels=tuple(k if k == UNLABELLED else k % _LEVELS for k in tree.labels)
        )
        for tree in examples
        if tree.children is not None and len(tree.words) <= _MOST_WORDS
    ]
    if not trees:
        raise JaxsentError(f"{data} has no bracketed trees of at most {_MOST_WORDS} words")
    drawn = np.random.default_rng(0).permutation(len(trees))[:_OF_THE_USER_S]
    return {
        "your longest": [max(trees, key=lambda tree: len(tree.words))],
        "your tallest": [max(trees, key=Example.height)],
        "yours at random": [trees[i] for i in drawn.tolist()],
    }


def _forms(settings: ModelSettings) -> Iterator[tuple[str, Architecture, Network]]:
    """Yield a model type as it comes, then with vectors and its other head, and so on."""
    name, model_type = settings.model, model_type_for(settings)
    plain = architecture_for(settings, _LEVELS, 0)
    yield name, plain, plain.network
    if IN_MINIBATCHES.get(name, model_type).fit == "minibatches" and name != "parser":
        head = "softmax" if model_type.head == "ordered_logit" else "ordered_logit"
        settings = dataclasses.replace(settings, head=head, vectors="random", hidden=2)
        other = architecture_for(settings, _LEVELS, 3)
        yield f"{name}+vectors+{head}", other, other.network
    if name in ("tree_lstm", "vector_average"):  # One for each layout.
        small = dataclasses.replace(plain, vector_size=4, encoder_layers=1, encoder_inner=5, rank=2)
        yield f"{name}+encoder", small, plain.network
    if name == "tree_lstm":
        with_aspects = dataclasses.replace(plain, outside=settings.dim)
        yield f"{name}+outside", with_aspects, aspect_network(with_aspects)


class _MadeUpTokeniser(SubwordTokeniser):
    """Gives each word two subwords, one of which it shares with the next. Windows are short."""

    def __init__(self) -> None:
        pass

    def windows(self, vocabulary: Vocabulary, example: Example) -> list[Window]:
        rows = vocabulary.encode(example.words)
        return [
            Window(np.pad(own, (1, 2)), np.arange(len(own))[:, None] + [1, 3])
            for own in np.split(rows, range(_WINDOW, len(rows), _WINDOW))
        ]


def _made_up_encoder(
    architecture: Architecture, subwords: int, rng: np.random.Generator
) -> encoder.Weights:
    d = architecture.vector_size
    shapes = encoder.matrix_shapes(d, architecture.encoder_inner)

    def affine(*shape: int) -> encoder.Affine:
        return encoder.Affine(rng.normal(size=shape), rng.normal(size=shape[-1]))

    layers = tuple(
        {name: affine(*shape) for name, shape in shapes.items()}
        | {"attention_norm": affine(d), "output_norm": affine(d)}
        for _ in range(architecture.encoder_layers)
    )
    tokens, positions = (rng.normal(size=(count, d)) for count in (subwords, LENGTH))
    return encoder.Weights(tokens, positions, affine(d), layers, encoder.Constants(2, 1e-2))


def _problems(
    architecture: Architecture, net: Network, vocabulary: Vocabulary, trees: Cases
) -> Iterator[tuple[str, Loss, Any, Any]]:
    """Yield each case's name, loss, point and data: for the trees, and then for the head alone."""
    rng, words = np.random.default_rng(0), len(vocabulary)
    weights = _made_up_encoder(architecture, words, rng) if architecture.rank else None
    layout = net.composition.layout
    size, width = architecture.vector_size, 1 if net.head.ordinal else _LEVELS
    if weights:
        reader = Reader(vocabulary, None, Loaded(weights, _MadeUpTokeniser(), ""))
    else:
        vectors = Vectors(vocabulary.entries, rng.normal(size=(words - 1, size))) if size else None
        reader = Reader(vocabulary, vectors, None)
    first = initial_params(architecture, net, _LEVELS, words, jax.random.key(0))
    features = width if first.readout is None else len(first.readout)
    first = first._replace(corrections=Layer(jnp.zeros((features, width)), jnp.zeros(width)))
    # Words start from the blank one. A long product of matrices near zero would show nothing.
    blank = jax.vmap(net.composition.blank)
    first = first._replace(words=jax.tree.map(lambda rows: rows + blank(rows), first.words))
    # The hinge has no probabilities, so it takes no sets.
    targets = _TARGETS._replace(is_set=_TARGETS.is_set & (architecture.head != "hinge"))

    whole = net.composition.cell or layout is SPANS or weights
    examples = [own if whole else flatten(own, "nodes") or own for own in trees.values()]
    data = reader.dataset(layout, [example for own in examples for example in own], targets)
    # Every case is padded to one shape, so that one program checks them all.
    ids, sizes = subsets(data, np.split(data.ids, np.cumsum(list(map(len, examples)))[:-1]))
    shape, lengths = shape_for(layout, data, sizes), data.examples.lengths(ids)
    for case, own in zip(trees, np.take_along_axis(ids, np.argsort(lengths), 1), strict=True):
        batch = _pack(layout, data._replace(encoder=None), own, shape)[0]._replace(encoder=weights)
        # A wide cell must not saturate, nor a deep tree be so chaotic that differences fail.
        longest = max(len(tree.words) for tree in trees[case])
        spread = 0.7 * min(1, 4 / architecture.dim) * min(1, 8 / longest)
        local = jax.tree.map(
            lambda a, r=spread: np.asarray(a) + rng.uniform(-r, r, a.shape),
            network.for_batch(first, batch),
        )
        yield case, _loss, local, batch

    # The head alone, for its gradient in the score ξ or the logits.
    rows = np.vstack([np.eye(_LEVELS), rng.random(_LEVELS)])
    for case, size in {"every class": 2, "far scores": 60}.items():
        point = {"head": local.head, "scores": rng.uniform(-size, size, (len(rows), width))}
        yield case, _head_loss, point, rows


def _loss(net: Network, local: Params, batch: Batch) -> Array:
    return network.loss(net, local, batch, _PENALTY)


def _head_loss(net: Network, point: dict[str, Arrays], targets: Array) -> Array:
    return network.losses(net.head, point["head"], point["scores"], targets, None).sum()


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def _gradients(
    loss: Loss, plain: Network, hand: Network, point: Tree, data: Any, steps: Array
) -> tuple[Tree, Tree, Array]:
    """Return the gradient by hand and by `jax.grad`, and the numerical slope along each step."""
    flat, unravel = ravel_pytree(point)

    def slope(step: Array) -> Array:
        ends = flat[None] + jnp.outer(jnp.array([_STEP, -_STEP]), step)
        above, below = jax.vmap(lambda end: loss(plain, unravel(end), data))(ends)
        return (above - below) / (2 * _STEP)

    slopes = jax.lax.map(slope, steps, batch_size=len(steps) if len(flat) < 2000 else 1)
    return jax.grad(loss, 1)(hand, point, data), jax.grad(loss, 1)(plain, point, data), slopes


def _errors(net: Network, loss: Loss, point: Tree, data: Any) -> Iterator[dict[str, Any]]:
    """Yield the relative errors of the gradient of `loss` at `point`, for each of its arrays."""
    rng, hand = np.random.default_rng(0), with_gradients(net, "hand")
    directions = [
        np.eye(a.size)
        if a.size <= _MOST_COORDINATES
        else rng.normal(0, a.size**-0.5, (_MOST_COORDINATES // 5, a.size))
        for a in jax.tree.leaves(point)
    ]
    ours, automatic, slopes = _gradients(loss, net, hand, point, data, block_diag(*directions))
    by_array = np.split(np.asarray(slopes), np.cumsum(list(map(len, directions)))[:-1])
    columns = jax.tree.leaves_with_path(ours), jax.tree.leaves(automatic), directions, by_array
    for (path, gradient), reference, along, numeric in zip(*columns, strict=True):
        yield {
            "parameter": jax.tree_util.keystr(path, simple=True, separator="."),
            "against_autodiff": relative_error(gradient, reference, _ABSOLUTE / 1000),
            "against_differences": relative_error(along @ np.ravel(gradient), numeric, _ABSOLUTE),
        }
