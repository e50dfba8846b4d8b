"""A scikit-learn estimator. It needs the `sklearn` extra."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from jaxsent import scales
from jaxsent.applied.inference.inputs import Texts, as_texts, frame_table
from jaxsent.applied.inference.model import as_model
from jaxsent.applied.tables import sheets
from jaxsent.applied.text.examples import Label
from jaxsent.corpora.labelled import is_label
from jaxsent.errors import JaxsentError, needing_extra
from jaxsent.experiments.train import train

with needing_extra("jaxsent.sklearn", "sklearn", ImportError):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import Tags
    from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d


class SentimentClassifier(ClassifierMixin, BaseEstimator):
    """A classifier that trains as `jaxsent.train` does on a table, by default from the bundle.

    Args:
      model: a model type to train from nothing, such as "rntn".
      labels: the labels from the most negative up, if they are neither numbers nor polarities.
      epochs: this and the next three are as in `Config`, and None is their usual value.
      learning_rate: the optimiser's.
      dim: the size of embeddings, with `model`.
      dropout: on the embeddings.
      class_weight: "balanced", or a weight for each label.
      random_state: the seed, or a `RandomState` to draw it from.
      settings: any other arguments of `jaxsent.train`.

    Attributes:
      classes_: the labels, sorted as scikit-learn sorts them, in the order of `predict_proba`.
      class_prior_: each one's share of the training rows. A text that is unscored gets these.
      model_: the `jaxsent.Model`, which also scores phrases.
      text_column_: the column that it reads from a DataFrame, if it was fitted on one.
    """

    def __init__(
        self,
        model: str | None = None,
        *,
        labels: Sequence[Label] | None = None,
        epochs: int | None = None,
        learning_rate: float | None = None,
        dim: int | None = None,
        dropout: float | None = None,
        class_weight: str | Mapping[Label, float] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        settings: Mapping[str, object] | None = None,
    ) -> None:
        self.model, self.labels = model, labels
        self.epochs, self.learning_rate = epochs, learning_rate
        self.dim, self.dropout, self.class_weight = dim, dropout, class_weight
        self.random_state, self.settings = random_state, settings

    def fit(
        self, X: Texts, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> "SentimentClassifier":
        """Learn from texts, as a list, an array, a column or a DataFrame.

        A row with no label is skipped and named, as in a table. Only the ratios of weights count.
        """
        settings: dict[str, Any] = dict(self.settings or {})
        self.text_column_ = ""
        if sheets.is_frame(X):
            table = frame_table(X, settings.get("text_column", ""))
            self.text_column_ = table.header[table.text_columns[0]]
        texts, labels = self._texts(X), column_or_1d(y).tolist()
        weights = self._weights(labels, sample_weight)
        check_consistent_length(texts, labels)
        seed = self.random_state
        if isinstance(seed, np.random.RandomState):
            seed = int(seed.randint(2**31 - 1))
        given = {
            "model": self.model,
            "labels": (sheets.categories_of(y) or None) if self.labels is None else self.labels,
            "epochs": self.epochs,
            "learning_rate": self.learning_rate,
            "dim": self.dim,
            "dropout": self.dropout,
            "seed": seed,
            "balance": self.class_weight == "balanced",
        }
        settings = {name: value for name, value in given.items() if value is not None} | settings
        self.model_ = as_model(
            train(data=list(zip(texts, labels, weights, strict=True)), **settings)
        )
        scale = list(map(scales.key, self.model_.labels))
        is_unordered = not self.model_.architecture.ordered
        has_label = [is_label(x, is_unordered) or scales.key(x) in scale for x in labels]
        self.classes_, classes = np.unique(column_or_1d(y)[has_label], return_inverse=True)
        counts = np.bincount(classes, weights[has_label])
        self.class_prior_ = counts / counts.sum()
        keys = [scales.key(scales.as_label(x)) for x in self.classes_.tolist()]
        self._is_level = np.array([[level == key for key in keys] for level in scale])
        return self

    def predict_proba(self, X: Texts) -> Float[np.ndarray, "texts classes"]:
        """Return the probability of each of `classes_`. An unscored row gets `class_prior_`."""
        check_is_fitted(self)
        predictions = self.model_.predict(self._texts(X), phrases=False)
        rows = [
            self.class_prior_ if p.probabilities is None else p.probabilities @ self._is_level
            for p in predictions
        ]
        probabilities = np.reshape(rows, (-1, len(self.classes_))) + np.finfo(float).tiny
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, X: Texts) -> np.ndarray:
        """Return the likeliest of `classes_`. Under an ordered logit, `model_` gives the median."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _weights(
        self, labels: Sequence[Label], sample_weight: ArrayLike | None
    ) -> Float[np.ndarray, " rows"]:
        """Return each row's weight. Their mean is 1, which the learning rates are chosen for."""
        weights = np.ones(len(labels)) if sample_weight is None else np.array(sample_weight, float)
        check_consistent_length(labels, weights)
        if isinstance(self.class_weight, Mapping):
            known = {*labels, *(() if self.labels is None else self.labels)}
            if unknown := [key for key in self.class_weight if key not in known]:
                raise JaxsentError(f"class_weight has the key {unknown[0]!r}, which is no label")
            weights *= [self.class_weight.get(label, 1) for label in labels]
        elif self.class_weight not in (None, "balanced"):
            raise JaxsentError('class_weight must be "balanced" or a weight for each label')
        usable = weights[np.isfinite(weights) & (weights > 0)]
        return weights / usable.mean() if len(usable) else weights

    def _texts(self, X: Texts) -> list[str]:
        is_column = not sheets.is_frame(X) and len(getattr(X, "shape", ())) == 2
        return list(as_texts(column_or_1d(X) if is_column else X, self.text_column_))
