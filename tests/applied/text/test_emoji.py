import json
import unicodedata

import pytest

import jaxsent
from jaxsent.applied.text import emoji
from jaxsent.applied.text.tokens import tokenise
from jaxsent.applied.text.vocabulary import Vocabulary
from tests.samples import SAVED


@pytest.mark.parametrize(
    ("typed", "short_name", "old_name"),
    [
        ("😤", "face with steam from nose", "face with look of triumph"),
        ("❤️", "red heart", "heavy black heart"),
        ("👎🏽", "thumbs down", "thumbs down sign"),
        ("🤦🏻‍♀️", "woman facepalming", "face palm"),
        ("😮‍💨", "face exhaling", "face with open mouth"),
        ("🇫🇷", "france", "regional indicator symbol letter f"),
        ("🩷", "pink heart", ""),
    ],
)
def test_an_emoji_is_one_token_with_the_name_that_its_model_learned(typed, short_name, old_name):
    assert tokenise(f"so{typed}{typed}!", True) == ("so", typed, typed, "!")
    for names, wanted in (emoji.CLDR, short_name), (emoji.UNICODE, old_name):
        form = Vocabulary(respell=True, emoji_names=names).form(typed)
        assert " ".join(emoji.name_of(form, names)) == wanted


def test_a_newer_python_changes_no_name(monkeypatch):
    monkeypatch.setattr(unicodedata, "name", lambda *_: "NEW")
    assert emoji.name_of("🩷", emoji.UNICODE) == []
    assert emoji.name_of("😤", emoji.CLDR)[-1] == "nose"
    assert not any(map(emoji.is_emoji, "★☆"))


def test_less_than_three_of_a_unit_is_no_heart():
    assert tokenise("in <3 hours, I <3 it", True) == ("in", "<", "3", "hours", ",", "I", "<3", "it")


def test_a_new_model_reads_short_names_and_its_checkpoint_says_so(tmp_path):
    rows = [("good", 1), ("bad", 0)]
    model = jaxsent.train(data=rows, model="rnn", vectors="bundled", dim=4, epochs=1)
    model.save(tmp_path)
    saved = json.loads((tmp_path / "checkpoint.json").read_text())
    assert saved["vocabulary"]["emoji_names"] == "cldr"
    found = model.vectors.lookup(["😮‍💨", "face-exhaling"], jaxsent.load(tmp_path).vocabulary)
    assert found[0] == pytest.approx(found[1])
    saved = SAVED / "format-2/tuned_bundle"
    assert jaxsent.load(saved).vocabulary.emoji_names == "unicode"
