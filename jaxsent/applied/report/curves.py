"""Plots training curves, from the `metrics.jsonl` of one run or of several."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING

from jaxsent.errors import JaxsentError, needing_extra
from jaxsent.files import PathLike, read_text, runs_in

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_METRICS = "metrics.jsonl"
_CURVES = ("train_loss", "dev_ranking_loss", "dev_accuracy", "dev_fine_all", "dev_brackets")


def plot_training(*workdirs: PathLike) -> "Figure":
    """Return a matplotlib figure with a panel for each metric, and a line in it for each run.

    The folder of a sweep stands for all of its runs.
    """
    with needing_extra("a plot", "notebooks"):
        from matplotlib.figure import Figure
    runs: dict[str, list[dict[str, float]]] = {}
    for workdir in workdirs:
        folder = Path(workdir).expanduser()
        prefix = f"{workdir} " if len(workdirs) > 1 else ""
        swept = {prefix + name: run for run, name in runs_in(folder, _METRICS).items()}
        runs |= {name: _history(run) for name, run in (swept or {str(workdir): folder}).items()}
    lines = [line for history in runs.values() for line in history]
    if not (names := [n for n in _CURVES if any(line.get(n) is not None for line in lines)]):
        raise JaxsentError("there is nothing to plot; name the work directory of a run")
    figure = Figure(figsize=(3.6 * len(names), 3 + 0.2 * len(runs)), layout="constrained")
    panels = figure.subplots(1, len(names), squeeze=False)[0]
    for axes, name in zip(panels, names, strict=True):
        for history in runs.values():
            axes.plot([x["epoch"] for x in history], [x.get(name, math.nan) for x in history], ".-")
        axes.set(xlabel="epoch", title=name)
        axes.locator_params("x", integer=True)
    for text in figure.legend(panels[0].lines, list(runs), loc="outside lower center").get_texts():
        text.set_parse_math(False)
    return figure


def _history(path: Path) -> list[dict[str, float]]:
    path = path / _METRICS if path.is_dir() else path
    try:
        return [json.loads(line) for line in read_text(path).splitlines() if line.strip()]
    except ValueError as error:
        raise JaxsentError(f"{path} is not JSON Lines: {error}") from None
