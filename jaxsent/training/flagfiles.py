"""`Config` as absl flags, and the flagfiles in `configs/`."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import flags

from jaxsent.config import Config
from jaxsent.corpora import scales
from jaxsent.corpora.corpus import is_table
from jaxsent.errors import JaxsentError
from jaxsent.files import PathLike, read_text
from jaxsent.inference import bundled, checkpoint
from jaxsent.models.kinds import KINDS, kind_for

_SHAPE = ("model", "dim", "hidden", "vectors", "components", "lemmatise")
_DEFINERS: dict[Any, Any] = {
    str: flags.DEFINE_string,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    bool: flags.DEFINE_bool,
}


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
    settings = {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in settings.items()}
    if isinstance(settings.get("labels"), list | tuple | range):
        settings["labels"] = scales.as_flag(settings["labels"])
    config = _default_config(settings) if config is None else config
    if isinstance(config, Config):
        settings = dataclasses.asdict(config) | settings
    elif config is not None:
        settings = _read_flagfile(_find(config)) | settings
    if source := Config(**settings).init:
        settings = _inherited(source, settings)
    return Config(**{**kind_for(Config(**settings)).defaults, **settings})


def _default_config(settings: dict[str, Any]) -> str | None:
    given = Config(**settings)
    if is_table(given.data) and (given.init or not {"model", "init"} & settings.keys()):
        return "table_tree_lstm"
    is_demo = (given.data, given.model, given.init) == (Config.data, Config.model, "")
    return "demo_matrix_space" if is_demo else None


def _inherited(source: str, settings: dict[str, Any]) -> dict[str, Any]:
    """The settings, with the shape of the model that training starts from."""
    saved = checkpoint.read_config(bundled.find(source))
    if kind_for(saved).fit != "minibatches":
        raise JaxsentError(f"--init={source} is not a model that was trained in minibatches")
    shape = {name: getattr(saved, name) for name in _SHAPE}
    for name, value in shape.items():
        if settings.get(name, value) != value:
            raise JaxsentError(
                f"the model to start from ({source}) has --{name}={value}, not {settings[name]}; "
                "to train from nothing, give --model and no --init"
            )
    return {"head": saved.head} | settings | shape


def define_flags(values: flags.FlagValues) -> None:
    """Defines a flag for each field of `Config`."""
    for field in dataclasses.fields(Config):
        text = _help(field)
        by_default: dict[Any, list[str]] = {}
        for name, kind in KINDS.items():
            if field.name in kind.defaults:
                by_default.setdefault(kind.defaults[field.name], []).append(name)
        for default, names in by_default.items():
            text += f" For {', '.join(names)} the default is {default}."
        if any(field.name in (kind.neural or kind).pretrained for kind in KINDS.values()):
            text += " With --vectors it may differ."
        _DEFINERS[field.type](field.name, field.default, text, flag_values=values)


def define_overrides(values: flags.FlagValues, names: Sequence[str]) -> None:
    """Defines flags for some fields of `Config`, with no default: each config keeps its own."""
    for field in dataclasses.fields(Config):
        if field.name in names:
            _DEFINERS[field.type](field.name, None, _help(field), flag_values=values)


def _help(field: dataclasses.Field[Any]) -> str:
    choices = list(KINDS) if field.name == "model" else field.metadata["choices"]
    return field.metadata["help"] + (f" One of {', '.join(choices)}." if choices else "")


def given_settings(values: flags.FlagValues) -> dict[str, Any]:
    """The fields of `Config` whose flags were given."""
    names = [field.name for field in dataclasses.fields(Config)]
    return {name: values[name].value for name in names if name in values and values[name].present}


def format_flagfile(config: Config) -> str:
    """A flagfile that resolves to `config`."""
    return "".join(f"--{name}={value}\n" for name, value in dataclasses.asdict(config).items())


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
