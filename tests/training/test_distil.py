import sys

import numpy as np
import pytest

import jaxsent
from jaxsent import JaxsentError, files
from jaxsent.papers.bundle import fine_tuning
from jaxsent.training.teacher import Teacher

WORDS = ["the", "tea", "soup", "was", "hot", "cold"]
TEXTS = [f"the {thing} was {state}" for thing in WORDS[1:3] for state in WORDS[4:]]


@pytest.fixture
def base(tmp_path, monkeypatch):
    """A tiny BERT with random weights, in a folder."""
    transformers = pytest.importorskip("transformers", reason="needs the encoders extra")
    monkeypatch.setattr(files, "cache_folder", lambda: tmp_path / "cache")
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    tokenizer = transformers.BertTokenizer(vocab={token: i for i, token in enumerate(tokens)})
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1}
    sizes["initializer_range"] = 0.3  # With less, attention starts too flat to tell words apart.
    transformers.set_seed(0)
    config = transformers.BertConfig(vocab_size=len(tokens), num_hidden_layers=2, **sizes)
    for part in tokenizer, transformers.BertModel(config):
        part.save_pretrained(tmp_path / "base")
    return str(tmp_path / "base")


def test_a_student_learns_what_its_teacher_was_taught(base, tmp_path, monkeypatch):
    """The teacher learns to like cold things, which the bundled model does not."""
    for name, value in {"_STEP_SIZE": 5e-3, "_FROZEN_LAYERS": 0}.items():
        monkeypatch.setattr(fine_tuning, name, value)
    lessons = [fine_tuning.Lesson(t, (4,) if "cold" in t else (0,), ((4, 7, 1),)) for t in TEXTS]
    fine_tuning.fine_tune(lessons * 500, folder := tmp_path / "teacher", base)
    opinions = Teacher(str(folder)).opinions(TEXTS)
    assert [int(np.argmax(opinions[text].logits)) for text in TEXTS] == [0, 4, 0, 4]

    jaxsent.distil(folder, TEXTS * 20, workdir=tmp_path / "student", epochs=6)
    monkeypatch.setattr(Teacher, "_label", None)  # Its labels were kept.
    assert Teacher(str(folder)).opinions(TEXTS).keys() == opinions.keys()
    monkeypatch.setitem(sys.modules, "torch", None)
    found = jaxsent.load(tmp_path / "student").predict(TEXTS)
    assert [p.label for p in found] == ["very negative", "very positive"] * 2


def test_an_encoder_that_classifies_nothing(base):
    with pytest.raises(JaxsentError, match="not been trained to classify"):
        jaxsent.distil(base, TEXTS)
