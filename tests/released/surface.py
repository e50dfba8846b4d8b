"""Describes what a program can lean on: names, arguments, flags and JSON keys.

`python -m tests.released.surface > tests/released/documented.json` records, at a release, the part
of that which the user docs show.
"""

import contextlib
import dataclasses
import inspect
import io
import json
import re
import tempfile
from pathlib import Path

import jaxsent
from jaxsent.cli import main
from jaxsent.experiments.configs import shipped_configs
from jaxsent.sklearn import SentimentClassifier

TREES = "(3 (2 not) (1 bad))\n(1 (2 not) (3 good))\n"
REVIEWS = "text,shop\n" + "The battery is awful.,north\nThe battery is great.,south\n" * 5


def arguments(function):
    """Each argument's name, kind and place among the positional ones, and its default."""
    found = {}
    for place, p in enumerate(inspect.signature(function).parameters.values()):
        plain = p.default is None or isinstance(p.default, str | int | float | tuple)
        default = "required" if p.default is p.empty else repr(p.default) if plain else "some"
        found[p.name] = [place if p.kind == p.POSITIONAL_OR_KEYWORD else p.kind.name, default]
    return found


def callables():
    found = {}
    for name in jaxsent.__all__:
        value = getattr(jaxsent, name)
        if inspect.isclass(value) and issubclass(value, Exception):
            found[name] = {}
        elif callable(value):
            found[name] = arguments(value)
        if dataclasses.is_dataclass(value):
            for member, method in inspect.getmembers(value, inspect.isfunction):
                if not member.startswith("_"):
                    found[f"{name}.{member}"] = arguments(method)
    found["SentimentClassifier"] = arguments(SentimentClassifier)
    for member in "fit", "predict", "predict_proba":
        found[f"SentimentClassifier.{member}"] = arguments(getattr(SentimentClassifier, member))
    return found


def attributes():
    """The public attributes of the values that a program is handed."""
    model = jaxsent.load()
    predictions = model.predict("not bad")
    values = {
        "model": model,
        "parser": model.parser,
        "architecture": model.architecture,
        "params": model.params,
        "batch": model.batch("not bad"),
        "predictions": predictions,
        "corpus": jaxsent.read_corpus("demo"),
    }
    return {k: [name for name in dir(value) if name[0] != "_"] for k, value in values.items()}


def command_flags():
    found = {}
    for name in main.COMMANDS:
        values = main.flags_of(main.command_module(name))
        found[name] = {f: list(getattr(values[f].parser, "enum_values", [])) for f in values}
    return found


def printed(*argv):
    with contextlib.redirect_stdout(out := io.StringIO()):
        assert main.main(list(argv)) == 0
    return out.getvalue()


def keys(value, prefix=""):
    if isinstance(value, dict):
        return {
            k for name, v in value.items() for k in {prefix + name, *keys(v, f"{prefix}{name}.")}
        }
    return {k for item in value for k in keys(item, prefix)} if isinstance(value, list) else set()


def json_keys():
    with tempfile.TemporaryDirectory() as folder:
        for split in "train", "dev", "test":
            Path(folder, f"{split}.txt").write_text(TREES)
        data, run = f"--data={folder}", f"{folder}/run"
        printed("train", "--model=naive_bayes", data, f"--workdir={run}")
        rows = "--rows=naive_bayes", f"--workdir={folder}/runs", data
        Path(folder, "reviews.csv").write_text(REVIEWS)
        commands = {
            "predict": ("predict", f"--checkpoint={run}", "not bad"),
            "evaluate": ("evaluate", f"--checkpoint={run}", data),
            "gradcheck": ("gradcheck", "--model=bag_of_words"),
            "treebank": ("reproduce", "treebank", *rows),
            "composition": ("reproduce", "composition", *rows),
            "compare": ("compare", run, run, data),
            "summarise": ("summarise", f"--input={folder}/reviews.csv", "--by=shop"),
        }
        found = {k: json.loads(printed(*argv, "--format=json")) for k, argv in commands.items()}
        found["metrics"] = json.loads(Path(run, "metrics.jsonl").read_text())
        header = printed(*commands["predict"], "--format=csv").splitlines()[0]
    return {name: sorted(keys(value)) for name, value in found.items()}, header.split(",")


def describe():
    found, header = json_keys()
    return {
        "names": jaxsent.__all__,
        "callables": callables(),
        "attributes": attributes(),
        "flags": command_flags(),
        "configs": list(shipped_configs()),
        "json": found,
        "csv": header,
    }


def documented(surface):
    """Keep what the docs name. They refer to docstrings for arguments, and to --help for flags."""
    root = Path(jaxsent.__file__).parents[1]
    pages = [root / "README.md", *root.glob("docs/*.md"), *root.glob("notebooks/*.ipynb")]
    text = "\n".join(page.read_text("utf-8") for page in pages if page.name != "development.md")

    def shown(names, pattern=r"\b{}\b"):
        return [n for n in names if re.search(pattern.format(re.escape(n.split(".")[-1])), text)]

    # Of a parser only the config and metrics are shown. Its methods have the names of a model's.
    called = [n for n in shown(surface["callables"], r"\.{}[(,]") if not n.startswith("Parser.")]
    attributes = {k: shown(own, r"[.`]{}\b") for k, own in surface["attributes"].items()}
    return surface | {
        "names": shown(jaxsent.__all__),
        "callables": {name: surface["callables"][name] for name in called},
        "attributes": attributes | {"parser": ["config", "metrics"]},
        "configs": shown(surface["configs"]),
        "json": {output: shown(own) for output, own in surface["json"].items()},
    }


if __name__ == "__main__":
    print(json.dumps(documented(describe()), separators=(",", ":")))
