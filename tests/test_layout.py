import ast
import graphlib
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import jaxsent

CORE = ["batching", "models", "gradients", "training"]
LAYERS = [
    *("errors", *CORE, "files", "settings", "flags", "applied.text", "scales"),
    *("architecture", "model_types", "applied.tables", "corpora", "applied.report"),
    *("applied.inference", "applied.significance", "applied.summaries"),
    *("experiments", "recipe", "papers", "sklearn", "cli", "__main__"),
]
PACKAGE = Path(jaxsent.__file__).parent
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): ast.parse(path.read_bytes())
    for path in PACKAGE.rglob("*.py")
    if path.name != "__init__.py"
}


def imports(tree):
    """Every name of ours that a module imports, inside functions and for typing too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "imports must be absolute"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (prefix + alias.name for alias in node.names)
            yield from (n.removeprefix("jaxsent.") for n in names if n.startswith("jaxsent."))


GRAPH = {
    module: {name if name in MODULES else name.rpartition(".")[0] for name in imports(tree)}
    for module, tree in MODULES.items()
}


def test_no_modules_import_each_other_however_indirectly():
    assert "applied.inference.checkpoint" in GRAPH["applied.inference.model"]
    assert set().union(*GRAPH.values()) <= MODULES.keys()
    graphlib.TopologicalSorter(GRAPH).prepare()  # It raises on a cycle.


def test_a_package_imports_only_those_before_it():
    def layer(module):
        name = ".".join(module.split(".")[: 2 if module.startswith("applied") else 1])
        return LAYERS.index(name)

    assert [(a, b) for a in GRAPH for b in GRAPH[a] if layer(b) > layer(a)] == []


def test_the_core_stands_alone():
    """It takes arrays and gives arrays, so it needs nothing for text, files or flags."""
    core = {name: tree for name, tree in MODULES.items() if name.split(".")[0] in CORE}
    assert {name for module in core for name in GRAPH[module]} - core.keys() == {"errors"}
    libraries = {
        (getattr(node, "module", None) or node.names[0].name).split(".")[0]
        for tree in core.values()
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
    }
    assert libraries <= {
        *("jaxsent", "jax", "jaxopt", "jaxtyping", "numpy", "optax", "threadpoolctl"),
        *("bisect", "collections", "dataclasses", "functools", "itertools", "math", "typing"),
        "warnings",
    }
    sources = (path for folder in CORE for path in (PACKAGE / folder).glob("*.py"))
    assert sum(len(path.read_bytes().splitlines()) for path in sources) <= 4500


def test_fit_loads_only_the_core():
    script = "import sys, jaxsent; jaxsent.fit; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    ours = {name.split(".")[1] for name in loaded if name.startswith("jaxsent.")}
    assert ours == {"errors", *CORE}


def test_few_modules_take_the_whole_config():
    assert 0 < sum("settings.Config" in imports(tree) for tree in MODULES.values()) <= 12


def modules_with(pattern):
    """The modules that have a string which matches the pattern."""
    return {
        module
        for module, tree in MODULES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and re.fullmatch(pattern, str(node.value))
    }


def test_only_the_upgrades_know_of_old_formats():
    """Others cannot tell a checkpoint's version or an old model's digest, and only get upgrades."""
    assert modules_with("format_version") == {
        "applied.inference.checkpoint",
        "applied.inference.upgrades",
    }
    versions = [
        ast.unparse(node)
        for node in ast.walk(MODULES["applied.inference.checkpoint"])
        if isinstance(node, ast.Compare) and "format_version" in ast.unparse(node)
    ]
    assert versions == ["index['format_version'] > FORMAT_VERSION"]
    with_digests = {"applied.inference.upgrades", "applied.inference.locations", "corpora.treebank"}
    assert modules_with("[0-9a-f]{64}") == with_digests
    sources = (
        ast.unparse(tree) for name, tree in MODULES.items() if name != "applied.inference.upgrades"
    )
    used = {name for source in sources for name in re.findall(r"\bupgrades\.(\w+)", source)}
    names = (name for tree in MODULES.values() for name in imports(tree))
    used |= {name.split(".")[3] for name in names if name.startswith("applied.inference.upgrades.")}
    assert used == {
        "FORMAT_VERSION",
        "Index",
        "upgraded",
        "upgraded_plan",
        "upgraded_inputs",
        "upgraded_state",
        "settings_as_released",
    }


@pytest.mark.parametrize(
    "path", [*PACKAGE.parent.glob("notebooks/*.ipynb"), *PACKAGE.parent.glob("docs/*.md")], ids=str
)
def test_notebooks_and_docs_import_only_public_names(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".ipynb":
        text = "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"])
    assert set(re.findall(r"(?:from|import) jaxsent\.(\w+)", text)) <= {"sklearn"}
