"""The sides of the benchmarks that read raw text."""

import tempfile
from pathlib import Path

import jaxsent
from benchmarks.work import Work, process
from jaxsent import files
from jaxsent.papers import everyday
from jaxsent.papers.peers import DISTILBERT
from jaxsent.text.tokens import as_typed

OURS = "import jaxsent; jaxsent.load().warm_up().predict(texts, phrases=False)"
VADER = (
    "from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer as Vader; "
    "list(map(Vader().polarity_scores, texts))"
)


def _sentences() -> list[str]:
    trees = everyday.treebank(None, "test")
    return [as_typed(tree.words) for tree in trees]


def raw_text(phrases: bool = True, times: int = 1) -> Work:
    """With `phrases`, each one is made and read."""
    model, texts = jaxsent.load(), _sentences() * times
    return Work(
        lambda: [p.phrases for p in model.predict(texts, phrases=phrases)], repeats=5 // times + 1
    )


def command(name: str, *flags: str, times: int = 10) -> Work:
    """A whole process on the sentences, so many times over, as a share of reading them once."""
    scratch = tempfile.TemporaryDirectory()
    (path := Path(scratch.name, "input.txt")).write_text("\n".join(_sentences() * times), "utf-8")
    whole = process("-m", "jaxsent", name, f"--input={path}", *flags)
    return Work(lambda: (whole.run(), scratch), share=times, repeats=1)


def reviews(code: str) -> Work:
    """A whole process, in which `code` has the last 1,000 Yelp reviews as `texts`."""
    path = files.data_folder(None) / "yelp-reviews.csv"
    read = f"import csv; rows = csv.DictReader(open({str(path)!r}, encoding='utf-8'))"
    return process("-c", f"{read}; texts = [row['text'] for row in rows][-1000:]; {code}")._replace(
        repeats=2
    )


def distilbert() -> Work:
    """A sample of the same sentences, in batches of like length."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(DISTILBERT)
    model = AutoModelForSequenceClassification.from_pretrained(DISTILBERT)
    everything = _sentences()
    sample = everything[::4]

    @torch.inference_mode()
    def run() -> None:
        ids = sorted(tokenizer(sample)["input_ids"], key=len)
        for first in range(0, len(ids), 32):
            model(**tokenizer.pad({"input_ids": ids[first : first + 32]}, return_tensors="pt"))

    return Work(run, None, sum(map(len, sample)) / sum(map(len, everything)), 1, False)
