"""The sides of the benchmarks that read raw text. Each is timed on text that it has not seen."""

import csv
import random
import string
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jaxsent
from benchmarks.work import Work, process
from jaxsent.applied.inference.model import as_model
from jaxsent.recipe import everyday
from jaxsent.recipe.measuring import DISTILBERT

_DOMAINS = "tweets", "reddit", "dynasent_natural", "finance", "programming"
_SENTENCES, _IN_A_CALL = 6000, 2000
_PEERS_TAKE_ONE_IN = 10
_VADER = """
import csv, json, sys
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer
vader = SentimentIntensityAnalyzer()
for row in csv.DictReader(open(sys.argv[1], encoding="utf-8", newline="")):
    print(json.dumps(vader.polarity_scores(row["text"])))
"""


def _sentences() -> list[str]:
    texts = (text for name in _DOMAINS for text, _ in everyday.rows(None, name, "test"))
    return everyday.sample(list(dict.fromkeys(texts)), _SENTENCES)


def unseen(phrases: bool = False) -> Work:
    """Three calls of a model that is warm, but has read nothing. With `phrases`, each is made."""
    model, texts = jaxsent.load().warm_up(), _sentences()

    def run() -> None:
        for first in range(0, len(texts), _IN_A_CALL):
            for prediction in model.predict(texts[first : first + _IN_A_CALL], phrases=phrases):
                prediction.phrases  # noqa: B018

    return Work(run, repeats=1, warms_up=False)


def distilbert(batch_size: int) -> Work:
    """DistilBERT in PyTorch."""
    import torch
    from transformers import AutoModelForSequenceClassification

    model = AutoModelForSequenceClassification.from_pretrained(DISTILBERT)
    return _in_batches(torch.inference_mode()(lambda batch: model(**batch)), "pt", batch_size)


def distilbert_onnx(batch_size: int) -> Work:
    """DistilBERT under ONNX Runtime, with its layers fused and its weights in eight bits."""
    import onnxruntime

    from benchmarks.peers import onnx_distilbert

    session = onnxruntime.InferenceSession(onnx_distilbert.exported())
    return _in_batches(lambda batch: session.run(None, dict(batch)), "np", batch_size)


def _in_batches(
    score: Callable[[Any], object], tensors: str, batch_size: int, name: str = DISTILBERT
) -> Work:
    """Score a sample of the sentences in batches of like length, after one call to warm up."""
    from transformers import AutoTokenizer

    tokenizer, everything = AutoTokenizer.from_pretrained(name), _sentences()
    sample = everything[::_PEERS_TAKE_ONE_IN]

    def run(texts: Sequence[str] = sample) -> None:
        ids = sorted(tokenizer(texts, truncation=True)["input_ids"], key=len)
        for first in range(0, len(ids), batch_size):
            batch = {"input_ids": ids[first : first + batch_size]}
            score(tokenizer.pad(batch, return_tensors=tensors))

    run(everything[1:_PEERS_TAKE_ONE_IN])
    return Work(run, None, sum(map(len, sample)) / sum(map(len, everything)), 1, False)


def large() -> Work:
    """The large model, with its parser and its cell, on the sentences that the peers read."""
    model, everything = as_model(jaxsent.load("large")).warm_up(), _sentences()
    sample = everything[::_PEERS_TAKE_ONE_IN]
    share = sum(map(len, sample)) / sum(map(len, everything))
    return Work(lambda: model.predict(sample, phrases=False), None, share, 1, False)


def large_encoder(batch_size: int) -> Work:
    """The large model's encoder alone, in PyTorch."""
    import torch
    from transformers import AutoModel

    name = jaxsent.configure("large").encoder
    model = AutoModel.from_pretrained(name)
    return _in_batches(torch.inference_mode()(lambda batch: model(**batch)), "pt", batch_size, name)


def reviews(count: int, *arguments: str, is_cold: bool = False) -> Work:
    """A whole command on the last Yelp reviews, or with no arguments a script that runs VADER."""
    texts = [row["text"] for row in everyday.records(None, "yelp-reviews.csv")][-count:]
    return _on_file(texts, arguments, is_cold)


def first_reviews(count: int, *arguments: str) -> Work:
    """The same, with no compiled program in the cache."""
    return reviews(count, *arguments, is_cold=True)


def new_words(lines: int) -> Work:
    """A whole process on lines in which every other word is made up."""
    draw = random.Random(0)

    def word() -> str:
        return "".join(draw.choices(string.ascii_lowercase, k=draw.randint(5, 10)))

    usual = ["the", "food", "was", "not", "very", "good", "but"]
    texts = [" ".join(f"{known} {word()}" for known in usual) for _ in range(lines)]
    return _on_file(texts, ["predict", "--format=json", "--nophrases"], False)


def _on_file(texts: Sequence[str], arguments: Sequence[str], is_cold: bool) -> Work:
    scratch = tempfile.TemporaryDirectory()
    with (path := Path(scratch.name, "in.csv")).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([text] for text in ["text", *texts])
    command = ["-m", "jaxsent", *arguments, f"--input={path}"]
    cache = {}
    if is_cold:
        cache["JAX_COMPILATION_CACHE_DIR"] = f"{scratch.name}/programs"
        cache["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    whole = process(*(command if arguments else ["-c", _VADER, str(path)]), **cache)
    # A first run fills the cache of programs. It is left out where it would take long.
    warms_up = not is_cold and len(texts) <= _IN_A_CALL
    return whole._replace(run=lambda: (whole.run(), scratch), repeats=1, warms_up=warms_up)
