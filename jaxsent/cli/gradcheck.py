"""Check the hand-derived gradients against jax.grad and finite differences.

usage: jaxsent gradcheck [--model=KIND] [--dim=N] [--import=FILE] [--format=text|json]

Prints the largest relative error of each gradient over random and awkward inputs, in float64.
Exits with status 1 if any reaches 1e-6.
"""

import json

from absl import flags

from jaxsent.cli import common
from jaxsent.gradients.check import TOLERANCE, gradcheck
from jaxsent.models.model_types import MODEL_TYPES
from jaxsent.report.tables import text_table

TAKES_ARGUMENTS = False


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_enum(
        "model", None, list(MODEL_TYPES), "The kind to check. By default all.", values
    )
    flags.DEFINE_integer("dim", None, "The size to check at. By default 3 or 4.", 1, 1024, values)
    common.define_settings(values, ["cell"])
    common.define_format(values)


def main(values: flags.FlagValues, arguments: list[str]) -> int:
    result = gradcheck(values.model, dim=values.dim, cell=values.cell)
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
            kind, _, parameter = name.partition("  ")
            ruleless = any(
                note.startswith(f"{kind.split('+')[0]}:") for note in result["unchecked"]
            )
            if verdict == "ok" and ruleless and parameter.startswith(("shared", "words")):
                verdict = "no rule"
            rows.append([name, str(len(group)), *(f"{error:.1e}" for error in worst), verdict])
        print(text_table(rows), *result["unchecked"], sep="\n")
    return 0 if result["passed"] else 1
