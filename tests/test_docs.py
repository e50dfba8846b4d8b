"""Runs the manual's commands and Python, on small made-up corpora in place of the real ones."""

import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

import jaxsent
from jaxsent import architecture, model_types
from jaxsent.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("jaxsent/bundled/**/*.md")]
# These need other processes, a download or many runs, and have tests of their own. Their flags are
# still checked.
PARSED_ONLY = re.compile(
    "reproduce|distil|distributed|coordinator|cpu_devices|sweep|mpqa|gradcheck|folds|sst_tree_lstm"
    "|encoder|large|JAXSENT_DATA"
)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = "\n".join(blocks(page, "(?:sh|text)")).replace("\\\n", "").splitlines()
    return [line.removeprefix("$ ") for line in lines if re.match(r"(\$ )?jaxsent ", line)]


@pytest.fixture
def folder(tmp_path, monkeypatch, trees_dir, tree_run):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JAXSENT_DATA", str(tmp_path / "data"))
    shutil.copytree(trees_dir, "data/sst")
    shutil.copy(trees_dir / "train.txt", "my_trees.txt")
    for name in "jaxsent", "notebooks":
        Path(name).symlink_to(ROOT / name)
    reviews = pd.read_csv(ROOT / "notebooks/reviews.csv")
    for name in "reviews", "more_reviews", "new_reviews":
        reviews.to_csv(f"{name}.csv", index=False)
    reviews.assign(day=pd.date_range("2026-01-05", periods=len(reviews))).to_csv("tickets.csv")
    reviews.to_parquet("reviews.parquet")
    Path("notes.txt").write_text("\n".join(reviews.text[:5]))
    aspects = "good tea,5,8,1\nbad tea,4,7,-1\n"
    Path("aspects.csv").write_text("text,start,end,label\n" + aspects * 6)
    Path("hotels.csv").write_text("liked,disliked\nThe view,The noise\n")
    Path("lexicon.csv").write_text("good,1\nbad,-1\n")
    Path("my_cells.py").write_text(blocks(ROOT / "docs/models.md", "python")[0])
    for name in "rnn", "rntn":
        shutil.copytree(tree_run, f"runs/{name}")


def test_the_commands(folder, cli, monkeypatch):
    """In one test, since a page may use a run that an earlier one made."""
    pages = sorted(PAGES, key=lambda page: page.name != "own-data.md")
    for line in dict.fromkeys(line for page in pages for line in commands(page)):
        _, *argv = shlex.split(re.sub(r" > \S+", "", line), comments=True)
        with monkeypatch.context() as patch:
            if PARSED_ONLY.search(line):
                patch.setattr(main.command_module(argv[0]), "main", lambda *args, **flags: 0)
                patch.delattr(main.command_module(argv[0]), "before_backend", raising=False)
            elif argv[0] == "train":
                argv += ["--epochs=1", "--rounds=1", "--overwrite"]
            result = cli(*argv)
        assert result.status == 0, f"{line}\n{result.err}"


