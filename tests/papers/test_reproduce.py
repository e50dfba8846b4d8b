import json

import numpy as np
import pytest
from scipy import stats

import jaxsent
from jaxsent import JaxsentError, model_types
from jaxsent.experiments import study
from jaxsent.experiments.evaluation.metrics import over_runs
from jaxsent.experiments.study import Study
from jaxsent.models import rnn
from jaxsent.recipe import everyday
from tests import samples


def test_the_matrix_space_table(mpqa_sample, tmp_path):
    report = jaxsent.reproduce(
        "matrix_space", workdir=tmp_path, data=mpqa_sample, folds=3, seeds=1, rounds=3, epochs=3
    )
    rows = report.data["rows"]
    assert {"prank", "bag_of_words", "matrix_space_random", "matrix_space"} <= set(rows)
    assert [len(rows[name]["validation"]) for name in ("bag_of_words", "matrix_space")] == [9, 3]
    for name in "bag_of_words", "matrix_space", "matrix_space_random":
        best = min(rows[name]["validation"], key=lambda entry: entry["log_loss"])
        assert rows[name]["settings"].items() <= best.items()

    ours, theirs = (rows[name]["runs"]["ranking_loss"] for name in ("matrix_space", "bag_of_words"))
    assert rows["matrix_space"]["ranking_loss"] == pytest.approx(np.mean(ours))
    comparison = report.data["comparisons"]["bag_of_words"]
    assert comparison["p_value"] == pytest.approx(stats.ttest_rel(ours, theirs).pvalue)
    # A bag of words gives "not" one weight, so it can get only one of these right in a fold.
    held = report.data["orderings"]["bag_of_words"]
    assert held["not good < good"] + held["bad < not bad"] == 3

    # The table's figure is that of the same model trained alone.
    settings = rows["bag_of_words"]["settings"]
    alone = jaxsent.train("mpqa_bag_of_words", mpqa_sample, fold=2, **settings)
    assert jaxsent.evaluate(alone, mpqa_sample)["ranking_loss"] == theirs[2]
    assert json.loads((tmp_path / "matrix_space.json").read_text()) == report.data
    assert "(0.6375)" in (tmp_path / "matrix_space.md").read_text(encoding="utf-8")


def test_the_treebank_table_and_the_probes_share_their_runs(trees_dir, tmp_path, monkeypatch):
    settings = {"workdir": tmp_path, "data": trees_dir, "seeds": 2, "epochs": 2, "dim": 4}
    report = jaxsent.reproduce("treebank", rows=["phrase_lookup", "svm", "rnn"], **settings)
    rows = report.data["rows"]
    assert [len(row["runs"]["fine_all"]) for row in rows.values()] == [1, 1, 2]
    assert rows["rnn"]["paper"]["binary_root"] == 82.4
    assert np.sum(report.data["models"]["rnn"]["confusion"]["root"]) == 2 * 60
    two_class = jaxsent.train("sst_svm_binary", trees_dir)
    assert rows["svm"]["binary_all"] == jaxsent.evaluate(two_class, trees_dir)["binary_all"]
    assert "The most positive phrases" in str(report)

    monkeypatch.setattr(study, "train_together", None)
    probed = jaxsent.reproduce("composition", rows=["rnn"], **settings).data
    assert len(probed["rows"]["rnn"]["runs"]["but"]) == 2


def write_dependencies(corpus, folder):
    """Every word depends on the first, which gives a left-branching tree."""
    folder.mkdir(parents=True)
    for split, texts in corpus.splits.items():
        lines = []
        for text in texts:
            lines.append(f"# label = {text.label}")
            for i, word in enumerate(text.words):
                lines.append(f"{i + 1}\t{word}\t_\t_\t_\t_\t{min(i, 1)}\t_\t_\t_")
            lines.append("")
        (folder / f"{split}.conllu").write_text("\n".join(lines) + "\n")


def test_dependency_trees_are_a_row_beside_the_fixed_shapes(trees_dir, tmp_path, monkeypatch):
    monkeypatch.setattr("jaxsent.papers.treebank.SHAPES", ["left"])
    write_dependencies(jaxsent.read_corpus(trees_dir), tmp_path / "dependencies/sst")
    settings = {"data": trees_dir, "data_dir": tmp_path, "seeds": 1, "epochs": 2, "dim": 4}
    rows = jaxsent.reproduce("trees", workdir=tmp_path, rows=["rntn_roots"], **settings).data[
        "rows"
    ]
    assert len(rows) == 3
    assert rows["rntn_roots, dependency"] == rows["rntn_roots, left"]


def test_lifted_matrices_by_dependencies_are_held_against_word_order(mpqa_sample, tmp_path):
    rows = ["lifted_in_word_order", "lifted_by_dependencies"]
    settings = {"data": mpqa_sample, "data_dir": tmp_path, "folds": 2, "epochs": 1, "dim": 4}
    with pytest.raises(JaxsentError, match=r"mpqa-0 is missing; launch/dependencies\.py"):
        jaxsent.reproduce("matrix_space", workdir=tmp_path, rows=rows, **settings)
    for fold in range(2):
        corpus = jaxsent.read_corpus(mpqa_sample, fold=fold)
        write_dependencies(corpus, tmp_path / f"dependencies/mpqa-{fold}")
    data = jaxsent.reproduce("matrix_space", workdir=tmp_path, rows=rows, **settings).data
    in_order, by_dependencies = (data["rows"][row]["runs"]["ranking_loss"] for row in rows)
    assert by_dependencies == in_order
    assert data["comparisons"][rows[0]]["model"] == rows[1]


