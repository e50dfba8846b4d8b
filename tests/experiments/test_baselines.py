import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

import jaxsent
from jaxsent.applied.text.examples import Example, all_labels
from jaxsent.corpora import demo, weighting
from jaxsent.corpora.corpus import Corpus, plain
from tests.samples import outputs

TRAIN = demo.splits()["train"]
TEST = [*demo.splits()["test"], Example(("unseen", "good", "good"))]


def trained(examples=TRAIN, levels=5, **settings):
    corpus = Corpus({"train": examples, "dev": []}, tuple(range(levels)), "")
    return jaxsent.train(data=corpus, **settings)


def counts(longest):
    vectoriser = CountVectorizer(token_pattern=r"\S+", ngram_range=(1, longest))
    train, test = ([" ".join(e.words) for e in part] for part in (TRAIN, TEST))
    return vectoriser.fit_transform(train), vectoriser.transform(test)


@pytest.mark.parametrize(("name", "longest"), [("naive_bayes", 1), ("bigram_naive_bayes", 2)])
def test_naive_bayes_is_that_of_scikit_learn(name, longest):
    train, test = counts(longest)
    expected = MultinomialNB(alpha=0.5).fit(train, all_labels(TRAIN)).predict_log_proba(test)
    found = outputs(trained(model=name, smoothing=0.5), TEST).log_probabilities
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_svm_is_that_of_scikit_learn():
    train, _ = counts(1)
    # Ours leaves the bias free, which a large intercept_scaling comes close to.
    reference = LinearSVC(C=0.25, intercept_scaling=100, dual=False, tol=1e-10, max_iter=10_000)
    reference.fit(train, all_labels(TRAIN))
    params = trained(model="svm", l2_words=4, float64=True).params
    np.testing.assert_allclose(params.words[1:].T, reference.coef_, atol=2e-3)
    np.testing.assert_allclose(params.head, reference.intercept_, atol=2e-3)


def test_prank_is_the_published_update():
    x, y = counts(1)[0].toarray(), all_labels(TRAIN)
    w, b = np.zeros(x.shape[1]), np.zeros(4)
    for epoch in (1, 2, 3):
        for i in np.random.default_rng([0, epoch]).permutation(len(y)):
            if np.argmax(np.r_[x[i] @ w - b < 0, True]) != y[i]:
                s = np.where(np.arange(4) < y[i], 1, -1)
                t = np.where(s * (x[i] @ w - b) <= 0, s, 0)
                w, b = w + t.sum() * x[i], b - t
    model = trained(model="prank", epochs=3)
    np.testing.assert_array_equal(model.params.words[1:, 0], w)
    np.testing.assert_array_equal(outputs(model, TRAIN).label, ((x @ w)[:, None] >= b).sum(1))


@pytest.mark.parametrize(
    ("weigh", "expected"),
    [
        (weighting.by_occurrences, [[2 / 3, 0], [0, 4]]),
        (weighting.by_root_of_length, [[3**-0.5, 0], [0, 2], [3**-0.5, 0]]),
    ],
)
def test_long_phrases_count_for_more(weigh, expected):
    word, sentence = Example(("a",), (0,)), Example(("a",) * 12, (1,))
    examples, targets = weigh([word, sentence, word], plain(2))
    np.testing.assert_allclose(targets.shares[all_labels(examples)], expected)
