"""What `--data` names, or Python hands over, read into a `Corpus`."""

import dataclasses
import logging
import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from jaxsent import files
from jaxsent.config import READING, Config
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora import demo, mpqa, scales, sheets, treebank
from jaxsent.corpora.brackets import parse_trees
from jaxsent.corpora.columns import open_table
from jaxsent.corpora.corpus import SPLITS, Corpus, checksum_of
from jaxsent.corpora.labelled import Labelled, read_labelled
from jaxsent.errors import JaxsentError
from jaxsent.text.examples import Example

# A name or a path, a DataFrame, (text, label) pairs, a Corpus, or a list of any of those.
Data = Any
IN_MEMORY = "<memory>"  # What a config has for data that was not in a file.
# The fields of `Config` that decide what is read.
SETTINGS = (
    *("data", "dev_data", "levels", "label_column", "weight_column", "labels", "respell"),
    *("fold", "fold_by", "neutral", *READING),
)
_NAMED_LABELS = tuple(range(5))

_log = logging.getLogger(__name__)


def read_corpus(
    data: Data,
    *,
    weight: float = 1.0,
    own_conventions: bool = False,
    data_dir: files.PathLike | None = None,
    **settings: Any,
) -> Corpus:
    """Reads training data once, to be weighted, mixed with `+` or trained on many times.

    Args:
      data: anything that `jaxsent.train` takes as data.
      weight: how much each of its labels counts in the loss.
      own_conventions: whether its labels are read through a correction to the classifier that
        only it uses. It then teaches the words and the composition, and bends the scale less.
      data_dir: where named corpora are kept.
      **settings: the fields of `Config` that say how data is read, such as `labels`.
    """
    if not 0 < weight < math.inf:
        raise JaxsentError(f"a weight must be a positive number, not {weight}")
    if unknown := settings.keys() - set(SETTINGS):
        raise JaxsentError(f"{unknown.pop()!r} is not one of {', '.join(SETTINGS[2:])}")
    settings |= {"labels": scales.as_flag(settings.get("labels", ""))}
    config = Config(respell=settings.pop("respell", True), **settings)
    return corpora.weighted(load(config, SPLITS, data_dir, data), weight, own_conventions)


def name_of(data: Data) -> str:
    """What `Config.data` records of it."""
    return os.fspath(data) if isinstance(data, str | os.PathLike) else IN_MEMORY


def is_table(data: str) -> bool:
    """Whether `Config.data` stands for rows of text, not a named corpus or trees."""
    return data == IN_MEMORY or sheets.is_sheet(Path(data).expanduser())


def has_folds(data: Data) -> bool:
    """Whether each model is measured on a fold of its own."""
    return (name := name_of(data)) == "mpqa" or mpqa.is_corpus(Path(name).expanduser())


def load_training(
    config: Config,
    data_dir: files.PathLike | None,
    data: Data = None,
    dev_data: Data = None,
    *,
    with_test: bool = False,
) -> Corpus:
    """The train and dev splits. Without dev data, a tenth of the training examples is held out."""
    corpus = load(config, SPLITS if with_test else SPLITS[:2], data_dir, data)
    if config.dev_data:
        own = dataclasses.replace(config, data=config.dev_data, levels=corpus.levels)
        sheet = as_sheet(own, dev_data)
        dev = read_table(sheet, own).on(corpus.labels, "dev") if sheet else None
        dev = dev or load(own, ["dev"], data_dir, dev_data)
        return corpora.with_split(corpus, "dev", corpora.measured(dev, "dev"))
    if "dev" not in corpus.splits:
        corpus = corpora.with_dev(corpus)
        _log.info("Holding out %d examples as dev data", len(corpus.splits["dev"]))
    return corpus


def load(
    config: Config, wanted: Sequence[str], data_dir: files.PathLike | None, data: Data = None
) -> Corpus:
    """Reads `data` or else `config.data`. A lone file or table is the first split of `wanted`."""
    if isinstance(data, Corpus):
        splits = (
            data.splits if len(data.splits) > 1 else {wanted[0]: next(iter(data.splits.values()))}
        )
        if wanted[0] not in splits:
            raise JaxsentError(f"the corpus has no {wanted[0]} split")
        return dataclasses.replace(data, splits={n: splits[n] for n in wanted if n in splits})
    if _is_mixture(data):
        each = dataclasses.replace(config, labels="")
        parts = [load(each, wanted, data_dir, part) for part in data]
        return corpora.mixed(parts, scales.stated(config.labels))
    if sheet := as_sheet(config, data):
        rows = read_table(sheet, config)
        return rows.on(scales.stated(config.labels) or rows.scale(), wanted[0])
    return _load_named(config.data if data is None else name_of(data), config, wanted, data_dir)


