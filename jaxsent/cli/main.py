"""Picks the subcommand, parses its flags, and turns errors into one message."""

import contextlib
import importlib
import importlib.util
import inspect
import io
import itertools
import logging
import os
import runpy
import sys
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import TextIO

import jax
from absl import flags

import jaxsent
from jaxsent.applied.inference.caching import keep_compiled_programs
from jaxsent.applied.inference.locations import INDEX
from jaxsent.applied.report.exports import FORMATS, PACKERS, Output, to_file
from jaxsent.applied.report.grids import printable
from jaxsent.applied.text.informal import word_set
from jaxsent.errors import JaxsentError, PeerError, log
from jaxsent.flags import Flag, define, given_settings

# Each is a module, imported when it is asked for. Its docstring is its help, and `FLAGS`
# describes its flags. Its `main` takes the output, any arguments, and as keywords the flags that
# were given, and may return an exit status. It may also have `GROUPS`, `before_backend`, and
# `flags_after_import` for those whose help names the cells of --import.
COMMANDS = (
    *("predict", "summarise", "train", "distil"),
    *("evaluate", "compare", "reproduce", "gradcheck"),
)
_HELP = ("-h", "--help", "--helpfull", "--helpshort")
_OF_EVERY_COMMAND = {
    "output": Flag(
        str, None, f"A file for the results. Its suffix gives the format: {', '.join(FORMATS)}."
    ),
    "device": Flag(
        str,
        "auto",
        "One that is absent is an error; auto takes the best that JAX finds.",
        ("auto", "cpu", "gpu", "tpu"),
    ),
    "import": Flag(list, None, "A Python file or module that registers cells of your own"),
}
# Plain text under one of these names would be a broken file.
_NOT_WRITTEN = word_set(
    """.zip .zst .7z .rar .tar .tgz .lz4 .xls .xlsm .xlsb .ods .numbers .doc .docx .odt .pdf .xml
    .yaml .yml .arrow .feather .orc .avro .pq .pkl .npz .h5 .db .sqlite .png .svg"""
)
# The flags that name what a command reads, and the files that it reads in a folder.
_INPUTS = ("input", "data", "dev_data", "lexicon", "config", "checkpoint", "parser", "init")
_READ_IN_A_FOLDER = (INDEX, "metrics.jsonl", "train.txt", "dev.txt", "test.txt")