def test_an_interrupted_table_resumes(trees_dir, tmp_path, monkeypatch):
    fitted, train = [], study.train_together

    def counting(job, runs, *rest):
        fitted.append(runs[0].plan.config)
        if len(fitted) == 2:
            raise KeyboardInterrupt
        train(job, runs, *rest)

    monkeypatch.setattr(study, "train_together", counting)
    settings = {"workdir": tmp_path, "data": trees_dir, "rows": ["naive_bayes"], "workers": 1}
    with pytest.raises(KeyboardInterrupt):
        jaxsent.reproduce("treebank", **settings)
    jaxsent.reproduce("treebank", **settings)
    assert [config.binary for config in fitted] == [False, True, True]


def test_a_sweep_gives_the_models_that_single_runs_give(cli, trees_dir, tree_run, tmp_path):
    flags = samples.as_flags(samples.SMALL)
    flags += ["--model=rntn", f"--data={trees_dir}", f"--workdir={tmp_path}", "--workers=1"]
    result = cli("train", *flags, "--sweep=seed=0,1", "--sweep=learning_rate=0.03,0.01")
    models = [jaxsent.load(line.split()[0]) for line in result.out.splitlines()[1:5]]
    settings = [(model.config.seed, model.config.learning_rate) for model in models]
    assert settings == [(0, 0.03), (0, 0.01), (1, 0.03), (1, 0.01)]
    alone = jaxsent.load(tree_run)
    assert [samples.same(model, alone) for model in models] == [True, False, False, False]


def test_a_sweep_trains_again_when_anything_that_it_read_has_changed(
    trees_dir, tmp_path, monkeypatch
):
    dev, vectors = tmp_path / "dev.txt", samples.write_vectors(tmp_path / "v.txt")
    dev.write_text("(3 good)\n(1 bad)\n")
    monkeypatch.setitem(model_types.MODEL_TYPES, "mine", None)

    def folder(scale=1.0):
        cell = rnn.CELL._replace(compose=lambda *given: scale * rnn.compose(*given))
        jaxsent.register_cell("mine", cell)
        config = jaxsent.configure(model="mine", data=trees_dir, dev_data=dev, vectors=vectors)
        return Study(tmp_path, None, 1).run(config, {}).folder

    folders = [folder(), folder(), folder(0.5)]
    dev.write_text("(3 good)\n(0 bad)\n")
    folders.append(folder())
    vectors.write_text(vectors.read_text() + "new 1 2 3 4\n")
    assert folders[0] == folders[1]
    assert len({*folders, folder()}) == 4


def test_the_domains_table(tmp_path):
    for name in everyday.TEN + everyday.MORE:
        scale = everyday.scale_of(name)
        (folder := tmp_path / "domains" / name).mkdir(parents=True)
        labels = scale if len(scale) == 5 else (-1, -1, scale[1], 1, 1)
        texts = "utterly horrible", "a bit poor", "it is a table", "quite good", "utterly wonderful"
        rows = zip(texts, labels[::-1] if name == "finance" else labels, strict=True)
        (folder / "test.csv").write_text("text,label\n" + "".join(f"{t},{y}\n" for t, y in rows))
    report = jaxsent.reproduce("domains", rows=["bundled"], data_dir=tmp_path, workdir=tmp_path)
    found = report.data["rows"]["bundled"]["spearman"]
    assert (found["apps"], found["finance"]) == pytest.approx((1, -(0.9**0.5)))
    assert found["mean"] == pytest.approx(sum(found[name] for name in everyday.TEN) / 10)


def test_probing_any_checkpoints(cli, tree_run, phrase_run, trees_dir, tmp_path):
    flags = f"--data={trees_dir}", f"--workdir={tmp_path}", "--format=json"
    result = json.loads(cli("reproduce", "composition", tree_run, phrase_run, *flags).out)
    assert list(result["rows"]) == [str(tree_run), str(phrase_run)]
    assert result["counts"]["negated_positives"] == 100


def test_a_corpus_too_small_for_the_folds(tmp_path):
    small = samples.write_mpqa(tmp_path / "small", documents=3)
    with pytest.raises(JaxsentError, match="10 folds need 10 documents, and the corpus has 3"):
        jaxsent.reproduce("matrix_space", workdir=tmp_path, data=small, fold_by="document")


def test_the_spread_is_the_sample_standard_deviation():
    summary = over_runs([{"a": 1.0, "b": None}, {"a": 3.0, "b": None}])
    assert (summary["a"], summary["b"], summary["spread"]) == (
        2,
        None,
        {"a": pytest.approx(2**0.5)},
    )
