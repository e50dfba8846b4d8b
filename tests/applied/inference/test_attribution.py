import csv
import io
import json

import jax
import numpy as np
import pytest

import jaxsent
from jaxsent.applied.inference import attribution, locations
from jaxsent.model_types import MODEL_TYPES

TWO_GOODS = "The food was not good but the staff was good."
TEXTS = ["plot is not good but cast is superb", "good", "film is awful. An unseen word is fun"]


def gap(words):
    change = words.score - words.baseline
    return abs(sum(word.weight for word in words) - change) / max(1, abs(change))


@pytest.mark.parametrize("name", [name for name in MODEL_TYPES if name != "parser"])
def test_the_shares_sum_to_the_change_in_score(name, trees_dir, caplog):
    model = jaxsent.train(model=name, data=trees_dir, dim=4, epochs=2, rounds=1, iterations=5)
    found = model.attribute(TEXTS)
    assert [words.score for words in found] == [p.score for p in model.predict(TEXTS)]
    assert max(map(gap, found)) <= attribution.TOLERANCE
    assert abs(found[0].score - found[0].baseline) > 1e-3
    assert "do not add up" not in caplog.text


def test_the_baseline_is_the_score_with_blank_words(tree_run):
    model = jaxsent.load(tree_run)
    blank = model.replace(params=model.params._replace(words=0 * model.params.words))
    expected = [p.score for p in blank.predict(TEXTS)]
    assert [words.baseline for words in model.attribute(TEXTS)] == pytest.approx(expected, abs=1e-5)


def test_a_linear_model_gives_its_weights():
    model = jaxsent.train(model="bag_of_words")
    [words] = model.attribute("not very good , good")
    weights = model.word_vectors([word.text for word in words])[:, 0]
    assert np.count_nonzero(weights) >= 4
    assert [word.weight for word in words] == pytest.approx(weights.tolist(), abs=1e-5)
    assert words.baseline == 0


def test_a_planted_error_is_caught(tree_run, monkeypatch, caplog):
    integrate = attribution.integrate

    def halved(*arguments):
        shares, ends = integrate(*arguments)
        return shares / 2, ends

    monkeypatch.setattr(attribution, "integrate", halved)
    jaxsent.load(tree_run).attribute(["awful", "superb"])
    assert "in 2 of 2 texts the words' shares do not add up" in caplog.text


def test_two_occurrences_of_a_word_differ():
    [words] = jaxsent.load().attribute([TWO_GOODS])
    assert [TWO_GOODS[word.start : word.end] for word in words] == [word.text for word in words]
    negated, plain = (word.weight for word in words if word.text == "good")
    assert plain > max(0, negated + 0.5)
    assert abs(words.baseline) < 0.5
    assert gap(words) <= attribution.TOLERANCE


@pytest.mark.xfail(strict=True, reason='the bundled model gives "not" the whole negative share')
def test_a_negated_word_has_a_negative_share():
    [words] = jaxsent.load().attribute([TWO_GOODS])
    assert next(word.weight for word in words if word.text == "good") < 0


def test_removing_the_largest_shares_moves_the_score_most():
    model = jaxsent.load()
    with open("notebooks/reviews.csv", encoding="utf-8") as file:  # noqa: PTH123
        texts = [row["text"] for row in csv.DictReader(file)]
    found, rng = model.attribute(texts), np.random.default_rng(0)

    def moved(choose):
        shorter = []
        for words in found:
            gone = choose(np.argsort([-np.sign(words.score) * word.weight for word in words]))
            shorter.append(" ".join(word.text for i, word in enumerate(words) if i not in gone))
        after = np.array([p.score for p in model.predict(shorter)])
        before = np.array([words.score for words in found])
        return np.mean(np.sign(before) * (before - after))

    assert moved(lambda order: order[:2]) > 3 * abs(moved(lambda o: rng.permutation(o[2:])[:2]))


def test_a_text_is_explained_alike_alone_and_among_others():
    model = jaxsent.load()
    blank, among, _ = model.attribute(["", TWO_GOODS, "Awful. " * 5])
    [alone] = model.attribute(TWO_GOODS)
    assert [w.weight for w in among] == pytest.approx([w.weight for w in alone], abs=1e-4)
    assert (blank, blank.baseline) == ([], blank.score)
    assert model.attribute([]) == []


def test_it_lowers_for_gpu_and_tpu(tree_run):
    model = jaxsent.load(tree_run)
    net = attribution.with_gradients(model.architecture.network, "hand")
    export = jax.export.export(attribution.integrate, platforms=["cuda", "tpu"])
    exported = export(net, model.params, model.batch("not good"), model.params.words[:1], 0, 1)
    assert exported.platforms == ("cuda", "tpu")


def test_a_parser_says_that_it_cannot(cli):
    result = cli(
        "predict", "--explain", f"--checkpoint={locations.PARSERS[locations.FROZEN_PARSER]}", "good"
    )
    assert (result.status, "a Parser has no sentiment" in result.err) == (1, True)


def test_each_format_shows_the_shares(cli, monkeypatch):
    [words] = jaxsent.load().attribute([TWO_GOODS])
    largest = max(words, key=lambda word: abs(word.weight))

    def printed(*flags):
        return cli("predict", "--explain", *flags, TWO_GOODS).out

    for flags in ["--phrases"], ["--nophrases"]:
        record = json.loads(printed("--format=json", *flags))
        assert record["baseline"] == words.baseline
        assert [tuple(own.values()) for own in record["attributions"]] == [
            (word.text, word.start, word.end, word.weight) for word in words
        ]
    [row] = csv.DictReader(io.StringIO(printed("--format=csv")))
    assert row["attributions"].startswith(f"{largest.text} ({largest.weight:+.2f}), ")
    assert f'{largest.text} <small dir="ltr">{largest.weight:+.2f}</small>' in printed(
        "--format=html"
    )
    assert f"  {largest.text} {largest.weight:+.2f}  " in printed()
    monkeypatch.setenv("FORCE_COLOR", "1")
    style = "1;36" if largest.weight > 0 else "1;31"
    assert f"\x1b[{style}m{largest.text} {largest.weight:+.2f}\x1b[0m" in printed()
    assert "attributions" not in cli("predict", "--format=json", TWO_GOODS).out
    assert cli("predict", "--explain", "--format=trees", "good").status == 2


def test_an_explained_word_stays_text(cli):
    hostile = "(_ (_ <script>x</script>) (_ \x1b[2Jbad))"
    page = cli("predict", "--explain", "--format=html", hostile).out
    assert (page.count("<script>"), page.count("\x1b")) == (1, 0)
    assert "\x1b" not in cli("predict", "--explain", hostile).out