def as_sheet(config: Config, data: Data = None) -> sheets.Sheet | None:
    """`data`, or else `config.data`, if it is one table."""
    if isinstance(data := config.data if data is None else data, str | os.PathLike):
        if data == IN_MEMORY:
            raise JaxsentError("these settings were for data in memory; give the data again")
        path = Path(data).expanduser()
        return sheets.open_sheet(path, config) if sheets.is_sheet(path) else None
    if isinstance(data, Corpus) or _is_mixture(data):
        return None
    if not isinstance(data, Iterable) and not sheets.is_frame(data):
        raise JaxsentError(f"data cannot be a {type(data).__name__}")
    return sheets.from_frame(data) if sheets.is_frame(data) else sheets.from_pairs(data)


def read_table(sheet: sheets.Sheet, config: Config, hints: Sequence[str] = ("", "")) -> Labelled:
    """The rows of a table, by the config's columns."""
    if sheet.name == sheets.PAIRS:
        columns = {"text_column": "text", "label_column": "label", "weight_column": "weight"}
        config = Config(labels=config.labels, respell=config.respell, **columns)  # type: ignore[arg-type]
    known = scales.stated(config.labels)
    return read_labelled(
        open_table(sheet, config, labelled=True, hints=hints, labels=known), config
    )


def _is_mixture(data: Data) -> bool:
    def is_source(part: Any) -> bool:
        pairs = isinstance(part, list) and part and isinstance(part[0], tuple)
        return bool(isinstance(part, str | os.PathLike | Corpus) or sheets.is_frame(part) or pairs)

    return isinstance(data, list | tuple) and bool(data) and all(map(is_source, data))


def _load_named(
    name: str, config: Config, wanted: Sequence[str], data_dir: files.PathLike | None
) -> Corpus:
    if name == "demo":
        splits = demo.splits()
        return Corpus({n: splits[n] for n in wanted}, _NAMED_LABELS, checksum_of(splits["train"]))
    if name == "sst":
        return _from_folder(treebank.locate(data_dir), Config(), wanted)
    path = mpqa.locate(data_dir) if name == "mpqa" else Path(name).expanduser()
    if not name or not path.exists():
        raise JaxsentError(f"--data={name} is not sst, mpqa, demo, a file or a folder")
    if name == "mpqa" or mpqa.is_corpus(path):
        phrases = mpqa.read_phrases(path, neutral=config.neutral)
        splits = mpqa.split_folds(phrases, config.fold, config.fold_by)
        checksum = checksum_of([phrase.example for phrase in phrases])
        return Corpus({n: splits[n] for n in wanted}, _NAMED_LABELS, checksum)
    if path.is_dir():
        return _from_folder(path, config, wanted)
    trees = _read_trees(path, config)
    return Corpus({wanted[0]: trees}, tuple(range(config.levels)), checksum_of(trees))


def _from_folder(folder: Path, config: Config, wanted: Sequence[str]) -> Corpus:
    paths = {path.name.lower(): path for path in folder.iterdir()}
    found = {name: paths[f"{name}.txt"] for name in SPLITS if f"{name}.txt" in paths}
    if wanted[0] not in found:
        raise JaxsentError(f"{folder} has no {wanted[0]}.txt")
    splits = {name: _read_trees(found[name], config) for name in wanted if name in found}
    summed = [found["train"].read_bytes()] if "train" in found else []
    return Corpus(splits, tuple(range(config.levels)), files.checksum(summed))


def _read_trees(path: Path, config: Config) -> list[Example]:
    text = files.read_text(path, config.encoding)
    if not text.lstrip().startswith("("):
        raise JaxsentError(
            f"{path} holds no trees: it does not open with '('. A table is known by its name, "
            f"which ends in one of {', '.join(sheets.FORMATS)}"
        )
    return list(parse_trees(text, levels=config.levels, source=str(path)))
