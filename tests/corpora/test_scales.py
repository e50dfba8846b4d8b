"""A row's label means the same however its corpus was given, mixed or split."""

import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxsent
from jaxsent import JaxsentError
from jaxsent.corpora.corpus import targets_of
from jaxsent.experiments.plan import make_plan
from tests.samples import same

STARS = (1, 2, 3, 4, 5)
WORDS = ("very negative", "negative", "neutral", "positive", "very positive")
SCALES = [STARS, (0, 1, 2, 3, 4), (-1, 0, 1), (-2, -1, 0, 1, 2), WORDS, ("bad", "ok", "good")]


def rows(*labels, first=0):
    return [(f"a text about w{first + i}", label) for i, label in enumerate(labels)]


def meanings(corpus, split="train"):
    """The labels that each text may have."""
    shares = targets_of(corpus).shares
    return {
        " ".join(e.words): {corpus.labels[level] for level in np.flatnonzero(shares[e.label])}
        for e in corpus.splits[split]
    }


def as_written(pairs):
    return {text: {label} for text, label in pairs}


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")

    def as_file(pairs):
        with (path := folder / f"{len(list(folder.iterdir()))}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *pairs])
        return path

    return {
        "pairs": list,
        "frame": lambda pairs: pd.DataFrame(pairs, columns=["text", "label"]),
        "file": as_file,
        "corpus": jaxsent.read_corpus,
    }


@st.composite
def split_tables(draw):
    """A scale, and parts of one table on it, each with the form in which it is given."""
    scale = draw(st.sampled_from(SCALES))
    parts = draw(
        st.lists(st.lists(st.sampled_from(scale), min_size=1, max_size=4), min_size=2, max_size=3)
    )
    forms = st.sampled_from(["pairs", "frame", "file", "corpus"])
    return scale, [(draw(forms), rows(*labels, first=10 * i)) for i, labels in enumerate(parts)]


def given_as(forms, form, pairs):
    try:
        return forms[form](pairs)
    except JaxsentError:  # Alone, it has one class, or words in no known order.
        return pairs


@settings(max_examples=120)
@given(split_tables())
def test_on_a_stated_scale_every_row_keeps_its_label(forms, drawn):
    scale, parts = drawn
    mixed = jaxsent.read_corpus([given_as(forms, *part) for part in parts], labels=scale)
    assert mixed.labels == scale
    assert meanings(mixed) == as_written(pair for _, pairs in parts for pair in pairs)


@settings(max_examples=200)
@given(split_tables())
def test_with_no_stated_scale_every_row_keeps_its_label_or_the_mixture_is_refused(forms, drawn):
    scale, parts = drawn
    everything = [pair for _, pairs in parts for pair in pairs]
    try:
        mixed = jaxsent.read_corpus([given_as(forms, *part) for part in parts])
    except JaxsentError:
        # Stars and the words for polarities are never in doubt.
        assert scale not in (STARS, WORDS) or len({label for _, label in everything}) == 1
    else:
        assert meanings(mixed) == as_written(everything)
        assert mixed.labels == jaxsent.read_corpus(everything).labels


@given(split_tables())
def test_dev_data_is_on_the_training_scale(forms, drawn):
    scale, [(form, dev), *_] = drawn
    data = {"data": rows(*scale, first=100), "dev_data": given_as(forms, form, dev)}
    stated = {"labels": scale} if scale == SCALES[-1] else {}
    corpus = make_plan(None, {"model": "naive_bayes", **data, **stated}, None).corpus
    assert meanings(corpus, "dev") == as_written(dev)


@given(st.lists(st.sets(st.sampled_from(STARS), min_size=2), min_size=3, max_size=3))
def test_adding_corpora_in_any_order_keeps_the_stars(label_sets):
    parts = [rows(*labels, first=10 * i) for i, labels in enumerate(label_sets)]
    a, b, c = map(jaxsent.read_corpus, parts)
    expected = as_written(pair for pairs in parts for pair in pairs)
    assert meanings(a + b + c) == meanings(c + (b + a)) == expected


def test_a_part_with_only_fours_and_fives_is_not_stretched():
    a, b = rows(*STARS), rows(4, 5, 4, first=10)
    settings = {"model": "naive_bayes", "labels": STARS, "dev_data": a}
    assert same(jaxsent.train(data=[a, b], **settings), jaxsent.train(data=a + b, **settings))


@pytest.mark.parametrize(
    ("labels", "stated", "onto", "expected"),
    [
        ((4, 5), "", STARS, [{4}, {5}]),
        ((4, 5), "4,5", STARS, [{1, 2}, {4, 5}]),
        ((-1, 0, 1), "", STARS, [{1, 2}, {3}, {4, 5}]),
        ((0, 1), "", STARS, [{1, 2}, {4, 5}]),
        (("negative", "positive"), "", range(5), [{0, 1}, {3, 4}]),
        ((1, 3, 5), "", range(5), [{0}, {2}, {4}]),
        ((1, 2, 5), "1,2,3,4,5", (-1, 0, 1), [{-1}, {-1}, {1}]),
        ((1, 5), "", STARS[::-1], [{1}, {5}]),
    ],
)
def test_a_corpus_onto_another_scale(labels, stated, onto, expected):
    corpus = jaxsent.read_corpus(rows(*labels), labels=stated).onto(onto)
    assert (corpus.labels, list(meanings(corpus).values())) == (tuple(onto), expected)


@pytest.mark.parametrize("labels", [(0, 1), (0, 1, 2), (1, 2), (1, 2, 3, 4), (3, 4), (4, 5)])
def test_numbers_that_could_be_on_either_scale_are_refused(labels):
    with pytest.raises(JaxsentError, match="--labels"):
        jaxsent.read_corpus("demo") + jaxsent.read_corpus(rows(*labels))
    with pytest.raises(JaxsentError, match="--labels"):
        jaxsent.evaluate(jaxsent.load(), rows(*labels))


def test_stars_that_lack_a_five_are_measured_once_their_scale_is_stated():
    texts = "A dreadful, awful mess.", "It is a bit poor.", "It is a table.", "It is quite good."
    pairs = list(zip(texts, STARS, strict=False))
    with pytest.raises(JaxsentError, match=r"--labels=0,1,2,3,4 or --labels=1,2,3,4,5 \(labels="):
        jaxsent.evaluate(jaxsent.load(), pairs)
    for data in pairs, jaxsent.read_corpus(pairs):
        confusion = jaxsent.evaluate(jaxsent.load(), data, labels=STARS)["confusion"]
        assert np.argwhere(confusion).tolist() == [
            [gold, p.label] for gold, p in enumerate(jaxsent.load().predict(texts))
        ]


def test_a_model_of_the_user_s_own_labels_takes_them_as_they_are():
    model = jaxsent.train(data=rows(0, 1, 2, 3, 4), model="naive_bayes")
    assert jaxsent.evaluate(model, rows(0, 1, 2, 3, 4)[1:3])["accuracy"] == 100


def test_python_labels_are_not_parsed_as_cells():
    pairs = rows(np.int64(1), 3.0, {np.int64(1), 2}, {1: 0.25, 3: np.float32(0.75)}, (0, 1, 0))
    assert list(meanings(jaxsent.read_corpus(pairs)).values()) == [{1}, {3}, {1, 2}, {1, 3}, {2}]


@pytest.mark.parametrize("settings", [{}, {"model": "rnn"}])
@pytest.mark.parametrize("name", ["demo", "trees", "table"])
def test_a_name_and_its_corpus_train_alike(name, settings, trees_dir, forms):
    data = {"demo": "demo", "trees": trees_dir, "table": forms["file"](rows(*STARS))}[name]
    by_name, by_corpus = (
        make_plan(None, {"data": given, **settings}, None)
        for given in (data, jaxsent.read_corpus(data))
    )
    assert by_name == by_corpus