def test_the_readme_shows_what_the_commands_print(cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    for block in blocks(ROOT / "README.md", "text"):
        line, *shown = block.splitlines()
        printed = cli(*shlex.split(line)[2:]).out.splitlines()
        without_figures = [
            [re.sub(r"[-+]\d\.\d\d", "", x) for x in lines] for lines in (shown, printed)
        ]
        assert set(without_figures[0]) - {"…"} <= set(without_figures[1])


def test_the_python_reference_runs_and_has_every_public_name(folder):
    code = "\n".join(blocks(ROOT / "docs/python.md", "python"))
    assert [name for name in jaxsent.__all__ if f"jaxsent.{name}" not in code] == []
    # These two are tested with a teacher and corpora of their own.
    code = re.sub(r"^.*jaxsent\.(distil|reproduce)\(.*$", "", code, flags=re.MULTILINE)
    pytest.importorskip("matplotlib", reason="needs the notebooks extra")
    exec(code, names := {})

    params, batch, rntn = names["params"], names["batch"], names["rntn"].architecture
    plain = jax.jit(jax.grad(lambda params: jaxsent.loss(rntn, params, batch)))
    assert len(set(names["by_epoch"][:, -1].tolist())) == 4
    halves = names["per_example"].shared.matrix
    assert not np.allclose(*halves)
    np.testing.assert_allclose(halves.mean(0), plain(params).shared.matrix, atol=1e-5)
    _, expected = jax.jvp(plain, (params,), (plain(params),))
    np.testing.assert_allclose(names["hessian_vector"].readout, expected.readout, 1e-3, 1e-4)


def test_a_checkpoint_runs_without_jaxsent(folder):
    exec(*blocks(ROOT / "docs/checkpoints.md", "python"), names := {})
    [expected] = jaxsent.load("runs/rntn").predict("(_ (_ not) (_ (_ very) (_ good)))")
    assert list(names["probabilities"]) == pytest.approx(expected.probabilities, abs=1e-5)


def test_the_table_of_equations_names_functions_and_tests_that_exist():
    page = (ROOT / "docs/models.md").read_text(encoding="utf-8")
    tests = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/**/*.py"))
    for name in re.findall(r"`((?:models|gradients|training)\.\w+\.\w+)`", page):
        assert callable(pkgutil.resolve_name(f"jaxsent.{name}"))
    assert [name for name in re.findall(r"`(test_\w+)`", page) if f"def {name}(" not in tests] == []


def test_the_recipe_for_a_large_parquet_file(folder):
    [code] = blocks(ROOT / "docs/scale.md", "python")
    Path("work").mkdir()
    Path("work/score.py").write_text(code)
    subprocess.run([sys.executable, "work/score.py"], check=True, timeout=300)
    scored, reviews = pd.read_parquet("scored"), pd.read_parquet("reviews.parquet")
    expected = [p.score for p in jaxsent.load().predict(reviews.text)]
    assert list(scored.text) == list(reviews.text)
    assert list(scored.score) == pytest.approx(expected, abs=1e-4)


def test_the_recipes_for_chats_and_subtitles(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("chat.txt").write_text(
        "12/03/2026, 09:00 - Messages are encrypted.\n"
        "12/03/2026, 09:02 - Joy: The lift is\nbroken: again\n"
        "[3/12/26, 9:03:10 PM] Sam Sample: <Media omitted>\n"
    )
    Path("call.vtt").write_text(
        "WEBVTT\n\n1\n00:00:05.000 --> 00:00:09.500\nCaller Two: My router\nis useless.\n\n"
        "00:10.000 --> 00:14.500 align:start\n<v Ann>Sorry.\n"
    )
    for code in blocks(ROOT / "docs/tables.md", "python"):
        exec(code, {})
    chat, call = pd.read_csv("chat.csv"), pd.read_csv("call.csv")
    assert list(chat.sender) == ["Joy", "Sam Sample"]
    assert list(chat.text) == ["The lift is\nbroken: again", "<Media omitted>"]
    assert list(call.speaker) == ["Caller Two", "Ann"]
    assert list(call.text) == ["My router is useless.", "Sorry."]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def run_recipe(naming):
    [code] = [code for code in blocks(ROOT / "docs/recipes.md", "python") if naming in code]
    exec(code, names := {})
    return names


def test_the_recipe_for_listops_needs_its_trees():
    accuracy = run_recipe("OPERATORS")["accuracy"]
    assert accuracy["parsed"] > max(80, accuracy["left"] + 10)


def test_the_recipe_for_pairs_of_sentences(folder):
    names = run_recipe("pairs")
    assert names["losses"][-1] < names["losses"][0] / 4
    assert jaxsent.load("runs/pairs").digest != names["model"].digest


def test_the_recipe_for_flax_and_equinox(folder, monkeypatch):
    pytest.importorskip("equinox", reason="needs the dev extra")
    for registry in model_types.MODEL_TYPES, architecture.COMPOSITIONS:
        for name in "flax", "equinox", "cell:flax", "cell:equinox":  # So that they are removed.
            monkeypatch.setitem(registry, name, None)
    for name, model in run_recipe("equinox")["models"].items():
        fresh = jaxsent.initialise(model=name, data="sst")
        before, after = (jax.tree.leaves(own.params.shared) for own in (fresh, model))
        assert before
        assert not any(map(np.array_equal, before, after))
        assert jaxsent.load(f"runs/{name}").predict("not bad") == model.predict("not bad")
        assert jaxsent.gradcheck(name)["passed"]


def test_the_recipe_for_exporting():
    [expected] = jaxsent.load().predict("not too bad")
    found = np.exp(run_recipe("export")["log_p"][0])
    assert list(found) == pytest.approx(expected.probabilities, abs=1e-5)


@pytest.mark.parametrize("name", ["rnn", "mvrnn", "rntn", "lifted", "matrix_space", "bag_of_words"])
def test_every_model_type_can_be_exported(name):
    model = jaxsent.initialise(model=name, data="demo", dim=4)
    arguments = model.architecture, model.params, model.batch(["not very good"])
    saved = jax.export.export(jax.jit(jaxsent.apply))(*arguments).serialize()
    found = jax.export.deserialize(saved).call(*arguments)
    np.testing.assert_allclose(found, jaxsent.apply(*arguments), atol=1e-6)
