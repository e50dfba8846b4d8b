"""What `--data` names, read into labelled examples."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxsent.config import Config
from jaxsent.data import demo, files, mpqa, treebank
from jaxsent.data.brackets import parse_trees
from jaxsent.data.examples import UNLABELLED, Example, to_binary
from jaxsent.errors import JaxsentError

SPLITS = ("train", "dev", "test")
_NAMED_LEVELS = 5

_log = logging.getLogger(__name__)


class Corpus(NamedTuple):
    """Examples by split.

    Attributes:
      splits: the splits that were asked for.
      levels: labels lie in 0 … levels − 1.
      checksum: the SHA-256 of the training data as it was found; for MPQA, of all its phrases.
    """

    splits: Mapping[str, Sequence[Example]]
    levels: int
    checksum: str


def load_training(config: Config, data_dir: files.PathLike | None) -> Corpus:
    """The train and dev splits. Without dev data, every tenth training example is held out."""
    wanted = ("train",) if config.dev_data else ("train", "dev")
    corpus = load(config, wanted, data_dir)
    splits = dict(corpus.splits)
    if config.dev_data:
        splits["dev"] = _read_trees(Path(config.dev_data).expanduser(), corpus.levels)
    elif "dev" not in splits:
        examples = splits["train"]
        held = np.random.RandomState(0).permutation(len(examples)) < len(examples) // 10
        splits["train"] = [e for e, out in zip(examples, held, strict=True) if not out]
        splits["dev"] = [e for e, out in zip(examples, held, strict=True) if out]
        _log.info("Holding out %d of %d trees as dev data", held.sum(), len(examples))
    return corpus._replace(splits=splits)


def load(config: Config, wanted: Sequence[str], data_dir: files.PathLike | None) -> Corpus:
    """Reads `config.data`. The first split of `wanted` must exist; a lone file is that split."""
    if config.data == "demo":
        splits = demo.splits()
        return _from_phrases(splits, splits["train"], wanted)
    if config.data == "sst":
        return _from_folder(treebank.locate(data_dir), _NAMED_LEVELS, wanted)
    path = mpqa.locate(data_dir) if config.data == "mpqa" else Path(config.data).expanduser()
    if not config.data or not path.exists():
        raise JaxsentError(f"--data={config.data} is not sst, mpqa, demo, a file or a folder")
    if config.data == "mpqa" or mpqa.is_corpus(path):
        phrases = mpqa.read_phrases(path, neutral=config.neutral)
        splits = mpqa.split_folds(phrases, config.fold, config.fold_by)
        return _from_phrases(splits, [phrase.example for phrase in phrases], wanted)
    if path.is_dir():
        return _from_folder(path, config.levels, wanted)
    trees = _read_trees(path, config.levels)
    return Corpus({wanted[0]: trees}, config.levels, _checksum(trees))


def binarised(corpus: Corpus) -> Corpus:
    """The corpus labelled negative (0) and positive (1), with its neutral labels removed."""
    splits = {name: to_binary(examples, corpus.levels) for name, examples in corpus.splits.items()}
    return corpus._replace(splits=splits, levels=2)


def _from_phrases(
    splits: Mapping[str, list[Example]], summed: Sequence[Example], wanted: Sequence[str]
) -> Corpus:
    return Corpus({name: splits[name] for name in wanted}, _NAMED_LEVELS, _checksum(summed))


def _from_folder(folder: Path, levels: int, wanted: Sequence[str]) -> Corpus:
    paths = {path.name.lower(): path for path in folder.iterdir()}
    found = {name: paths[f"{name}.txt"] for name in SPLITS if f"{name}.txt" in paths}
    if wanted[0] not in found:
        raise JaxsentError(f"{folder} has no {wanted[0]}.txt")
    splits = {name: _read_trees(found[name], levels) for name in wanted if name in found}
    summed = [found["train"].read_bytes()] if "train" in found else []
    return Corpus(splits, levels, files.checksum(summed))


def _read_trees(path: Path, levels: int) -> list[Example]:
    trees = list(parse_trees(files.read_text(path), levels=levels, source=str(path)))
    if all(label == UNLABELLED for tree in trees for label in tree.labels):
        raise JaxsentError(f"{path} holds no {'labels' if trees else 'trees'}")
    return trees


def _checksum(examples: Sequence[Example]) -> str:
    return files.checksum(repr((e.words, e.labels, e.children)).encode() for e in examples)
