import sys

import numpy as np
import pytest

import jaxsent
from jaxsent import JaxsentError
from jaxsent.training.teacher import Teacher

TEXTS = [f"the {thing} was {state}" for thing in ("tea", "soup") for state in ("hot", "cold")]


def test_a_student_learns_what_its_teacher_was_taught(cli, tiny_encoder, tmp_path, monkeypatch):
    """The teacher learns to like cold things, which the bundled model does not."""
    from jaxsent.papers.bundle import fine_tuning

    lessons = [fine_tuning.Lesson(t, (4,) if "cold" in t else (0,), ((4, 7, 1),)) for t in TEXTS]
    fine_tuning.fine_tune(lessons * 500, folder := tmp_path / "teacher", tiny_encoder, 5e-3)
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
