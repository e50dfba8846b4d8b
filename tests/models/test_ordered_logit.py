import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import expit
from statsmodels.miscmodels.ordinal_model import OrderedModel

import jaxsent
from jaxsent.applied.text.examples import Example
from jaxsent.corpora.corpus import Corpus
from jaxsent.gradients import heads
from jaxsent.models import ordered_logit
from jaxsent.models.ordered_logit import TAU_FLOOR, Thresholds
from tests.samples import outputs


def fit_phrases(phrases, levels=5, **settings):
    corpus = Corpus({"train": phrases, "dev": []}, tuple(range(levels)), "")
    return jaxsent.train(data=corpus, **{"model": "bag_of_words"} | settings)


@pytest.mark.parametrize("levels", [2, 3, 5, 11])
def test_probabilities_are_differences_of_logistics(levels):
    tau = np.linspace(0.2, 1.5, levels - 2)
    cuts = np.r_[-np.inf, -1 + np.r_[0, np.cumsum(tau)], np.inf]
    verdict = ordered_logit.predict(Thresholds(jnp.float32(-1), jnp.asarray(tau)), jnp.array([0.3]))
    expected = np.diff(expit(cuts - 0.3))
    np.testing.assert_allclose(np.exp(verdict.log_probabilities), expected, rtol=1e-4)
    assert verdict.label == np.searchsorted(np.cumsum(expected), 0.5)  # The median.


@pytest.mark.parametrize("xi", [-1e12, -200, -25, 25, 200, 1e12])
def test_float32_far_past_the_thresholds(xi):
    thresholds = Thresholds(jnp.float32(-1), jnp.array([1, TAU_FLOOR, 2]))
    outputs = jnp.array([xi], jnp.float32)
    probabilities = np.exp(ordered_logit.predict(thresholds, outputs).log_probabilities)
    assert probabilities[4 if xi > 0 else 0] == pytest.approx(1)
    for label, target in enumerate(jnp.eye(5)):
        automatic = jax.grad(ordered_logit.loss, (0, 1))(thresholds, outputs, target)
        by_hand = heads.ordered_logit(jnp.float32(1), thresholds, outputs, target)
        for a, b in zip(jax.tree.leaves(automatic), jax.tree.leaves(by_hand), strict=True):
            np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-6, equal_nan=False)
        slope = 0 if label == (4 if xi > 0 else 0) else np.sign(xi)
        assert by_hand[1][0] == pytest.approx(slope, abs=1e-6)


@pytest.mark.parametrize("solver", ["scipy", "device"])
def test_the_fit_is_that_of_statsmodels(solver):
    rng = np.random.default_rng(0)
    counts = rng.poisson(1.0, (400, 3)) + np.eye(3, dtype=int)[rng.integers(3, size=400)]
    labels = np.digitize(counts @ [0.8, -0.6, 0.1] + rng.logistic(size=400), [-1, 0, 1, 2])
    phrases = [
        Example(tuple(np.repeat(list("abc"), row).tolist()), (int(label),))
        for row, label in zip(counts, labels, strict=True)
    ]
    model = fit_phrases(phrases, l2_words=0, float64=True, solver=solver)
    reference = OrderedModel(labels, counts, distr="logit").fit(
        method="bfgs", disp=False, gtol=1e-7
    )
    np.testing.assert_allclose(model.params.words[1:, 0], reference.params[:3], atol=1e-3)
    probabilities = np.exp(outputs(model, phrases).log_probabilities)
    np.testing.assert_allclose(probabilities, reference.predict(counts), atol=1e-3)


@pytest.mark.parametrize("labels", [(0, 0, 4, 4), (1, 1, 3, 3), (0,) * 200 + (2,) + (4,) * 200])
def test_rare_and_absent_classes_get_their_share(labels):
    model = fit_phrases([Example(("word",), (label,)) for label in labels])
    [prediction] = model.predict("word")
    assert min(prediction.probabilities) >= 0
    assert (model.params.head.tau >= 0).all()
    shares = np.bincount(labels, minlength=5) / len(labels)
    np.testing.assert_allclose(prediction.probabilities, shares, atol=1e-3)
