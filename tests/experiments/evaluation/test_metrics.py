import numpy as np
import pytest

from jaxsent import configure
from jaxsent.corpora import loading
from jaxsent.experiments.evaluation import analysis, references
from jaxsent.experiments.evaluation.metrics import measure
from jaxsent.models.parts import HeadOutput
from tests.samples import trees


def predicted(labels):
    labels = np.array(labels)
    return HeadOutput(labels, labels, np.log(0.05 + 0.75 * np.eye(5)[labels]))


def test_figures_on_partly_labelled_trees():
    forest = trees("(4 (2 a) (3 b)) (2 (_ a) (0 c)) (_ d)")
    assert measure(forest, predicted([2, 4, 1, 0, 0, 2, 3])) == pytest.approx(
        {
            "count": 2,
            "accuracy": 50,
            "ranking_loss": 1.5,
            "log_loss": -np.log(0.05 * 0.8) / 2,
            "calibration_error": 30,  # 80% sure, and right half of the time.
            "macro_f1": 100 / 3,  # Of labels 1, 2 and 4, only 2 is ever right.
            "spearman": -1,
            "fine_all": 60,
            "fine_root": 50,
            "binary_all": 200 / 3,
            "binary_root": 0,
        }
    )


def test_binary_figures_compare_mass_and_not_the_likeliest_label():
    probabilities = np.log([[0.01, 0.35, 0.04, 0.3, 0.3]])
    assert (
        measure(trees("(3 a)"), HeadOutput(np.array([1]), np.zeros(1), probabilities))[
            "binary_root"
        ]
        == 100
    )


def test_analyses():
    forest, guesses = trees("(4 (2 a) (3 (2 b) (3 Gem)))"), predicted([2, 0, 4, 3, 1])
    assert analysis.labels_by_length(forest, 5)["1"] == pytest.approx([0, 0, 200 / 3, 100 / 3, 0])
    accuracies = list(analysis.accuracy_by_length(forest, guesses).values())
    assert accuracies[:4] == [pytest.approx(100 / 3), 100, 0, None]
    counts = analysis.confusion(forest, guesses)
    assert (counts["all"][2], counts["root"][4]) == ([1, 0, 1, 0, 0], [0, 1, 0, 0, 0])
    assert analysis.extreme_phrases(forest, guesses)["1"]["positive"] == ["gem", "a", "b"]


def test_how_much_of_the_real_treebank_is_free(sst_dir):
    sst = loading.load("sst", configure(), ["train", "test"], sst_dir)
    found = [references.measure_rule(name, sst)["fine_all"] for name in references.RULES]
    assert found == pytest.approx([68.5, 76.3], abs=0.06)
