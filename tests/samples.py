"""Small made-up corpora in the formats of the real ones."""

import json
from pathlib import Path

import jax
import numpy as np
from hypothesis import strategies as st

from jaxsent import Config
from jaxsent.applied.inference.model import pipeline_of
from jaxsent.applied.inference.reading import Reader
from jaxsent.applied.inference.scoring import outputs_of
from jaxsent.batching.batches import pack, shape_for
from jaxsent.corpora import demo
from jaxsent.corpora.corpus import plain
from jaxsent.corpora.trees import parse_trees
from jaxsent.model_types import architecture_for

SAVED = Path(__file__).parent / "released/saved"  # The models and runs of each release.
SMALL = {"dim": 8, "epochs": 12, "batch_size": 16}
ENCODER_WORDS = ["the", "tea", "soup", "was", "hot", "cold", "good", "bad", "not"]
_ADJECTIVES = {"awful": 0, "dull": 1, "bad": 1, "long": 2, "good": 3, "fun": 3, "superb": 4}
MARKUP = "<script>alert(1)</script> <img src=x onerror=alert(2)> \"good\" & 'bad' </svg>"

_pack = jax.jit(pack, static_argnums=(0, 3))


def trees(text, levels=5):
    return list(parse_trees(text, levels=levels, source="test"))


def architecture(name, dim=3):
    return architecture_for(Config(model=name, dim=dim), 5, 0)


def outputs(model, examples):
    return pipeline_of(model).outputs(examples)


def packed(layout, vocabulary, examples, labelled=False):
    """One batch of some examples, and the output for each of their labels."""
    data = Reader(vocabulary, None, None).dataset(layout, examples, plain(5) if labelled else None)
    by_length = np.argsort(np.diff(data.examples.words.offsets))
    shape = shape_for(layout, data, data.sizes())
    batch, sources = jax.device_get(_pack(layout, data._replace(profile=None), by_length, shape))
    return jax.device_put(batch), outputs_of(sources)


def same(a, b):
    return all(jax.tree.leaves(jax.tree.map(np.array_equal, a.params, b.params)))


def history(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def as_flags(settings):
    return [f"--{name}={value}" for name, value in settings.items()]


def _clause(rng):
    word = rng.choice(list(_ADJECTIVES))
    label = _ADJECTIVES[word]
    text = f"({label} {word})"
    if rng.random() < 0.4:
        label = (3, 3, 2, 1, 1)[label]
        text = f"({label} (2 not) {text})"
    return f"({label} (2 {rng.choice(['plot', 'cast', 'film'])}) ({label} (2 is) {text}))", label


def _sentence(rng):
    text, label = _clause(rng)
    if rng.random() < 0.3:
        second, last = _clause(rng)
        text = f"({last} ({label} {text} (2 but)) {second})"
    return text


def write_treebank(folder):
    rng = np.random.default_rng(0)
    for name, count in {"train": 320, "dev": 40, "test": 60}.items():
        (folder / f"{name}.txt").write_text("".join(_sentence(rng) + "\n" for _ in range(count)))
    return folder


def write_mpqa(folder, documents=12):
    phrases = demo.splits()["train"][::2]
    for number in range(documents):
        text, lines = "", ["# id\tspan\ttype\tname\tattributes"]
        for phrase in phrases[number::12]:
            words, label = " ".join(phrase.words), phrase.labels[0]
            polarity = ("negative", "negative", "neutral", "positive", "positive")[label]
            intensity = "high" if label in (0, 4) else "medium"
            lines.append(
                f"{len(lines)}\t{len(text)},{len(text) + len(words)}\tstring\t"
                f'GATE_expressive-subjectivity\tpolarity="{polarity}" intensity="{intensity}"'
            )
            text += words + ". "
        write_document(folder, f"day/{number}", text.encode(), "\n".join(lines))
    return folder


def write_document(folder, name, text, annotations):
    (folder / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / "docs" / name).write_bytes(text)
    (folder / "man_anns" / name).mkdir(parents=True)
    (folder / "man_anns" / name / "gateman.mpqa.lre.1.2").write_text(annotations)


def write_vectors(path):
    """Vectors whose first number is a word's sentiment; the rest only tell words apart."""
    rng = np.random.default_rng(0)
    alone = [e for part in demo.splits().values() for e in part if len(e.words) == 1]
    labels = {example.words[0]: example.labels[0] for example in alone} | _ADJECTIVES
    labels |= dict.fromkeys(["not", "very", "is", "but", "plot", "cast", "film"], 2)
    rows = ([word, label - 2, *rng.normal(0, 0.1, 3).round(3)] for word, label in labels.items())
    path.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
    return path


def chain(words):
    return "(2 " * (words - 1) + "(3 good)" + " (1 bad))" * (words - 1)


_labels = st.sampled_from("01234_")
_leaves = st.builds("({} {})".format, _labels, st.sampled_from(["a", "b", "c", "café", "8\xa01"]))
bracketed = st.recursive(
    _leaves, lambda t: st.builds("({} {} {})".format, _labels, t, t), max_leaves=20
)
