"""A small model of phrases, from a large classifier of texts and unlabelled text."""

import collections
import dataclasses
import logging
import os
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax

from jaxsent.config import READING, Config
from jaxsent.corpora import scales, targets
from jaxsent.corpora.corpus import Corpus, checksum_of
from jaxsent.errors import JaxsentError
from jaxsent.files import PathLike
from jaxsent.inference import stream
from jaxsent.inference.inputs import Input
from jaxsent.inference.model import Model, load
from jaxsent.inference.parsing import Parser, parse
from jaxsent.inference.prediction import character_spans
from jaxsent.text import typed
from jaxsent.text.examples import UNLABELLED
from jaxsent.text.tokens import normalise
from jaxsent.training.teacher import Teacher
from jaxsent.training.train import check_free, train

# How much a sentence or a whole text, a phrase and a word count.
_WHOLE, _PHRASE, _WORD = 4.0, 2.0, 0.1
_LONGEST_PHRASE, _LONGEST_WHOLE = 7, 100  # Words.

_log = logging.getLogger(__name__)


def distil(
    teacher: PathLike,
    texts: Any,
    *,
    workdir: PathLike | None = None,
    overwrite: bool = False,
    labels: str | Sequence[int | str] = "",
    phrases: int = 2,
    input_format: str | None = None,
    **settings: Any,
) -> Model:
    """Lets a classifier label texts and their phrases, and trains the bundled model on that.

    The result has the teacher's labels and needs no PyTorch. Its dev figures are its agreement
    with the teacher, unless `dev_data` gives labels of your own.

    Args:
      teacher: the name or the folder of a Hugging Face classifier.
      texts: a `pathlib.Path` to a table or to lines, a list of texts, or a DataFrame.
      workdir: as for `jaxsent.train`.
      overwrite: likewise.
      labels: the teacher's labels from the most negative up, if their names do not tell.
      phrases: how many phrases of each sentence it labels, besides the sentence and its words.
      input_format: "text" or "table", if a file's name does not tell.
      **settings: as for `jaxsent.train`.
    """
    check_free(workdir, overwrite)
    reading = Config(**{name: settings[name] for name in READING if name in settings})
    inputs, start = [], load()
    with stream.of(start, texts, input_format, reading) as source:
        for request in source.requests:
            if isinstance(request.result, JaxsentError):
                _log.warning("skipped %s", request.result)
            elif request.result.offsets:
                inputs.append(request.result)
    if not inputs:
        raise JaxsentError("there is no text to label")
    corpus = taught(
        Teacher(os.fspath(teacher), scales.as_flag(labels)), inputs, start.parser, phrases
    )
    return train("table_distilled", corpus, workdir=workdir, overwrite=overwrite, **settings)


def taught(
    teacher: Teacher,
    inputs: Sequence[Input],
    parser: Parser,
    phrases: float,
    wholes: bool = True,
    frame: str = "{}",
) -> Corpus:
    """Trees that are model-labelled at each sentence, some short phrases, and words that recur.

    Each is shown to the teacher alone. With `wholes`, so is a short text of several sentences.
    A word or a phrase is shown in `frame`.
    """
    trees = parse(parser, [given.example for given in inputs])
    counts = collections.Counter(normalise(w, False, True) for tree in trees for w in tree.words)
    asked: list[dict[int, tuple[str, float]]] = []
    for (text, offsets, _), tree in zip(inputs, trees, strict=True):
        spans, characters = tree.spans(), character_spans(tree, offsets)
        texts = [text[start:end] for start, end in characters]
        forms = [normalise(word, False, True) for word in tree.words]
        texts[: len(forms)] = (" ".join(typed.gloss(f, ())) for f in forms)  # An emoji by its name.
        weights = {node: _WORD for node, form in enumerate(forms) if counts[form] > 1}
        for first, end in tree.sentence_spans():
            whole = spans.index((first, end))
            short = [
                n
                for n, (a, b) in enumerate(spans)
                if first <= a < b - 1 < end and b - a <= _LONGEST_PHRASE
            ]
            # Drawn by the sentence alone, so that the saved labels serve wherever it occurs.
            rng = np.random.default_rng(zlib.crc32(texts[whole].encode(errors="replace")))
            weights |= dict.fromkeys(
                rng.permutation(short)[: int(phrases + rng.random())].tolist(), _PHRASE
            )
            weights[whole] = _WHOLE
        if wholes and len(tree.words) <= _LONGEST_WHOLE:
            weights[len(spans) - 1] = _WHOLE
        for node, weight in weights.items():
            if (weight != _WHOLE or node < len(forms)) and any(map(str.isalpha, texts[node])):
                texts[node] = frame.format(texts[node])
        asked.append({node: (texts[node], weight) for node, weight in weights.items()})

    pairs = list(dict.fromkeys(pair for nodes in asked for pair in nodes.values()))
    opinions = teacher.opinions([text for text, _ in pairs])
    shares = softmax([opinions[text].logits for text, _ in pairs], axis=1) * [[w] for _, w in pairs]
    table, numbers = targets.indexed([targets.soft(shares)])
    label_of = dict(zip(pairs, numbers.tolist(), strict=True))
    labelled = [
        dataclasses.replace(
            tree,
            labels=tuple(
                label_of[nodes[n]] if n in nodes else UNLABELLED for n in range(len(tree.labels))
            ),
        )
        for tree, nodes in zip(trees, asked, strict=True)
    ]
    return Corpus({"train": labelled}, teacher.labels, checksum_of(labelled), True, table)
