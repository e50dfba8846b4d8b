import sys

import numpy as np
import pytest

import jaxsent
from jaxsent import JaxsentError
from jaxsent.experiments.distil import Classifier

TEXTS = [f"the {thing} was {state}" for thing in ("tea", "soup") for state in ("hot", "cold")]


def test_a_student_learns_from_one_of_our_models(cli, tiny_encoder, tmp_path, monkeypatch):
    """The teacher learns to like cold things, which the bundled model does not."""
    monkeypatch.setitem(sys.modules, "torch", None)
    rows = [(text, "positive" if "cold" in text else "negative") for text in TEXTS] * 16
    jaxsent.train(data=rows, encoder=tiny_encoder, dim=8, epochs=12, workdir=tmp_path / "teacher")
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS * 20))
    flags = f"--teacher={tmp_path / 'teacher'}", f"--input={tmp_path / 'texts.txt'}", "--epochs=6"
    assert cli("distil", *flags, f"--workdir={tmp_path / 'student'}").status == 0
    student = jaxsent.load(tmp_path / "student")
    assert student.encoder is None
    assert [p.label for p in student.predict(TEXTS)] == ["negative", "positive"] * 2

    monkeypatch.setattr("jaxsent.experiments.distil.buckets", None)  # Its labels were kept.
    assert cli("distil", *flags, f"--workdir={tmp_path / 'again'}").status == 0


def test_a_student_learns_from_a_hugging_face_classifier(tiny_encoder, tmp_path):
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_encoder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        tiny_encoder, id2label={0: "negative", 1: "positive"}
    )
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(100):
        optimizer.zero_grad()
        model(
            **tokenizer(TEXTS, return_tensors="pt"), labels=torch.tensor([0, 1] * 2)
        ).loss.backward()
        optimizer.step()
    for part in tokenizer, model:
        part.save_pretrained(tmp_path)
    student = jaxsent.distil(tmp_path, TEXTS * 20, epochs=6)
    assert [p.label for p in student.predict(TEXTS)] == ["negative", "positive"] * 2


def test_an_encoder_that_classifies_nothing(tiny_encoder):
    with pytest.raises(JaxsentError, match="not been trained to classify"):
        jaxsent.distil(tiny_encoder, TEXTS)


@pytest.fixture
def teacher(tiny_encoder, tmp_path, monkeypatch):
    """Makes a classifier that has these labels, and gives a bad and a good text these logits."""
    import transformers

    def make(names, bad, good, labels="", **settings):
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            tiny_encoder, id2label=dict(enumerate(names)), **settings
        )
        model.half().save_pretrained(folder := tmp_path / "".join(names))
        transformers.AutoTokenizer.from_pretrained(tiny_encoder).save_pretrained(folder)
        monkeypatch.setattr(
            Classifier, "_run", lambda _, texts: [{t: good if "good" in t else bad for t in texts}]
        )
        return Classifier(folder, labels)

    return make


def test_numbered_labels_are_sorted_and_their_order_is_checked(teacher):
    found = teacher(["-1", "-2", "0", "1", "2"], [0, 9, 0, 0, 0], [0, 0, 0, 0, 9])
    assert found.labels == (-2, -1, 0, 1, 2)
    assert found.predict(["bad"])["bad"].argmax() == 0
    assert str(found._model.dtype) == "torch.float32"
    neutral_first = ["LABEL_0", "LABEL_1", "LABEL_2"], [0, 0, 9], [0, 9, 0]
    with pytest.raises(JaxsentError, match=r"a bad text LABEL_2 and a good one LABEL_1.*--labels"):
        teacher(*neutral_first)
    assert teacher(*neutral_first, "LABEL_2,LABEL_0,LABEL_1").labels[0] == "LABEL_2"


def test_a_multi_label_head_has_sigmoids_and_a_regression_is_refused(teacher):
    names = ["negative", "positive"]
    found = teacher(names, [0, 4], [0, 0], problem_type="multi_label_classification")
    assert np.exp(found.predict(["a"])["a"]) == pytest.approx([0.5, 0.982], abs=1e-3)
    with pytest.raises(JaxsentError, match="predicts a number"):
        teacher(names, [0, 0], [0, 0], problem_type="regression")
