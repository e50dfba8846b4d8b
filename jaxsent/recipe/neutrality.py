"""Chooses how likely neutral must be for the fast model to call a phrase so."""

import numpy as np

from jaxsent import scales
from jaxsent.applied.inference.model import Model, pipeline_of
from jaxsent.errors import log
from jaxsent.files import PathLike
from jaxsent.recipe import everyday, texts

_ODDS = (None, 1.0, 1.2, 1.4, 1.7, 2.0)
_MOST_ROWS = 1500


def with_fitted_odds(model: Model, data_dir: PathLike | None) -> Model:
    """Return the model with the `neutral_odds` that does best on the domains' dev rows.

    That is by balanced accuracy: the mean recall of each polarity of each domain.
    """
    candidates, recalls = [model.replace(neutral_odds=odds) for odds in _ODDS], []
    for name in everyday.TEN + everyday.MORE:
        scale = everyday.scale_of(name)
        rows = [row for row in everyday.rows(data_dir, name, "dev")[:_MOST_ROWS] if row[0].strip()]
        gold = scales.signs(len(scale))[[scale.index(label) for _, label in rows]] + 1
        examples = [given.example for given in texts.inputs(text for text, _ in rows)]
        scores = pipeline_of(model).scores(examples)
        found = np.array(
            [pipeline_of(own).polarities(scores.levels, scores.probabilities) for own in candidates]
        )
        recalls += [np.mean(found[:, gold == own] == own, axis=1) for own in np.unique(gold)]
    means = np.mean(recalls, axis=0)
    log.info("The neutral_odds %s have a balanced accuracy of %s", _ODDS, means.round(4))
    return candidates[int(means.argmax())]
