import ast
import json
import re
from pathlib import Path

import pytest

import jaxsent

LAYERS = [
    *("errors", "files", "config", "text", "corpora", "batching", "models", "gradients"),
    *("inference", "evaluation", "report", "summaries", "training", "papers", "sklearn", "cli"),
]
PACKAGE = Path(jaxsent.__file__).parent
# A prediction shows itself, so two of its methods import the code that draws it.
ALLOWED = {("inference/prediction.py", "report")}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = ((prefix + alias.name).split(".") for alias in node.names)
            yield from (name[1] for name in names if name[0] == "jaxsent" and name[1:])


def test_a_package_imports_only_those_before_it():
    upward = set()
    for path in PACKAGE.rglob("[a-z]*.py"):
        name = path.relative_to(PACKAGE).as_posix()
        place = LAYERS.index(re.split("[/.]", name)[0])
        upward |= {(name, layer) for layer in imported(path) if LAYERS.index(layer) > place}
    assert upward == ALLOWED


@pytest.mark.parametrize(
    "path", [*PACKAGE.parent.glob("notebooks/*.ipynb"), *PACKAGE.parent.glob("docs/*.md")], ids=str
)
def test_notebooks_and_docs_import_only_public_names(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".ipynb":
        text = "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"])
    assert set(re.findall(r"(?:from|import) jaxsent\.(\w+)", text)) <= {"sklearn"}
