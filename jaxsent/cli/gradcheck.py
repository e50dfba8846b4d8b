"""Check the hand-derived gradients against jax.grad and finite differences.

usage: jaxsent gradcheck [--model=KIND] [--format=text|json]

Prints the largest relative error of each gradient over random and awkward inputs, in float64.
Exits with status 1 if any reaches 1e-6.
"""

import json

from absl import flags

from jaxsent.cli import common
from jaxsent.gradients.check import TOLERANCE, gradcheck
from jaxsent.models.kinds import KINDS
from jaxsent.report.tables import text_table

TAKES_ARGUMENTS = False


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_enum("model", None, list(KINDS), "The kind to check. By default all.", values)
    common.define_format(values)


def main(values: flags.FlagValues, arguments: list[str]) -> int:
    result = gradcheck(values.model)
    if values.format == "json":
        print(json.dumps(result))
    else:
        groups: dict[str, list[tuple[float, float]]] = {}
        for check in result["checks"]:
            errors = check["against_autodiff"], check["against_differences"]
            groups.setdefault(f"{check['model']}  {check['parameter']}", []).append(errors)
        rows = [["gradient", "inputs", "against jax.grad", "against differences", ""]]
        for name, group in groups.items():
            worst = [max(column) for column in zip(*group, strict=True)]
            verdict = "ok" if max(worst) < TOLERANCE else "MISMATCH"
            rows.append([name, str(len(group)), *(f"{error:.1e}" for error in worst), verdict])
        print(text_table(rows))
    return 0 if result["passed"] else 1
