"""A saved and reloaded model is the same model, and two have one digest only if they are equal."""

import dataclasses
import pickle
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsent
from jaxsent import Architecture, JaxsentError
from jaxsent.applied.inference import trained
from jaxsent.applied.text.vectors import Vectors
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.models import rnn
from tests.samples import SAVED, same

PARSERS = [jaxsent.load(SAVED / "format-1/parser"), jaxsent.load(SAVED / "format-1/rnn").parser]
# The choices that make a model. Each differs from the others in what the model answers by.
CHOICES = {
    "composition": ["rnn", "rntn"],
    "head": ["softmax", "ordered_logit"],
    "outside": [0, 2],
    "labels": [(0, 1, 2), (1, 2, 3), ("0", "1", "2"), ("ünd", "b", "c"), (0, 1)],
    "entries": [("a", "b"), ("b", "a"), ("a b", "😍")],
    "lemmatise": [False, True],
    "pairs": [False, True],
    "respell": [False, True],
    "vector": [None, 0.5, 0.25],
    "parser": [0, 1],
    "neutral_odds": [None, 1.4, 1],
    "languages": [None, (), ("en",), ("en", "fr")],
    "seed": [0, 1],
}
choices = st.fixed_dictionaries({name: st.sampled_from(own) for name, own in CHOICES.items()})


def build(c, **record):
    vocabulary = Vocabulary(c["entries"], c["lemmatise"], c["pairs"], c["respell"])
    vectors = c["vector"] and Vectors(("a",), np.ones((1, 3), np.float16), c["vector"])
    architecture = Architecture(
        c["composition"], c["head"], 2, len(c["labels"]), 3 if vectors else 0, outside=c["outside"]
    )
    rng = np.random.default_rng(c["seed"])
    shapes = trained.shapes_of(architecture, len(vocabulary))
    params = jax.tree.map(lambda a: rng.random(a.shape, np.float32), shapes)
    return jaxsent.Model(
        record.get("config", jaxsent.Config()),
        c["labels"],
        vocabulary,
        params,
        "",
        record.get("metrics", {}),
        vectors,
        PARSERS[c["parser"]],
        architecture=architecture,
        neutral_odds=c["neutral_odds"],
        languages=c["languages"],
    )


@given(choices, st.dictionaries(st.text(max_size=3), st.floats(-9, 9), max_size=2))
def test_a_saved_and_reloaded_model_is_the_same_model(tmp_path_factory, chosen, metrics):
    model = build(chosen, metrics=metrics, config=jaxsent.Config(seed=7, labels="a,b"))
    model.save(folder := tmp_path_factory.getbasetemp() / "saved again and again")
    for again in jaxsent.load(folder), pickle.loads(pickle.dumps(model)):
        assert same(again, model)
        assert again.digest == model.digest
        for field in dataclasses.fields(model):
            ours, theirs = (getattr(m, field.name) for m in (again, model))
            if field.name != "params":
                assert getattr(ours, "digest", ours) == getattr(theirs, "digest", theirs)


@given(choices)
def test_two_models_have_one_digest_only_if_they_are_equal(chosen):
    others = [chosen | {k: v} for k, values in CHOICES.items() for v in values if v != chosen[k]]
    assert len({build(c).digest for c in [chosen, *others]}) == 1 + len(others)
    assert (
        build(chosen).digest
        == build(chosen, config=jaxsent.Config(seed=1), metrics={"a": 1}).digest
    )


def test_every_field_is_in_the_digest_or_is_only_a_record():
    def fields(kind):
        return {field.name for field in dataclasses.fields(kind) if field.init}

    assert fields(Architecture) == trained.IDENTITY["architecture"].keys()
    assert fields(Vocabulary) == trained.IDENTITY["vocabulary"].keys()
    parts = {"architecture", "vocabulary", "params", "vectors", "parser", "encoder"}
    record = {"config", "data_checksum", "metrics", "_experiment"}
    assert fields(jaxsent.Model) == {*trained.IDENTITY["model"], *parts, *record}


def test_old_models_open_after_a_field_with_a_truthy_default_is_added(monkeypatch):
    @dataclasses.dataclass(frozen=True)
    class Later(Architecture):
        normalised: bool = True

    monkeypatch.setattr("jaxsent.applied.inference.checkpoint.Architecture", Later)
    monkeypatch.setitem(trained.IDENTITY["architecture"], "normalised", True)
    assert jaxsent.load(SAVED / "format-2/matrix_space").architecture.normalised


def test_an_edited_model_has_no_metrics(tree_run, tmp_path):
    model = jaxsent.load(tree_run)
    model.replace(params=jax.tree.map(lambda a: a / 2, model.params)).save(tmp_path)
    assert jaxsent.load(tmp_path).metrics == {}
    assert model.replace(parser=PARSERS[0]).metrics == model.metrics != {}


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300])
def test_parameters_that_are_not_finite_are_refused(tree_run, value):
    model = jaxsent.load(tree_run)
    with pytest.raises(JaxsentError, match="finite"):
        model.replace(params=model.params._replace(head=np.full(5, value)))


def test_numpy_labels_and_metrics_are_saved_as_plain_values(tree_run, tmp_path):
    model = jaxsent.load(tree_run)
    metrics = {"f1": np.float32(0.5), "all": jax.numpy.ones(2), "lost": np.nan}
    model.replace(labels=np.arange(1, 6), metrics=metrics).save(tmp_path)
    again = jaxsent.load(tmp_path)
    assert (again.labels, again.metrics) == (
        (1, 2, 3, 4, 5),
        {"f1": 0.5, "all": [1, 1], "lost": None},
    )
    for change in {"labels": [object()] * 5}, {"labels": [np.nan] * 5}, {"metrics": {"a": {1}}}:
        with pytest.raises(JaxsentError, match=r"labels"):
            model.replace(**change)


def test_a_cell_s_default_settings_are_saved_with_it(trees_dir, tmp_path):
    def register(default):
        def scaled(scale=default, name="plain", squash=jax.numpy.tanh):
            return rnn.CELL._replace(compose=lambda *given: scale * rnn.compose(*given))

        jaxsent.register_cell("scaled", scaled)

    register(1.0)
    model = jaxsent.train(model="scaled", data=trees_dir, dim=2, epochs=1, workdir=tmp_path)
    register(0.0)
    assert jaxsent.load(tmp_path).architecture.cell == "scale=1.0,name=plain"
    assert jaxsent.load(tmp_path).predict("not good") == model.predict("not good")


def test_of_several_saves_to_one_folder_one_survives(tree_run, tmp_path):
    model = jaxsent.load(tree_run)
    models = [model.replace(params=model.params._replace(head=np.full(5, k))) for k in range(4)]
    (stale := tmp_path / ".checkpoint.json.123.partial").write_text("{")
    with ThreadPoolExecutor(4) as pool:
        for _ in range(5):
            list(pool.map(lambda own: own.save(tmp_path), models))
            assert jaxsent.load(tmp_path).digest in {own.digest for own in models}
    assert not stale.exists()
    assert len(list(tmp_path.glob("params-*"))) == 1


def test_the_bundled_model_s_record():
    model = jaxsent.load()
    assert (model.config.data, model.metrics) == ("the corpora in its model card", {})
    assert model.neutral_odds == 1
