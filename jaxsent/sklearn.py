"""A scikit-learn estimator. It needs the `sklearn` extra."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxsent.corpora import scales, sheets
from jaxsent.errors import JaxsentError, missing_extra
from jaxsent.inference.inputs import as_texts
from jaxsent.training.train import train

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d
except ImportError:
    raise ImportError(str(missing_extra("jaxsent.sklearn", "sklearn"))) from None


class SentimentClassifier(ClassifierMixin, BaseEstimator):
    """Trains as `jaxsent.train` does on a table: by default, from the bundled model.

    Args:
      model: a kind to train from nothing, such as "rntn".
      labels: the labels from the most negative up, if they are neither numbers nor sides.
      epochs: this and the next three are as in `Config`, and None is their usual value.
      learning_rate: the step size.
      dim: the size of vectors, with `model`.
      dropout: on word vectors.
      class_weight: "balanced", or a weight for each label.
      random_state: the seed.
      settings: any other arguments of `jaxsent.train`.

    Attributes:
      classes_: the labels, sorted as scikit-learn sorts them, in the order of `predict_proba`.
      model_: the `jaxsent.Model`, which also scores phrases.
    """

    def __init__(
        self,
        model: str | None = None,
        *,
        labels: Sequence[Any] | None = None,
        epochs: int | None = None,
        learning_rate: float | None = None,
        dim: int | None = None,
        dropout: float | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: int | None = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.model, self.labels = model, labels
        self.epochs, self.learning_rate = epochs, learning_rate
        self.dim, self.dropout, self.class_weight = dim, dropout, class_weight
        self.random_state, self.settings = random_state, settings

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "SentimentClassifier":
        """Learns from texts, as a list, an array or a column."""
        texts, y = _texts(X), column_or_1d(y)
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight)
        check_consistent_length(texts, y, weights)
        if isinstance(self.class_weight, Mapping):
            weights = weights * [self.class_weight.get(label, 1) for label in y.tolist()]
        elif self.class_weight not in (None, "balanced"):
            raise JaxsentError('class_weight must be "balanced" or a weight for each label')
        given = {
            name: getattr(self, name)
            for name in ("model", "epochs", "learning_rate", "dim", "dropout")
        }
        given |= {
            "labels": None if self.labels is None else list(self.labels),
            "seed": self.random_state,
        }
        settings = {name: value for name, value in given.items() if value is not None}
        settings |= {"balance": self.class_weight == "balanced", **(self.settings or {})}
        self.model_ = train(data=list(zip(texts, y.tolist(), weights, strict=True)), **settings)
        self.classes_ = np.unique(y)
        scale = list(map(scales.identity, self.model_.labels))
        spelt = (scales.identity(scales.as_label(str(label))) for label in self.classes_.tolist())
        self._levels = [scale.index(label) for label in spelt]
        return self

    def predict_proba(self, X: Any) -> Float[np.ndarray, "texts classes"]:
        """The probability of each of `classes_`."""
        check_is_fitted(self)
        predictions = self.model_.predict(_texts(X), input_format="text", phrases=False)
        chances = np.reshape([p.probabilities for p in predictions], (-1, len(self.model_.labels)))
        chances = chances[:, self._levels] + np.finfo(float).tiny
        return chances / chances.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest of `classes_`. `model_` gives the median under an ordered logit."""
        chances = self.predict_proba(X)
        return self.classes_[chances.argmax(axis=1)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _texts(given: Any) -> list[str]:
    is_column = not sheets.is_frame(given) and len(getattr(given, "shape", ())) == 2
    return list(as_texts(column_or_1d(given) if is_column else given))
