"""`Config` as absl flags, and the flagfiles in `configs/`."""

import dataclasses
import os
from pathlib import Path
from typing import Any

from absl import flags

from jaxsent.config import Config, define_flag
from jaxsent.corpora import scales
from jaxsent.corpora.loading import is_table
from jaxsent.errors import JaxsentError
from jaxsent.files import PathLike, read_text
from jaxsent.inference import checkpoint
from jaxsent.inference.model import BUNDLED, find
from jaxsent.models.model_types import IN_MINIBATCHES, MODEL_TYPES, model_type_for

_SHAPE = ("model", "dim", "hidden", "vectors", "components", "lemmatise", "respell", "cell")
_BUNDLED_VECTORS = ("vectors", "intfloat/e5-base-v2"), ("components", 384)


def configure(config: PathLike | Config | None = None, **settings: Any) -> Config:
    """Resolves settings: `settings` over the flagfile's, over the defaults of the kind of model.

    Args:
      config: the name of a shipped config, the path of a flagfile, or a `Config` to amend.
      **settings: fields of `Config`.

    >>> configure(model="matrix_space", rounds=5).dim
    3
    """
    known = [field.name for field in dataclasses.fields(Config)]
    if unknown := [name for name in settings if name not in known]:
        raise JaxsentError(f"there is no setting {unknown[0]!r}; there are {', '.join(known)}")
    settings = {k: _as_text(v) if isinstance(v, os.PathLike) else v for k, v in settings.items()}
    if isinstance(settings.get("labels"), list | tuple | range):
        settings["labels"] = scales.as_flag(settings["labels"])
    if isinstance(settings.get("class_weights"), list | tuple):
        settings["class_weights"] = scales.as_flag(settings["class_weights"])
    for name in ("text_column", "label_column", "weight_column", "sheet"):
        settings |= {name: str(settings[name])} if isinstance(settings.get(name), int) else {}
    config = _default_config(settings) if config is None else config
    if isinstance(config, Config):
        settings = dataclasses.asdict(config) | settings
    elif config is not None:
        settings = _read_flagfile(_find(config)) | settings
    if source := Config(**settings).init:
        settings = _inherited(source, settings)
    elif is_table(Config(**settings).data):
        settings = {"respell": True} | settings
    return Config(**{**model_type_for(Config(**settings)).defaults, **settings})


def _as_text(path: os.PathLike[str]) -> str:
    """Only the string "bundled" stands for the package's model, never a folder of that name."""
    return "./bundled" if (text := os.fspath(path)) == "bundled" else text


def _default_config(settings: dict[str, Any]) -> str | None:
    given = Config(**settings)
    if is_table(given.data) and (given.init or not {"model", "init"} & settings.keys()):
        return "table_tree_lstm"
    is_demo = (given.data, given.model, given.init) == (Config.data, Config.model, "")
    return "demo_matrix_space" if is_demo else None


def _inherited(source: str, settings: dict[str, Any]) -> dict[str, Any]:
    """The settings, with the shape of the model that training starts from."""
    saved = checkpoint.recorded_config(index := checkpoint.read_index(find(source)))
    if model_type_for(saved).fit != "minibatches":
        raise JaxsentError(f"--init={source} is not a model that was trained in minibatches")
    shape = {name: getattr(saved, name) for name in _SHAPE}
    for name, value in shape.items():
        # A Config always has `respell`, and older flagfiles name the bundled table by its origin.
        same = name == "respell" or (
            saved.vectors == BUNDLED and (name, settings.get(name)) in _BUNDLED_VECTORS
        )
        if settings.get(name, value) != value and not same:
            raise JaxsentError(
                f"the model to start from ({source}) has --{name}={value}, not {settings[name]}; "
                "to train from nothing, give --model and no --init"
            )
    return {"head": index.get("architecture", {}).get("head", saved.head)} | settings | shape


def define_flags(values: flags.FlagValues) -> None:
    """Defines a flag for each field of `Config`."""
    for field in dataclasses.fields(Config):
        text = f" One of {', '.join(MODEL_TYPES)}." if field.name == "model" else ""
        by_default: dict[Any, list[str]] = {}
        for name, kind in MODEL_TYPES.items():
            if field.name in kind.defaults:
                by_default.setdefault(kind.defaults[field.name], []).append(name)
        for default, names in by_default.items():
            text += f" For {', '.join(names)} the default is {default}."
        if any(
            field.name in kind.pretrained
            for kind in (*MODEL_TYPES.values(), *IN_MINIBATCHES.values())
        ):
            text += " With --vectors it may differ."
        define_flag(values, field, field.default, text)


def given_settings(values: flags.FlagValues) -> dict[str, Any]:
    """The fields of `Config` whose flags were given."""
    names = [field.name for field in dataclasses.fields(Config)]
    return {name: values[name].value for name in names if name in values and values[name].present}


def format_flagfile(config: Config) -> str:
    """A flagfile that resolves to `config`."""
    return "".join(
        f"--{name}={value}\n"
        for name, value in dataclasses.asdict(config).items()
        if value is not None
    )


def shipped_configs() -> dict[str, Path]:
    """The configs by name. A wheel has them inside the package, and a checkout beside it."""
    package = Path(__file__).parent.parent
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.cfg"))}


def _find(config: PathLike) -> Path:
    shipped = shipped_configs()
    path = shipped.get(os.fspath(config), Path(config).expanduser())
    if not path.is_file():
        raise JaxsentError(f"--config={config} is neither a file nor one of {', '.join(shipped)}")
    return path


def _read_flagfile(path: Path) -> dict[str, Any]:
    values = flags.FlagValues()
    define_flags(values)
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        line = line.strip()
        if not line or line.startswith(("#", "//")):
            continue
        try:
            if values(["jaxsent", line])[1:]:
                raise flags.Error("expected --name=value")
        except flags.Error as error:
            raise JaxsentError(f"{path}, line {number}: {error}") from None
    return given_settings(values)
