"""Check the hand-derived gradients against jax.grad and finite differences.

usage: jaxsent gradcheck [--model=TYPE] [--dim=N] [--data=TREES] [--import=FILE]

Prints the largest relative error of each gradient over long and awkward trees, in float64.
Exits with status 1 if any reaches 1e-6.
"""

from typing import Any

from jaxsent.applied.report import results
from jaxsent.applied.report.exports import Output
from jaxsent.cli import common
from jaxsent.experiments.gradcheck import TOLERANCE, gradcheck
from jaxsent.flags import Flag, setting_flags
from jaxsent.model_types import MODEL_TYPES

FLAGS = {
    "model": Flag(str, None, "The model type to check. By default all.", MODEL_TYPES),
    "dim": Flag(int, None, "The size to check at. By default 3 or 4.", range(1, 1025)),
    **setting_flags(["cell"]),
    "data": Flag(str, None, "A file or a folder of trees, or sst, to check on as well."),
    **common.shared("data_dir"),
    "format": common.format_flag("text", "json"),
}


def main(out: Output, **given: Any) -> int:
    result = gradcheck(**given)
    out.write(results.gradient_checks(result, TOLERANCE))
    return 0 if result["passed"] else 1