def run() -> None:
    """Run the `jaxsent` command."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Without `newline`, Windows would double the carriage returns in a quoted CSV cell.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    keep_compiled_programs()
    try:
        status = main(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        _discard(sys.stdout)  # The reader has gone, after all the work that it could want.
        status = 0
    sys.exit(status)


def _discard(stream: TextIO) -> None:
    """Send a closed pipe to nowhere, or Python would complain again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def main(argv: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    if not argv or argv[0] in (*_HELP, "help"):
        print(_overview(), file=sys.stdout if argv else sys.stderr)
        return 0 if argv else 2
    if argv[0] == "--version":
        print(jaxsent.__version__)
        return 0
    with _messages():
        try:
            return _dispatch(argv[0], list(argv[1:]))
        except BrokenPipeError:
            raise
        except flags.Error as error:
            log.error("%s (see jaxsent %s --help)", error, argv[0])
            return 2
        except (JaxsentError, OSError) as error:
            log.error("%s", error)
            if isinstance(error, PeerError):
                os._exit(1)
            return 1


def _dispatch(name: str, argv: list[str]) -> int:
    if name not in COMMANDS:
        raise JaxsentError(f"there is no command {name!r}; the commands are {', '.join(COMMANDS)}")
    command = command_module(name)
    _import_cells(argv)  # First, so that the flags know of the new model types.
    values = flags_of(command)
    if set(_HELP) & set(argv[: argv.index("--") if "--" in argv else None]):
        print(_help(command, values))
        return 0
    arguments = values([name, *argv])[1:]
    _warn_of_repeats(values, argv)
    if arguments and not inspect.getfullargspec(command.main).varargs:
        raise flags.Error(f"unexpected argument {arguments[0]!r}")
    own = command.FLAGS.keys() - {"format"}
    given = {flag: value for flag, value in given_settings(values).items() if flag in own}
    if hasattr(command, "before_backend"):
        command.before_backend(given)
    _choose_device(values.device)
    return command.main(_output(values, arguments), *arguments, **given) or 0


def flags_of(command: ModuleType) -> flags.FlagValues:
    """Define a command's flags. They are not absl's global ones, so each has only its own."""
    values = flags.FlagValues()
    late: dict[str, Flag] = getattr(command, "flags_after_import", dict)()
    define(values, command.FLAGS | late | _OF_EVERY_COMMAND)
    return values


def _output(values: flags.FlagValues, arguments: Sequence[str]) -> Output:
    """Return the output that the flags ask for, or refuse it before any work is done."""
    asked = values.format if "format" in values else "text"
    if values.output is None:
        return Output(asked)
    flag, out = f"--output={values.output}", to_file(values.output, asked)
    is_asked = "format" in values and values["format"].present
    if out.suffix in _NOT_WRITTEN or not (out.is_named or out.suffix == ".txt" or is_asked):
        suffixes = f"{', '.join(FORMATS)}, .txt, and then perhaps in {', '.join(PACKERS)}"
        raise flags.Error(f"{flag} must end in one of {suffixes}")
    if is_asked and asked not in (out.format, out.format.removesuffix("l")):
        raise flags.Error(f"{flag} is {out.format}, so leave out --format={asked}")
    names = filter(None, [*(values[n].value for n in _INPUTS if n in values), *arguments])
    inputs = (Path(name, inside) for name in names for inside in ("", *_READ_IN_A_FOLDER))
    out.check(flag, ["-", *inputs], values.workdir if "workdir" in values else "")
    return out


def _import_cells(argv: list[str]) -> None:
    """Run each file or module that --import names."""
    values = flags.FlagValues()
    define(values, _OF_EVERY_COMMAND)
    values(["jaxsent", *argv], known_only=True)
    for name in values["import"].value or ():
        try:
            if (path := Path(name).expanduser()).suffix == ".py" or path.is_file():
                sys.path.insert(0, str(path.parent.resolve()))  # As for a script.
                runpy.run_path(str(path), run_name=path.stem)
            else:
                sys.path.append(str(Path.cwd()))
                importlib.import_module(name)
        except Exception as error:  # Whatever the user's code raises.
            frames = traceback.extract_tb(error.__traceback__)
            line = next((f", line {f.lineno}" for f in frames[::-1] if f.filename == str(path)), "")
            raise JaxsentError(f"--import={name}{line}: {type(error).__name__}: {error}") from None


def _choose_device(device: str) -> None:
    """Start the backend, and refuse to go on without the device that was asked for."""
    if device == "cpu":  # JAX prefers an accelerator, so only the CPU has to be asked for.
        jax.config.update("jax_platforms", "cpu")
    try:
        jax.devices(None if device == "auto" else device)
    except (RuntimeError, AssertionError) as error:  # It asserts if it skipped every platform.
        platforms = device == "auto" and os.environ.get("JAX_PLATFORMS")
        asked = f"JAX_PLATFORMS={platforms}" if platforms else f"--device={device}"
        # JAX's own message tells a missing build from an old driver.
        cause = str(error).partition("\n")[0]
        extra = {"gpu": "cuda", "tpu": "tpu"}.get(device)
        lacks_build = extra and not any(map(importlib.util.find_spec, ("jax_plugins", "libtpu")))
        raise JaxsentError(
            f"{asked}: JAX finds no such device"
            + (f" ({cause})" if cause else "")
            + (f'; if there is one, pip install ".[{extra}]"' if lacks_build else "")
        ) from None


def _warn_of_repeats(values: flags.FlagValues, argv: Sequence[str]) -> None:
    """Say which value won, of a flag that takes one and was given several on the command line."""
    spellings: dict[str, set[str]] = {}
    for argument, following in itertools.pairwise([*argv, ""]):
        name, equals, value = argument.lstrip("-").partition("=")
        if argument.startswith("-") and name in values and not values[name].boolean:
            spellings.setdefault(name, set()).add(value if equals else following)
    for name, given in spellings.items():
        if len(given) > 1 and not isinstance(values[name], flags.MultiFlag):
            log.warning("--%s takes one value, so the last wins: %s", name, values[name].value)


def command_module(name: str) -> ModuleType:
    """Import the module of a command."""
    return importlib.import_module(f"jaxsent.cli.{name}")


def _overview() -> str:
    lines = ["Compositional sentiment analysis in JAX.\n\nusage: jaxsent COMMAND [FLAGS]\n"]
    for name in COMMANDS:
        lines.append(f"  {name:<10} {str(command_module(name).__doc__).splitlines()[0]}")
    return "\n".join([*lines, "\n`jaxsent COMMAND --help` lists a command's flags."])


def _help(command: ModuleType, values: flags.FlagValues) -> str:
    """List a command's flags. Each stands under the last of its `GROUPS` that names it."""
    groups = getattr(command, "GROUPS", {"flags": list(values)})
    title_of = {name: title for title, names in groups.items() for name in names}
    lines = [str(command.__doc__).rstrip()]
    for title, names in groups.items():
        lines.append(f"\n{title}:")
        for flag in (values[name] for name in dict.fromkeys(names) if title_of[name] == title):
            default = "" if flag.default in (None, "") else f" [{flag.default_unparsed}]"
            lines.append(f"  --{'[no]' * flag.boolean}{flag.name}{default}")
            lines.append(flags.text_wrap(flag.help, indent=" " * 6))
    return "\n".join(lines)


class _Handler(logging.Handler):
    """Writes to standard error, above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm  # A command that says nothing need not import it.

        prefix = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        try:
            tqdm.write(prefix + printable(record.getMessage()), file=sys.stderr)
        except BrokenPipeError:  # Nobody reads the messages, but the work goes on.
            _discard(sys.stderr)


@contextlib.contextmanager
def _messages() -> Iterator[None]:
    handler = _Handler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
        log.propagate = True
