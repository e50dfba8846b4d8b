"""Picks the subcommand, parses its flags, and turns errors into one message."""

import contextlib
import importlib
import io
import itertools
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import TextIO

from absl import flags
from tqdm import tqdm

import jaxsent
from jaxsent.applied.inference.caching import keep_compiled_programs
from jaxsent.applied.report.grids import printable
from jaxsent.cli import runtime
from jaxsent.errors import JaxsentError, PeerError, log

# Each is a module, imported when it is asked for. It has its help as its docstring, define_flags
# and main, which may return an exit status; and if it needs them,
# TAKES_ARGUMENTS and before_backend.
COMMANDS = (
    *("predict", "summarise", "train", "distil"),
    *("evaluate", "compare", "reproduce", "gradcheck"),
)
_HELP = ("-h", "--help", "--helpfull", "--helpshort")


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
    runtime.import_cells(argv)  # First, so that the flags know of the new model types.
    values = flags.FlagValues()  # Not the global one, so each command has only its own flags.
    command.define_flags(values)
    runtime.define_flags(values)
    if set(_HELP) & set(argv[: argv.index("--") if "--" in argv else None]):
        print(_help(command, values))
        return 0
    arguments = values([name, *argv])[1:]
    _warn_of_repeats(values, argv)
    if arguments and not getattr(command, "TAKES_ARGUMENTS", False):
        raise flags.Error(f"unexpected argument {arguments[0]!r}")
    if hasattr(command, "before_backend"):
        command.before_backend(values)
    runtime.choose_device(values.device)
    return command.main(values, arguments) or 0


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
    lines = [
        f"  {name:<10} {str(command_module(name).__doc__).splitlines()[0]}" for name in COMMANDS
    ]
    return "\n".join(
        [
            "Compositional sentiment analysis in JAX.\n\nusage: jaxsent COMMAND [FLAGS]\n",
            *lines,
            "\n`jaxsent COMMAND --help` lists a command's flags.",
        ]
    )


def _help(command: ModuleType, values: flags.FlagValues) -> str:
    lines = [str(command.__doc__), "flags:"]
    for name in values:
        flag = values[name]
        default = "" if flag.default in (None, "") else f" [{flag.default_unparsed}]"
        lines.append(f"  --{'[no]' * flag.boolean}{name}{default}")
        lines.append(flags.text_wrap(flag.help, indent=" " * 6))
    return "\n".join(lines)


class _Handler(logging.Handler):
    """Writes to standard error, above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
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
