"""The large model that ships, and a saved model over an encoder."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import jaxsent
from jaxsent import JaxsentError
from jaxsent.applied.inference.locations import LARGE_FOLDER
from tests.samples import SAVED


def test_it_opens_whole_without_its_encoder(tmp_path):
    model = jaxsent.load(shutil.copytree(LARGE_FOLDER, tmp_path / "copy"))  # So it is verified.
    assert model.digest == jaxsent.load("large").digest
    assert (model.labels, model.encoder.name) == ((0, 1, 2, 3, 4), "intfloat/e5-base-v2")
    assert model.params.terms is not None


def test_it_reads_a_polite_complaint_and_its_aspects():
    hub = Path(os.environ.get("HF_HOME", "~/.cache/huggingface")).expanduser() / "hub"
    if not (found := sorted(hub.glob("models--intfloat--e5-base-v2/*/*/model.safetensors"))):
        pytest.skip("needs the encoder, which jaxsent predict --checkpoint=large downloads")
    model = jaxsent.load("large", encoder=found[0].parent)
    texts = ["Hello! The lift has been out for a week. Many thanks.", "Great screen, awful battery"]
    assert model.predict(texts[0])[0].polarity == "negative"
    [terms] = model.aspects(texts[1], [[(6, 12), (20, 27)]])
    assert [term.polarity for term in terms] == ["positive", "negative"]


def test_another_encoder_is_refused():
    with pytest.raises(JaxsentError, match="not the one that this model was trained with"):
        jaxsent.load("large", encoder=SAVED / "encoder-4/encoder").predict("good")


def test_a_saved_model_over_an_encoder_still_answers_the_same():
    """Never regenerate it: it stands for those that users have saved. Its encoder is random."""
    expected = json.loads((SAVED / "encoder-4/expected.json").read_text())
    [found] = jaxsent.load(SAVED / "encoder-4/model", encoder=SAVED / "encoder-4/encoder").predict(
        expected["text"]
    )
    np.testing.assert_allclose([p.score for p in found.phrases], expected["scores"], atol=1e-4)
