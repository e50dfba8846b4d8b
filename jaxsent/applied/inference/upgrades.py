"""Brings old checkpoints and runs up to the current format. No other module knows of old formats.

Each upgrade takes the contents of `checkpoint.json` from one format to the next. Nothing on disk
is changed, and `format_version` goes on saying what is there.
"""

import json
from collections.abc import Callable, Container, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxsent import files
from jaxsent.applied.inference.locations import (
    BASE_EMBEDDINGS,
    BASE_EMBEDDINGS_FILE,
    FROZEN_PARSER,
    INDEX,
    find,
    part_path,
)
from jaxsent.architecture import described
from jaxsent.model_types import architecture_for
from jaxsent.settings import BUNDLED, Config

Index = dict[str, Any]  # The contents of `checkpoint.json`.

# The digests of the models that came with formats 2 and 3, which went into their runs' identities.
_PACKAGED = (
    {
        "packaged bundled": "b784798e5acab09b4a169c90fd66adcfbde6229163e2ce0103cc42028bdec060",
        "packaged parser": "e9cb0b955d0e31a85b91d053c17726ed66b5fe103b2f679dc4fef2436af536b0",
    },
    {
        "packaged bundled": "17391961a61837bfe74ed24ca824923edb97d66a2fef9bb7e614584265c05093",
        "packaged parser": "630e41e0d2abc7ccd9136273880fefb6373d6e5ccf68750dd1c46ddc2714dae3",
    },
)
_LARGE_ENCODER = (
    "intfloat/e5-base-v2",
    "65a793446f755bc931df118b7f21516d5ac64e6ba28235e91d844d8ff029fbdf",
)
_LARGE_REVISION = "f52bf8ec8c7124536f0efb74aca902b2995e5bcd"
_UNCHANGED = object()  # It stands for whatever digest an input has today.
_SHAPE = ("model", "dim", "hidden", "vectors", "components")  # A tuned model takes these over.
# What some configs held up to format 4, before a search chose these settings anew.
_SEARCHED = "epochs learning_rate word_rate l2 l2_words dropout rare_dropout tensor_rate l2_tensor"
_CONFIGS = {
    "sst_vector_average": (8, 0.1, 100, 0, 0, 0, 0.25),
    "sst_vector_average_linear_binary": (5, 0.003, 1, 0, 0, 0, 0.25),
    "sst_rnn": (12, 0.1, 5, 0.001, 0.001, 0.2, 1),
    "sst_rnn_binary": (12, 0.2, 3, 0.001, 0.001, 0.2, 1),
    "sst_rnn_plain": (10, 0.1, 1, 0.001, 0.001, 0, 0.25),
    "sst_mvrnn": (8, 0.03, 10, 0.001, 0.001, 0.2, 1),
    "sst_mvrnn_plain": (7, 0.03, 1, 0.003, 0.001, 0, 0.25),
    "sst_rntn": (12, 0.03, 10, 0.001, 0.001, 0.2, 1, 0.1, 0.03),
    "sst_rntn_plain": (20, 0.03, 1, 0.03, 0.001, 0, 0.25, 1, 0.3),
    "sst_lifted": (12, 0.003, 4, 0.0001, 0.001, 0.2, 1),
}
# The defaults for tuning on a table that have changed.
_TUNING_DEFAULTS = (
    *("head", "epochs", "batch_size", "learning_rate", "word_rate", "projection_rate", "l2"),
    *("l2_words", "clip", "dropout", "averaging"),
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
        if not own or part_path(folder, "vectors", own).name == BASE_EMBEDDINGS_FILE.name:
            added["vectors_sha256"] = BASE_EMBEDDINGS
    if config.model != "parser":
        added["parser_sha256"] = FROZEN_PARSER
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


def _from_3_to_4(index: Index, folder: Path) -> Index:
    """Say that the model has no encoder or known languages. A run also needs `upgraded_plan`."""
    return index | {"encoder": None, "languages": None}


def _from_4_to_5(index: Index, folder: Path) -> Index:
    """Give the encoder of `large` its commit, and say that the saved digest has no languages."""
    encoder = index["encoder"]
    if encoder and (encoder["name"], encoder["digest"]) == _LARGE_ENCODER:
        encoder = encoder | {"revision": _LARGE_REVISION}
    as_digested = {"languages": None} if index["languages"] is not None else {}
    architecture = {name: own for name, own in index["architecture"].items() if name != "join"}
    return index | {"encoder": encoder, "as_digested": as_digested, "architecture": architecture}


_UPGRADES = (_from_1_to_2, _from_2_to_3, _from_3_to_4, _from_4_to_5)
FORMAT_VERSION = len(_UPGRADES) + 1


def upgraded(index: Index, folder: Path) -> Index:
    """Return the index of the checkpoint in `folder` as the current format would have it."""
    for upgrade in _UPGRADES[index["format_version"] - 1 :]:
        index = upgrade(index, folder)
    return index


def upgraded_plan(saved: str | dict[str, Any], index: Index) -> dict[str, Any]:
    """Return the plan of an unfinished run. Before format 4, a run saved one digest in its place.

    Those runs did not say which settings were defaults, so all whose defaults have changed count.
    """
    if not isinstance(saved, str):
        # A starting model of format 4 has a new digest, but its folder still shows the old one.
        start = find(saved["settings"]["init"]) / INDEX
        digest = saved["inputs"].get("init")
        is_unchanged = digest and start.is_file() and digest.encode() in start.read_bytes()
        return saved | {"inputs": saved["inputs"] | {"init": _UNCHANGED}} if is_unchanged else saved
    settings = index["config"]
    defaulted = [*_SHAPE] if settings.get("init") == BUNDLED else []
    defaulted += ["head_first", *_TUNING_DEFAULTS] if settings.get("init") else []
    if index["format_version"] == 1:
        defaulted += ["respell", *(_SHAPE if settings.get("init") else ())]
    return {"settings": settings, "defaulted": defaulted, "inputs": saved}


def settings_as_released(config: object, saved: Config, given: Container[str]) -> dict[str, Any]:
    """Return what a shipped config held, if an unfinished run took all but `given` from that."""
    name = Path(config).stem if isinstance(config, str | Path) else ""
    values = _CONFIGS.get(name) or _CONFIGS.get(name.removesuffix("_binary"), ())
    old = {k: x for k, x in zip(_SEARCHED.split(), values, strict=False) if k not in given}
    return old if all(getattr(saved, k) == x for k, x in old.items()) else {}


def upgraded_inputs(
    saved: str | dict[str, object],
    today: dict[str, object],
    identify: Callable[[dict[str, object]], str],
) -> dict[str, object]:
    """Return the digests of what an unfinished run read.

    An old run's one digest cannot be taken apart. So its inputs are `today`'s if those give that
    digest, and otherwise unknown. In format 1 it was the digest of the data alone.
    """
    if not isinstance(saved, str):
        return {name: today.get(name) if own is _UNCHANGED else own for name, own in saved.items()}
    as_released = (
        {name: own and packaged.get(name, own) for name, own in today.items()}
        for packaged in _PACKAGED
    )
    return today if saved in (today["data"], *map(identify, as_released)) else {}


def upgraded_state(
    leaves: Sequence[np.ndarray], shapes: Sequence[tuple[int, ...]], rows: np.ndarray
) -> list[np.ndarray]:
    """Return the arrays that a run resumes from, in the `shapes` that it now has.

    Up to format 4 they had every row of the vocabulary, and not only the `rows` that are trained.
    """
    return [a if a.shape == shape else a[rows] for a, shape in zip(leaves, shapes, strict=True)]
