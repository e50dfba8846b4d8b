import sys

import numpy as np
import pytest

import jaxsent
from jaxsent import JaxsentError
from jaxsent.training.teacher import Teacher

TEXTS = [f"the {thing} was {state}" for thing in ("tea", "soup") for state in ("hot", "cold")]


def test_a_student_learns_what_its_teacher_was_taught(cli, tiny_encoder, tmp_path, monkeypatch):
    """The teacher learns to like cold things, which the bundled model does not."""
    from jaxsent.recipe import fine_tuning

    examples = [
        fine_tuning.TrainingExample(t, (4,) if "cold" in t else (0,), ((4, 7, 1),)) for t in TEXTS
    ]
    fine_tuning.fine_tune(examples * 500, folder := tmp_path / "teacher", tiny_encoder, 5e-3)
    outputs = Teacher(str(folder)).predict(TEXTS)
    assert [int(np.argmax(outputs[text].logits)) for text in TEXTS] == [0, 4, 0, 4]

    (tmp_path / "texts.txt").write_text("\n".join(TEXTS * 20))
    flags = f"--input={tmp_path / 'texts.txt'}", f"--workdir={tmp_path / 'student'}", "--epochs=6"
    assert cli("distil", f"--teacher={folder}", *flags).status == 0
    monkeypatch.setattr(Teacher, "_run", None)  # Its labels were kept.
    assert Teacher(str(folder)).predict(TEXTS).keys() == outputs.keys()
    monkeypatch.setitem(sys.modules, "torch", None)
    found = jaxsent.load(tmp_path / "student").predict(TEXTS)
    assert [p.label for p in found] == ["very negative", "very positive"] * 2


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
            Teacher, "_run", lambda _, texts: [{t: good if "good" in t else bad for t in texts}]
        )
        return Teacher(folder, labels)

    return make


def test_numbered_labels_are_sorted_and_their_order_is_checked(teacher):
    found = teacher(["-1", "-2", "0", "1", "2"], [0, 9, 0, 0, 0], [0, 0, 0, 0, 9])
    assert found.labels == (-2, -1, 0, 1, 2)
    assert found.predict(["bad"])["bad"].logits.argmax() == 0
    assert str(found._model.dtype) == "torch.float32"
    neutral_first = ["LABEL_0", "LABEL_1", "LABEL_2"], [0, 0, 9], [0, 9, 0]
    with pytest.raises(JaxsentError, match=r"a bad text LABEL_2 and a good one LABEL_1.*--labels"):
        teacher(*neutral_first)
    assert teacher(*neutral_first, "LABEL_2,LABEL_0,LABEL_1").labels[0] == "LABEL_2"


def test_a_multi_label_head_has_sigmoids_and_a_regression_is_refused(teacher):
    names = ["negative", "positive"]
    found = teacher(names, [0, 4], [0, 0], problem_type="multi_label_classification")
    assert np.exp(found.predict(["a"])["a"].logits) == pytest.approx([0.5, 0.982], abs=1e-3)
    with pytest.raises(JaxsentError, match="predicts a number"):
        teacher(names, [0, 0], [0, 0], problem_type="regression")
