"""Resolves a `Config` from settings, a flagfile in `configs/`, and the defaults."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from absl import flags

from jaxsent.applied.inference import checkpoint
from jaxsent.applied.inference.locations import find
from jaxsent.corpora import loading
from jaxsent.errors import JaxsentError
from jaxsent.files import PathLike, read_text
from jaxsent.flags import Flag, define, given_settings, setting_flags
from jaxsent.model_types import IN_MINIBATCHES, MODEL_TYPES, model_type_for
from jaxsent.settings import Config, flag_values, names_in

# The settings that a model takes over from the one that it is fine-tuned from.
_INHERITED = (
    "model",
    "dim",
    "hidden",
    "vectors",
    "components",
    "lemmatise",
    "respell",
    "cell",
    "encoder",
    "rank",
)


def configure(config: PathLike | Config | None = None, **settings: object) -> Config:
    """Resolve settings: those given, over the flagfile's, over the defaults of the model type.

    Args:
      config: the name of a shipped config, the path of a flagfile, or a `Config` to amend.
      **settings: fields of `Config`.

    >>> configure(model="matrix_space", rounds=5).dim
    3
    """
    return resolve(config, settings)


def resolve(
    config: PathLike | Config | None,
    given: Mapping[str, object],
    data: loading.Data | None = None,
) -> Config:
    """Do what `configure` does. `data` is any in memory, since a table has its own defaults."""
    settings = flag_values(given, names_in(Config))

    def is_table() -> bool:
        return loading.is_table(Config(**settings).data if data is None else data)

    if config is None:
        asked, names_a_model = Config(**settings), {"model", "init"} & settings.keys()
        if checkpoint.read_index(find(asked.init))["encoder"] if asked.init else asked.encoder:
            settings = (
                {"head_first": is_table()} if asked.init else {"model": "tree_lstm"}
            ) | settings
        elif is_table() and (_is_neural(asked.init) if asked.init else not names_a_model):
            config = "table_tree_lstm"
        elif (asked.data, asked.model, asked.init) == (Config.data, Config.model, ""):
            config = "demo_matrix_space"
    unordered = {"head": "softmax"} if settings.get("unordered") else {}
    settings = settings_in(config) | unordered | settings
    if start := Config(**settings).init:
        settings = _inherited(start, settings)
    elif settings.get("start") == "init":
        raise JaxsentError("--start=init needs --init, the model to start from")
    elif is_table():
        settings.setdefault("respell", True)
    return Config(**{**model_type_for(Config(**settings)).defaults, **settings})


def _is_neural(name: str) -> bool:
    """Say whether a saved model is any but the matrix-space model of Algorithm 1."""
    return checkpoint.read_index(find(name))["architecture"]["composition"] != "matrices"


def settings_in(config: PathLike | Config | None) -> dict[str, Any]:
    """Return the settings that a config states."""
    if isinstance(config, Config):
        return dataclasses.asdict(config)
    return {} if config is None else _read_flagfile(_find(config))


def _inherited(start: str, settings: Mapping[str, object]) -> dict[str, Any]:
    """Add the shape of the model that training starts from, and refuse a setting that differs."""
    index = checkpoint.read_index(find(start))
    saved = checkpoint.recorded_config(index.get("config"))
    if (fit := model_type_for(saved).fit) not in ("minibatches", "algorithm_1"):
        raise JaxsentError(f"--init={start} was trained neither in minibatches nor by Algorithm 1")
    shape = {name: getattr(saved, name) for name in _INHERITED}
    if index["encoder"]:  # It may be read from another place.
        shape["encoder"] = settings.get("encoder") or index["encoder"]["name"]
    for name, value in shape.items():
        # A Config always has `respell`, so that one is simply replaced.
        if name != "respell" and settings.get(name, value) != value:
            raise JaxsentError(
                f"the model to start from ({start}) has --{name}={value}, not {settings[name]}; "
                "to train from nothing, give --model and no --init"
            )
    # These may be changed. Algorithm 1 goes on from the saved matrices, whatever a config says.
    usual = {"head": index["architecture"]["head"], "trees": saved.trees}
    return {**usual, **settings, **shape} | ({"start": "init"} if fit == "algorithm_1" else {})


def config_flags() -> dict[str, Flag]:
    """Describe a flag for each field of `Config`, with the defaults of each model type."""
    return {
        name: flag._replace(help=flag.help + _defaults_by_model_type(name))
        for name, flag in setting_flags(names_in(Config)).items()
    }


def _defaults_by_model_type(setting: str) -> str:
    by_default: dict[object, list[str]] = {}
    for name, model_type in MODEL_TYPES.items():
        if setting in model_type.defaults:
            by_default.setdefault(model_type.defaults[setting], []).append(name)
    text = f" One of {', '.join(MODEL_TYPES)}." if setting == "model" else ""
    text += "".join(f" For {', '.join(own)} the default is {x}." for x, own in by_default.items())
    if any(setting in t.pretrained for t in (*MODEL_TYPES.values(), *IN_MINIBATCHES.values())):
        text += " With --vectors or --encoder it may differ."
    return text


def format_flagfile(config: Config) -> str:
    """Write a flagfile that resolves to `config`."""
    return "".join(
        f"--{name}={value}\n" for name, value in vars(config).items() if value is not None
    )


def shipped_configs() -> dict[str, Path]:
    """Return the configs by name. A wheel has them inside the package, and a checkout beside it."""
    package = Path(__file__).parent.parent
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.cfg"))}


def _find(config: PathLike) -> Path:
    shipped = shipped_configs()
    path = shipped.get(os.fspath(config), Path(config).expanduser())
    if not path.is_file():
        raise JaxsentError(f"--config={config} is neither a file nor one of {', '.join(shipped)}")
    return path


def parsed_setting(name: str, text: str) -> Any:
    """Return a setting's value as its flag reads it."""
    values = flags.FlagValues()
    define(values, setting_flags([name]))
    try:
        return values[name].parser.parse(text)
    except KeyError:
        raise JaxsentError(f"there is no setting {name!r}") from None
    except ValueError as error:
        raise JaxsentError(f"--sweep={name}={text}: {error}") from None


def _read_flagfile(path: Path) -> dict[str, object]:
    values = flags.FlagValues()
    define(values, config_flags())
    for number, line in enumerate(map(str.strip, read_text(path).splitlines()), start=1):
        try:
            if line and not line.startswith(("#", "//")) and values(["jaxsent", line])[1:]:
                raise flags.Error("expected --name=value")
        except flags.Error as error:
            raise JaxsentError(f"{path}, line {number}: {error}") from None
    return given_settings(values)
