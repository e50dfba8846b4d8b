"""Reads what `--data` names, or what Python hands over, into a `Corpus`."""

import dataclasses
import math
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeGuard

from jaxsent import files, scales
from jaxsent.applied.tables import sheets
from jaxsent.applied.tables.columns import column_names, open_table
from jaxsent.applied.text.examples import Example
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora import demo, labelled, mpqa, treebank
from jaxsent.corpora.corpus import IN_MEMORY, SPLITS, Corpus, checksum_of
from jaxsent.corpora.trees import is_tree, parse_trees
from jaxsent.errors import JaxsentError
from jaxsent.files import PathLike
from jaxsent.scales import Scale
from jaxsent.settings import CorpusSettings, flag_values, names_in

# A name, a path, a DataFrame, a Corpus, trees, (text, label) pairs, or a list of those to mix.
Data = PathLike | sheets.Frame | Corpus | Iterable[object]

_NAMED_LABELS = tuple(range(5))
_MOST_CLASSES = 1000


def read_corpus(
    data: Data,
    *,
    weight: float = 1.0,
    own_conventions: bool = False,
    data_dir: PathLike | None = None,
    **settings: Any,
) -> Corpus:
    """Read training data once, to be weighted, mixed with `+` or trained on many times.

    Args:
      data: anything that `jaxsent.train` takes as data.
      weight: how much each of its labels counts in the loss.
      own_conventions: whether its labels are read through a correction to the classifier that
        only it uses. It then teaches the embeddings and the composition, and bends the scale less.
      data_dir: where named corpora are kept.
      **settings: the fields of `Config` that say how data is read, such as `labels`.
    """
    if not 0 < weight < math.inf:
        raise JaxsentError(f"a weight must be a positive number, not {weight}")
    values = flag_values({"respell": True} | settings, names_in(CorpusSettings))
    data = list(data) if isinstance(data, Iterator) else data
    corpus = load(data, CorpusSettings(**values), SPLITS, data_dir)
    if weight != 1 or own_conventions:
        return corpora.weighted(corpus, weight, own_conventions)
    return dataclasses.replace(corpus, _name=IN_MEMORY if settings else name_of(data))


def name_of(data: Data) -> str:
    """Return what a config records of the data."""
    if isinstance(data, Corpus):
        return data._name
    return os.fspath(data) if isinstance(data, str | os.PathLike) else IN_MEMORY


def is_table(data: Data) -> bool:
    """Say whether any of the data is a user's rows of text, and not a named corpus or trees."""
    if isinstance(data, str | os.PathLike):
        return data == IN_MEMORY or sheets.is_sheet(Path(data).expanduser())
    if parts := _parts_to_mix(data):
        return any(map(is_table, parts))
    return data.from_table if isinstance(data, Corpus) else not _are_trees(data)


def is_built_in(name: str) -> bool:
    """Say whether a name is that of one of the public English corpora, and not a user's data."""
    return name in ("sst", "demo") or has_folds(name)


def has_folds(data: Data) -> bool:
    """Say whether the data is MPQA, by its name or path, so that each model has its own fold."""
    path = Path(name_of(data)).expanduser()
    is_archive = path.name.lower().endswith((".tar.gz", ".tgz", ".tar"))
    return name_of(data) == "mpqa" or is_archive or (path / "man_anns").is_dir()


def load_training(
    settings: CorpusSettings,
    data_dir: PathLike | None,
    data: Data | None = None,
    dev_data: Data | None = None,
) -> Corpus:
    """Read the train split, and any dev split.

    `data` and `dev_data` take the place of those that the settings name.
    """
    corpus = load(settings.data if data is None else data, settings, SPLITS[:2], data_dir)
    if settings.dev_data:
        dev_data = settings.dev_data if dev_data is None else dev_data
        same = dataclasses.replace(settings, levels=corpus.levels)
        dev = load(dev_data, same, ["dev"], data_dir, corpus.labels).onto(corpus.labels)
        corpus = corpora.with_splits(corpus, dev=corpora.gold(dev, "dev"))
    if corpora.has_aspects(corpus):
        return with_two_classes_settled(corpus).onto(scales.ASPECT_LABELS)
    return corpus


