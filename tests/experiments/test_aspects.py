"""Training the aspect classifier."""

import itertools

import pandas as pd
import pytest

import jaxsent
from jaxsent import JaxsentError

THINGS = ["plot", "cast", "film"]


def table(things, negative=-1, positive=1):
    """Texts that praise one thing and blame another, in either order."""
    rows = []
    for a, b in itertools.permutations(things, 2):
        for first, second in itertools.permutations([("good", positive), ("bad", negative)]):
            text = f"{a} is {first[0]} but {b} is {second[0]}"
            for term, (_, label) in (a, first), (b, second):
                rows.append((text, text.index(term), text.index(term) + len(term), label))
    return pd.DataFrame(rows, columns=["text", "start", "end", "label"])


SETTINGS = {"epochs": 40, "learning_rate": 0.02, "dropout": 0, "rare_dropout": 0}


def test_each_aspect_learns_its_own_polarity_and_phrases_stay_as_they_were(tree_run, tmp_path):
    start, rows = jaxsent.load(tree_run), table(THINGS)
    unseen = rows.text.str.match("film .* cast")
    with pytest.raises(JaxsentError, match="has not learned"):
        jaxsent.evaluate(start, rows)
    jaxsent.train(
        data=rows[~unseen], dev_data=rows[~unseen], init=tree_run, workdir=tmp_path, **SETTINGS
    )
    model = jaxsent.load(tmp_path)
    # No rule that gives a whole text one polarity can pass 50.
    figures = jaxsent.evaluate(model, rows[unseen])
    assert (figures["accuracy"], figures["count"], figures["labels"]) == (100, 4, [-1, 0, 1])
    [[film, cast]] = model.aspects(
        "film is bad but cast is good", [zip([0, 16], [4, 20], strict=True)]
    )
    assert [(p.text, p.polarity) for p in (film, cast)] == [
        ("film", "negative"),
        ("cast", "positive"),
    ]
    after, before = ([p.score for p in m.predict(rows.text)] for m in (model, start))
    assert after == pytest.approx(before, abs=1e-5)


@pytest.mark.parametrize("labels", [(-1, 1), (0, 1), ("negative", "positive")])
def test_a_sweep_over_aspects_with_two_labels_gives_what_train_does(labels, tree_run, tmp_path):
    table(THINGS, *labels).to_csv(path := tmp_path / "aspects.csv", index=False)
    settings = {"data": path, "dev_data": path, "init": tree_run, **SETTINGS}
    [run] = jaxsent.sweep(None, {"seed": [1]}, workdir=tmp_path / "sweep", **settings)
    model = jaxsent.load(run["workdir"])
    assert model.digest == jaxsent.train(seed=1, **settings).digest
    assert jaxsent.evaluate(model, path)["accuracy"] == run["dev_accuracy"] == 100
