"""Picks the subcommand, parses its flags, and turns errors into one message."""

import contextlib
import importlib.metadata
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from types import ModuleType

from absl import flags
from tqdm import tqdm

from jaxsent.cli import evaluate, gradcheck, predict, reproduce, train
from jaxsent.errors import JaxsentError
from jaxsent.report.tables import printable

# Each has its help as its docstring, TAKES_ARGUMENTS, define_flags and main.
COMMANDS: dict[str, ModuleType] = {
    "train": train,
    "evaluate": evaluate,
    "predict": predict,
    "reproduce": reproduce,
    "gradcheck": gradcheck,
}
_HELP = ("-h", "--help", "--helpfull", "--helpshort")


def run() -> None:
    """The `jaxsent` command."""
    try:
        status = main(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone. Without this, Python complains again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    except KeyboardInterrupt:
        status = 130
    sys.exit(status)


def main(argv: Sequence[str]) -> int:
    """Runs a command line, and returns its exit status."""
    if not argv or argv[0] in (*_HELP, "help"):
        print(_overview(), file=sys.stdout if argv else sys.stderr)
        return 0 if argv else 2
    if argv[0] == "--version":
        print(importlib.metadata.version("jaxsent"))
        return 0
    with _messages() as log:
        try:
            return _dispatch(argv[0], list(argv[1:]))
        except BrokenPipeError:
            raise
        except flags.Error as error:
            log.error("%s (see jaxsent %s --help)", error, argv[0])
            return 2
        except (JaxsentError, OSError) as error:
            log.error("%s", error)
            return 1


def _dispatch(name: str, argv: list[str]) -> int:
    if name not in COMMANDS:
        raise JaxsentError(f"there is no command {name!r}; the commands are {', '.join(COMMANDS)}")
    command = COMMANDS[name]
    values = flags.FlagValues()  # Not the global one, so each command has only its own flags.
    command.define_flags(values)
    if set(_HELP) & set(argv[: argv.index("--") if "--" in argv else None]):
        print(_help(command, values))
        return 0
    arguments = values([name, *argv])[1:]
    if arguments and not command.TAKES_ARGUMENTS:
        raise flags.Error(f"unexpected argument {arguments[0]!r}")
    return command.main(values, arguments)


def _overview() -> str:
    lines = [f"  {name:<10} {str(c.__doc__).splitlines()[0]}" for name, c in COMMANDS.items()]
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
        tqdm.write(prefix + printable(record.getMessage()), file=sys.stderr)


@contextlib.contextmanager
def _messages() -> Iterator[logging.Logger]:
    log, handler = logging.getLogger("jaxsent"), _Handler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield log
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
        log.propagate = True