def with_two_classes_settled(aspects: Corpus) -> Corpus:
    """Take aspects that are all 0 or 1 as negative and positive, and not neutral and positive."""
    return aspects.onto((0, 1), same_labels=True) if aspects.found.keys() == {0, 1} else aspects


def load(
    data: Data,
    settings: CorpusSettings,
    splits: Sequence[str],
    data_dir: PathLike | None,
    scale: Scale = (),
    hints: tuple[str, str] = ("", ""),
) -> Corpus:
    """Read data, and put it on `scale`, or else on that of the settings, or else on its own.

    A lone table must have no label that is off a given scale. A lone corpus of trees keeps its own.
    """
    scale = scale or scales.stated(settings.labels)
    if parts := _parts_to_mix(data):
        each = [read(part, settings, splits, data_dir, scale) for part in parts]
        return corpora.mixed(each, _classes(each, scale) if settings.unordered else scale)
    corpus = read(data, settings, splits, data_dir, scale, hints)
    scale = _classes([corpus], scale) if settings.unordered else scale
    if scale:
        scales.check_known(corpus.found, scale)
    return corpora.mixed([corpus], scale) if corpus.from_table else corpus


def _classes(parts: Sequence[Corpus], stated: Scale) -> Scale:
    """Return the classes that were stated, which must have every row's, or else those in use."""
    if stated:
        scales.check_known(corpora.found_in(parts), stated, by_polarity=False)
        return stated
    labels = {scales.key(x): x for part in parts for x in part.found or part.labels}
    if not 2 <= len(labels) <= _MOST_CLASSES:
        raise JaxsentError(
            f"there are {len(labels):,} classes; there may be 2 to {_MOST_CLASSES:,}"
        )
    return tuple(labels[key] for key in sorted(labels, key=lambda x: (isinstance(x, str), x)))


def read(
    data: Data,
    settings: CorpusSettings,
    splits: Sequence[str],
    data_dir: PathLike | None,
    expected: Scale = (),
    hints: tuple[str, str] = ("", ""),
) -> Corpus:
    """Read data, and leave a table's labels as they were found, on no scale.

    Args:
      data: anything that `jaxsent.train` takes.
      settings: how to read it.
      splits: those to read. The first must be there, and a lone file or table is taken for it.
      data_dir: where named corpora are kept.
      expected: the scale that a table is likely to be on, as for `labelled.read_rows`.
      hints: the names of a text and a label column, to be used if a table has them.
    """
    if _parts_to_mix(data):
        return load(data, settings, splits, data_dir)
    if isinstance(data, str | os.PathLike) and not is_table(data):
        corpus = _read_named(os.fspath(data), settings, splits, data_dir)
    elif isinstance(data, Corpus):
        corpus = data
    elif isinstance(data, str) and data == IN_MEMORY:
        raise JaxsentError("these settings were for data in memory; give the data again")
    elif isinstance(data, str | os.PathLike) or sheets.is_frame(data):
        corpus = _read_table(sheets.open_sheet(data, settings), settings, expected, hints)
    elif _are_trees(data):
        trees = [
            tree
            for number, text in enumerate(data, start=1)
            for tree in parse_trees(text, levels=settings.levels, source=f"tree {number}")
        ]
        corpus = Corpus({"train": trees}, tuple(range(settings.levels)), checksum_of(trees))
    elif isinstance(data, Iterable):
        corpus = labelled.read_rows(labelled.pair_rows(data), "the list", settings, expected)
    else:
        raise JaxsentError(f"data cannot be a {type(data).__name__}")
    found = corpus.splits
    if len(found) == 1:
        found = {splits[0]: next(iter(found.values()))}
    if splits[0] not in found:
        raise JaxsentError(f"the corpus has no {splits[0]} split")
    return dataclasses.replace(corpus, splits={n: found[n] for n in splits if n in found})


