import json

import numpy as np
import pytest
from scipy import stats

import jaxsent
from jaxsent import JaxsentError
from jaxsent.applied.report.grids import escape_latex
from jaxsent.applied.significance import paired
from tests.samples import SAVED


def test_one_run_each_is_the_paired_t_test():
    a, b = np.random.default_rng(0).normal(size=(2, 1, 30))
    ours, theirs = paired(a, b), stats.ttest_rel(b[0], a[0])
    assert ours["p_value"] == pytest.approx(theirs.pvalue)
    assert ours["interval"] == pytest.approx(list(theirs.confidence_interval()))
    assert paired(a, a)["p_value"] == 1


def test_lucky_seeds_do_not_pass_for_a_better_model():
    rng = np.random.default_rng(0)
    draws = rng.normal(size=(300, 2, 4, 200)) + rng.normal(size=(300, 2, 4, 1))
    assert np.mean([paired(*pair)["p_value"] < 0.05 for pair in draws]) < 0.08


def test_a_sweep_is_grouped_by_its_settings(cli, tmp_path):
    runs = jaxsent.sweep(None, {"epochs": [1, 4], "seed": [0, 1]}, model="prank", workdir=tmp_path)
    result = json.loads(cli("compare", tmp_path, "--data=demo", "--format=json").out)
    losses = [
        jaxsent.evaluate(jaxsent.load(run["workdir"]), "demo")["ranking_loss"] for run in runs
    ]
    means = {group["name"]: group["mean"] for group in result["groups"]}
    assert means == pytest.approx(
        {"epochs=1": np.mean(losses[:2]), "epochs=4": np.mean(losses[2:])}
    )
    [test] = result["comparisons"]
    assert test["difference"] == pytest.approx(means[test["name"]] - means[test["against"]])
    assert test["interval"][0] < test["difference"] < test["interval"][1]
    latex = cli("compare", tmp_path, "--data=demo", "--format=latex").out
    assert r"ranking\_loss & difference & 95\% interval" in latex


def test_several_comparisons_have_holm_s_correction():
    names = "bag_of_words", "naive_bayes", "prank", "bigram_naive_bayes"
    report = jaxsent.compare([jaxsent.train(model=name) for name in names], "demo")
    tests = sorted(report.data["comparisons"], key=lambda test: test["p_value"])
    scaled = np.array([3, 2, 1]) * [test["p_value"] for test in tests]
    expected = np.maximum.accumulate(scaled).clip(max=1)
    assert [test["p_value_holm"] for test in tests] == pytest.approx(expected)
    assert "Holm p" in report.render()
    assert '"p_value","p_value_holm"' in report.render("csv")


def test_lists_of_seeds_and_a_metric_of_all_nodes(tree_run, phrase_run, trees_dir):
    trees, phrases = jaxsent.load(tree_run), jaxsent.load(phrase_run)
    data = jaxsent.compare([[phrases, phrases], trees], trees_dir, metric="fine_all").data
    assert data["groups"][1]["mean"] == pytest.approx(
        jaxsent.evaluate(trees, trees_dir)["fine_all"]
    )
    assert (data["count"], [len(group["runs"]) for group in data["groups"]]) == (60, [2, 1])
    assert data["comparisons"][0]["p_value"] < 0.001


def test_runs_on_folds_are_paired_by_fold(mpqa_sample):
    a, b = (
        [jaxsent.train(model=kind, data=mpqa_sample, fold=fold) for fold in range(3)]
        for kind in ("naive_bayes", "bigram_naive_bayes")
    )
    data = jaxsent.compare([*a, *b], mpqa_sample, metric="log_loss").data
    losses = ([jaxsent.evaluate(m, mpqa_sample)["log_loss"] for m in group] for group in (a, b))
    assert data["paired_over"] == "folds"
    assert data["comparisons"][0]["p_value"] == pytest.approx(
        stats.ttest_rel(*losses).pvalue, rel=1e-3
    )
    with pytest.raises(JaxsentError, match="same folds"):
        jaxsent.compare([a, b[:2]], mpqa_sample)


def test_a_name_stays_text_in_latex():
    assert escape_latex(r"\input{x} 5% & $") == r"\textbackslash{}input\{x\} 5\% \& \$"


def test_only_seeds_of_one_experiment_are_pooled():
    rows = [("so good", 1), ("so bad", 0), ("fine", 1), ("poor", 0)]

    def trained(seed, data=rows, **settings):
        return jaxsent.train(data=data, model="naive_bayes", seed=seed, **settings)

    seeds = [trained(0), trained(1)]
    edited = trained(2).replace(params=seeds[0].params._replace(head=np.float32([9, 0])))
    others = [
        trained(2, rows[:2]),
        trained(2, [(*row, 1 + i) for i, row in enumerate(rows)]),
        trained(2, dev_data=rows[:2]),
        edited,
        edited.replace(config=trained(3).config),
        seeds[0],  # The same run again is no new seed.
    ]
    groups = jaxsent.compare([*seeds, *others], rows).data["groups"]
    assert [len(group["runs"]) for group in groups] == [2, 1, 1, 1, 1, 1, 1]


def test_the_seeds_of_an_old_sweep_are_still_pooled():
    saved = SAVED / "unfinished-2"
    [group] = jaxsent.compare(saved / "sweep", saved / "table.csv").data["groups"]
    assert len(group["runs"]) == 2
