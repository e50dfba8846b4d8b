"""Brings old checkpoints and runs up to the current format. No other module knows of old formats.

Each upgrade takes the contents of `checkpoint.json` from one format to the next. Nothing on disk
is changed, and `format_version` goes on saying what is there.
"""

import dataclasses
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from jaxsent import files
from jaxsent.config import Config
from jaxsent.inference.locations import (
    BUNDLED,
    HELD_PARSER,
    HELD_VECTORS,
    HELD_VECTORS_FILE,
    part_path,
)
from jaxsent.models.architecture import described
from jaxsent.models.model_types import architecture_for

Index = dict[str, Any]  # The contents of `checkpoint.json`.


class Bundle(NamedTuple):
    """The digests of a bundled model and of its parser, and the model's size."""

    model: str
    parser: str
    dim: int


# The bundled model that came with format 2. Its runs are known by these, and carry its weights.
EARLIER_BUNDLE = Bundle(
    "b784798e5acab09b4a169c90fd66adcfbde6229163e2ce0103cc42028bdec060",
    "e9cb0b955d0e31a85b91d053c17726ed66b5fe103b2f679dc4fef2436af536b0",
    dim=100,
)
# The defaults for tuning on a table that were different in format 1.
_TUNING_DEFAULTS = (
    *("head", "epochs", "batch_size", "learning_rate", "word_rate", "projection_rate", "l2"),
    *("l2_words", "clip", "dropout", "averaging", "dim", "hidden", "vectors", "components"),
)


def _from_1_to_2(index: Index, folder: Path) -> Index:
    """Name the architecture, the parser and the vectors, which format 1 left implicit.

    Its digests are of whole files and not of their contents, so they are checked here.
    """
    config = Config(**index["config"])
    for part in "params", "vectors":
        if digest := index.get(f"{part}_sha256"):
            path = part_path(folder, part, digest)
            if files.checksum([path.read_bytes()]) != digest:
                raise ValueError(f"{path.name} is cut short or altered")
    added: Index = {"verified": True}
    vector_size = 0
    if config.vectors:
        arrays = files.read_arrays(part_path(folder, "params", index["params_sha256"]))
        vector_size = len(arrays["projection.0.matrix"])
        own = index.get("vectors_sha256")
        if not own or part_path(folder, "vectors", own).name == HELD_VECTORS_FILE.name:
            added["vectors_sha256"] = HELD_VECTORS
    if config.model != "parser":
        added["parser_sha256"] = HELD_PARSER
    architecture = architecture_for(config, len(index["labels"]), vector_size)
    return index | added | {"architecture": described(architecture)}


def _from_2_to_3(index: Index, folder: Path) -> Index:
    """Keep the rule for `polarity` and the names of emoji, and tell seeds by what was recorded."""
    settings = dict(index.get("config") or {}) | {"seed": 0, "fold": 0}
    record = json.dumps([settings, index.get("data_checksum")], sort_keys=True)
    return index | {
        "neutral_odds": 1.4,
        "vocabulary": index["vocabulary"] | {"emoji_names": "unicode"},
        "experiment": files.checksum([record.encode()]),
    }


_UPGRADES = (_from_1_to_2, _from_2_to_3)
FORMAT_VERSION = len(_UPGRADES) + 1


def upgraded(index: Index, folder: Path) -> Index:
    """Return the index of the checkpoint in `folder` as the current format would have it."""
    for upgrade in _UPGRADES[index["format_version"] - 1 :]:
        index = upgrade(index, folder)
    return index


def with_original_defaults(config: Config, given: Collection[str], unfinished: Index) -> Config:
    """Return an unfinished run's own settings, if only defaults that have since changed differ."""
    old = Config(**unfinished["config"])
    if unfinished["format_version"] > 1:
        kept = dataclasses.replace(config, dim=old.dim)
        return kept if config.init == BUNDLED and _same_settings(kept, old) else config
    changed = {"respell", *(_TUNING_DEFAULTS if old.init and old.init == config.init else ())}
    kept = dataclasses.replace(config, **{n: getattr(old, n) for n in changed - set(given)})
    return kept if _same_settings(kept, old) else config


def is_same_old_run(known_by: str, fingerprint: str, config: Config, recorded: Config) -> bool:
    """Recognise a run of format 1, which was known by its data and its checkpoint's settings."""
    return known_by == fingerprint and _same_settings(config, recorded)


def _same_settings(new: Config, old: Config) -> bool:
    return dataclasses.replace(new, data=old.data, dev_data=old.dev_data) == old