def _read_table(
    sheet: sheets.Sheet, settings: CorpusSettings, expected: Scale, hints: tuple[str, str]
) -> Corpus:
    """Read a table. A column of ordered categories states its scale, unless the settings do."""
    columns = column_names(settings.text_column)
    table = open_table(sheet, settings, columns, settings.label_column, hints, expected)
    order = tuple(map(scales.as_label, sheet.order_of(table.label_column)))
    is_stated = not (settings.labels or settings.unordered or scales.has_all(expected, order))
    rows = labelled.table_rows(table, settings.weight_column)
    corpus = labelled.read_rows(rows, sheet.name, settings, order if is_stated else expected)
    return corpus.onto(order, same_labels=True) if is_stated else corpus


def _parts_to_mix(data: Data) -> Sequence[Data]:
    """Return the corpora in a list of them, and nothing for any other data."""

    def is_corpus(part: object) -> bool:
        is_pairs = isinstance(part, list) and bool(part) and isinstance(part[0], tuple)
        is_whole = isinstance(part, str | os.PathLike | Corpus) or sheets.is_frame(part)
        return is_pairs or (isinstance(part, list) and _are_trees(part)) or is_whole

    if not isinstance(data, list | tuple) or not all(map(is_corpus, data)):
        return ()
    return () if _are_trees(data) else data


def _are_trees(data: object) -> TypeGuard[Collection[str]]:
    """Say whether data is a list or a column of trees, and not of pairs or the names of files."""
    if not isinstance(data, Collection) or not all(isinstance(own, str) for own in data):
        return False
    has_a_tree = any(is_tree(own) or re.fullmatch(r"(?s)\s*\(.*\)\s*", own) for own in data)
    return has_a_tree and not sheets.is_frame(data)


def _read_named(
    name: str, settings: CorpusSettings, splits: Sequence[str], data_dir: PathLike | None
) -> Corpus:
    """Read a built-in corpus, a file of trees or a folder of them."""
    if name == "demo":
        phrases = demo.splits()
        return Corpus(phrases, _NAMED_LABELS, checksum_of(phrases["train"]))
    if name == "sst":
        return _read_folder(treebank.locate(data_dir), CorpusSettings(), splits)
    path = mpqa.locate(data_dir) if name == "mpqa" else Path(name).expanduser()
    if not name or not path.exists():
        raise JaxsentError(f"--data={name} is not sst, mpqa, demo, a file or a folder")
    if has_folds(name):
        annotated = mpqa.read_phrases(path, neutral=settings.neutral)
        folds = mpqa.split_folds(annotated, settings.fold, settings.fold_by)
        return Corpus(folds, _NAMED_LABELS, checksum_of([phrase.example for phrase in annotated]))
    if path.is_dir():
        return _read_folder(path, settings, splits)
    trees = _read_trees(path, settings)
    return Corpus({"train": trees}, tuple(range(settings.levels)), checksum_of(trees))


def _read_folder(folder: Path, settings: CorpusSettings, splits: Sequence[str]) -> Corpus:
    paths = {path.name.lower(): path for path in folder.iterdir()}
    suffix = ".txt" if f"{splits[0]}.txt" in paths else ".conllu"
    found = {name: paths[name + suffix] for name in SPLITS if name + suffix in paths}
    if splits[0] not in found:
        raise JaxsentError(f"{folder} has no {splits[0]}.txt or {splits[0]}.conllu")
    trees = {name: _read_trees(found[name], settings) for name in splits if name in found}
    training_data = [found["train"].read_bytes()] if "train" in found else []
    return Corpus(trees, tuple(range(settings.levels)), files.checksum(training_data))


def _read_trees(path: Path, settings: CorpusSettings) -> list[Example]:
    text = files.read_text(path, settings.encoding)
    if not (text.lstrip().startswith("(") or is_tree(text)):
        raise JaxsentError(
            f"{path} holds no trees: it does not open with '(', nor as CoNLL-U does, with ten "
            "columns between tabs. A table is known by its name, which ends in one of "
            f"{', '.join(sheets.SUFFIXES)}"
        )
    return list(parse_trees(text, levels=settings.levels, source=str(path)))
