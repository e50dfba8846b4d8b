"""Where a command's results go, and in which format: `--output` and `--format`."""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from absl import flags

from jaxsent.applied.inference.locations import INDEX
from jaxsent.applied.report import exports
from jaxsent.applied.report.output import FORMATS, PACKERS, Output, at, is_stream
from jaxsent.applied.text.informal import word_set
from jaxsent.errors import JaxsentError
from jaxsent.flags import Flag

# Plain text under one of these names would be a broken file.
_NOT_WRITTEN = word_set(
    """.zip .zst .7z .rar .tar .tgz .lz4 .xls .xlsm .xlsb .ods .numbers .doc .docx .odt .pdf .xml
    .yaml .yml .arrow .feather .orc .avro .pq .pkl .npz .h5 .db .sqlite .png .svg"""
)
# The flags that name what a command reads, and the files that it reads in a folder.
_INPUTS = ("input", "data", "dev_data", "lexicon", "config", "checkpoint", "parser", "init")
_READ_IN_A_FOLDER = (INDEX, "metrics.jsonl", "train.txt", "dev.txt", "test.txt")

FLAG = {
    "output": Flag(
        str, None, f"A file for the results. Its suffix gives the format: {', '.join(FORMATS)}."
    )
}


def chosen(values: flags.FlagValues, arguments: Sequence[str] = ()) -> Output:
    """Return the output that the flags ask for, or refuse it before any work is done."""
    if values.output is None:
        return Output(values.format if "format" in values else "text")
    path = Path(values.output).expanduser()
    out = at(path, values.format if "format" in values else "text")
    _check_format(values, out, is_stream(path))
    if out.format in exports.FORMATS:
        exports.require(out.format)
    if path.is_dir():
        raise JaxsentError(f"--output={values.output} is not a file")
    if path.is_file() and any(os.path.samestat(path.stat(), s) for s in _inputs(values, arguments)):
        raise JaxsentError(f"--output={values.output} is this command's input; name another")
    if not is_stream(path):
        path = path.resolve()
        is_workdir = "workdir" in values and path.parent == Path(values.workdir or "").resolve()
        if not os.access(path.parent, os.W_OK) and not is_workdir:
            raise JaxsentError(f"--output={values.output}: its folder is missing or read-only")
    return out


def _check_format(values: flags.FlagValues, out: Output, to_stream: bool) -> None:
    """Refuse a suffix that gives no format, or not the one that was asked for."""
    asked = values.format if "format" in values else "text"
    is_asked = "format" in values and values["format"].present
    format, _, suffix, _ = out
    is_known = suffix in (*FORMATS, ".txt") or to_stream
    if suffix in _NOT_WRITTEN or not (is_known or is_asked):
        raise flags.Error(
            f"--output={values.output} must end in one of {', '.join(FORMATS)}, .txt, and then "
            f"perhaps in {', '.join(PACKERS)}"
        )
    if is_asked and asked not in (format, format.removesuffix("l")):
        raise flags.Error(f"--output={values.output} is {format}, so leave out --format={asked}")


def _inputs(values: flags.FlagValues, arguments: Sequence[str]) -> Iterator[os.stat_result]:
    """Yield the status of each file that the command may read, and of standard input."""
    names = [values[name].value for name in _INPUTS if name in values]
    for name in filter(None, [*names, *arguments]):
        for inside in ("", *_READ_IN_A_FOLDER):
            with contextlib.suppress(OSError, ValueError, RuntimeError):  # A text names no file.
                yield Path(name, inside).expanduser().stat()
    with contextlib.suppress(OSError, ValueError):
        yield os.fstat(sys.stdin.fileno())
