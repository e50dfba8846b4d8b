"""What `--data` names, read into labelled examples."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxsent import files
from jaxsent.config import Config
from jaxsent.corpora import demo, mpqa, scales, sheets, treebank
from jaxsent.corpora.brackets import parse_trees
from jaxsent.corpora.columns import open_table
from jaxsent.corpora.labelled import Labelled, read_labelled
from jaxsent.errors import JaxsentError
from jaxsent.text.examples import Example, Label, to_binary

SPLITS = ("train", "dev", "test")
# The fields of `Config` that decide what is read.
SETTINGS = (
    *("data", "dev_data", "levels", "text_column", "label_column", "labels"),
    *("fold", "fold_by", "neutral"),
)
_NAMED_LABELS = tuple(range(5))

_log = logging.getLogger(__name__)


class Corpus(NamedTuple):
    """Examples by split.

    Attributes:
      splits: the splits that were asked for.
      labels: the scale. An example's labels are places on it.
      checksum: the SHA-256 of the training data as it was found; for MPQA, of all its phrases.
      from_table: whether it is a user's table of texts.
    """

    splits: Mapping[str, Sequence[Example]]
    labels: tuple[Label, ...]
    checksum: str
    from_table: bool = False

    @property
    def levels(self) -> int:
        return len(self.labels)


def is_table(data: str) -> bool:
    """Whether `--data` names a table of texts, not a corpus or trees."""
    return sheets.is_sheet(Path(data).expanduser())


def load_training(
    config: Config, data_dir: files.PathLike | None, *, with_test: bool = False
) -> Corpus:
    """The train and dev splits. Without dev data, a tenth of the training examples is held out."""
    corpus = load(config, SPLITS if with_test else SPLITS[:2], data_dir)
    splits = dict(corpus.splits)
    if config.dev_data and is_table(config.dev_data):
        splits["dev"] = read_table(config, config.dev_data).on(corpus.labels)
    elif config.dev_data:
        splits["dev"] = _read_trees(Path(config.dev_data).expanduser(), corpus.levels)
    elif "dev" not in splits:
        splits["train"], splits["dev"] = _hold_out(splits["train"])
        _log.info("Holding out %d examples as dev data", len(splits["dev"]))
    return corpus._replace(splits=splits)


def load(config: Config, wanted: Sequence[str], data_dir: files.PathLike | None) -> Corpus:
    """Reads `config.data`. The first split of `wanted` must exist; a lone file is that split."""
    if config.data == "demo":
        splits = demo.splits()
        return _from_phrases(splits, splits["train"], wanted)
    if config.data == "sst":
        return _from_folder(treebank.locate(data_dir), len(_NAMED_LABELS), wanted)
    path = mpqa.locate(data_dir) if config.data == "mpqa" else Path(config.data).expanduser()
    if not config.data or not path.exists():
        raise JaxsentError(f"--data={config.data} is not sst, mpqa, demo, a file or a folder")
    if is_table(config.data):
        rows = read_table(config, config.data)
        labels = scales.stated(config.labels) or scales.inferred(rows.places, config.data)
        return from_table(wanted[0], rows.on(labels), labels)
    if config.data == "mpqa" or mpqa.is_corpus(path):
        phrases = mpqa.read_phrases(path, neutral=config.neutral)
        splits = mpqa.split_folds(phrases, config.fold, config.fold_by)
        return _from_phrases(splits, [phrase.example for phrase in phrases], wanted)
    if path.is_dir():
        return _from_folder(path, config.levels, wanted)
    trees = _read_trees(path, config.levels)
    return Corpus({wanted[0]: trees}, tuple(range(config.levels)), _checksum(trees))


def read_table(config: Config, data: str, hints: Sequence[str] = ("", "")) -> Labelled:
    """The rows of a table, by the config's columns."""
    columns = config.text_column, config.label_column
    known = scales.stated(config.labels)
    table = open_table(Path(data).expanduser(), *columns, labelled=True, hints=hints, labels=known)
    names = (table.header[i] for i in (table.text_column, table.label_column or 0))
    _log.info("%s: text from column %r, labels from column %r", table.name, *names)
    return read_labelled(table)


def from_table(split: str, examples: Sequence[Example], labels: tuple[Label, ...]) -> Corpus:
    """A corpus of one split."""
    return Corpus({split: examples}, labels, _checksum(examples), from_table=True)


def fingerprint(corpus: Corpus) -> str:
    """Changes if the training or the dev data does."""
    return corpus.checksum + _checksum(corpus.splits["dev"])


def binarised(corpus: Corpus) -> Corpus:
    """The corpus labelled negative (0) and positive (1), with its neutral labels removed."""
    splits = {name: to_binary(examples, corpus.levels) for name, examples in corpus.splits.items()}
    return corpus._replace(splits=splits, labels=corpus.labels if corpus.levels == 2 else (0, 1))


def _hold_out(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """A seeded tenth, which never takes the first example of a label from training."""
    held = np.random.RandomState(0).permutation(len(examples)) < len(examples) // 10
    held[np.unique([example.labels[-1] for example in examples], return_index=True)[1]] = False
    return (
        [example for example, out in zip(examples, held, strict=True) if not out],
        [example for example, out in zip(examples, held, strict=True) if out],
    )


def _from_phrases(
    splits: Mapping[str, list[Example]], summed: Sequence[Example], wanted: Sequence[str]
) -> Corpus:
    return Corpus({name: splits[name] for name in wanted}, _NAMED_LABELS, _checksum(summed))


def _from_folder(folder: Path, levels: int, wanted: Sequence[str]) -> Corpus:
    paths = {path.name.lower(): path for path in folder.iterdir()}
    found = {name: paths[f"{name}.txt"] for name in SPLITS if f"{name}.txt" in paths}
    if wanted[0] not in found:
        raise JaxsentError(f"{folder} has no {wanted[0]}.txt")
    splits = {name: _read_trees(found[name], levels) for name in wanted if name in found}
    summed = [found["train"].read_bytes()] if "train" in found else []
    return Corpus(splits, tuple(range(levels)), files.checksum(summed))


def _read_trees(path: Path, levels: int) -> list[Example]:
    text = files.read_text(path)
    if not text.lstrip().startswith("("):
        raise JaxsentError(
            f"{path} holds no trees: it does not open with '('. A table is known by its name, "
            f"which ends in one of {', '.join(sheets.SUFFIXES)}"
        )
    return list(parse_trees(text, levels=levels, source=str(path)))


def _checksum(examples: Sequence[Example]) -> str:
    return files.checksum(repr((e.words, e.labels, e.children)).encode() for e in examples)
