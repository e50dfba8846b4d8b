"""The encoder against transformers, on tiny models with random weights."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxsent import JaxsentError
from jaxsent.applied.inference.states import StateReader
from jaxsent.applied.text.encoders import LENGTH, open_encoder
from jaxsent.applied.text.tokens import split_text
from jaxsent.applied.text.vocabulary import RESPELT

TEXTS = ["the tea was not badly hot", "good", "the soup was cold, the tea was hot."]


def windows_of(loaded, text):
    return loaded.tokeniser.windows(RESPELT, split_text(text, "a text", True)[1])


@pytest.fixture(scope="module")
def tiny_roberta(tmp_path_factory):
    """It has a head, so its weights' names have a prefix."""
    transformers = pytest.importorskip("transformers", reason="needs the encoders extra")
    tokenizer = transformers.RobertaTokenizer().train_new_from_iterator(TEXTS * 5, 275)
    sizes = {"hidden_size": 12, "intermediate_size": 20, "num_attention_heads": 3}
    transformers.set_seed(0)
    config = transformers.RobertaConfig(
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        num_hidden_layers=2,
        initializer_range=0.3,
        **sizes,
    )
    folder = tmp_path_factory.mktemp("roberta")
    for part in tokenizer, transformers.RobertaForMaskedLM(config):
        part.save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize("family", ["tiny_encoder", "tiny_roberta"])
def test_a_word_is_the_mean_of_its_subwords_states_in_transformers(family, request):
    folder = request.getfixturevalue(family)  # It skips the test if there is no transformers.
    import torch
    import transformers

    loaded = open_encoder(folder).load()
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModel.from_pretrained(folder)
    windows = [w for text in TEXTS for w in windows_of(loaded, text)]
    ends = np.cumsum([len(window.spans) for window in windows])
    found = np.split(np.asarray(StateReader(loaded, None).states(windows, ends[-1])), ends[:-1])
    for text, ours in zip(TEXTS, found, strict=True):
        inputs = tokenizer(" " + text, return_tensors="pt")
        with torch.inference_mode():
            states = model(**inputs).last_hidden_state[0].numpy()
        for (start, end), state in zip(split_text(text, "a text")[0], ours, strict=True):
            subwords = sorted({inputs.char_to_token(at + 1) for at in range(start, end)})
            np.testing.assert_allclose(state, states[subwords].mean(0), atol=2e-5)


@given(st.lists(st.text(max_size=30) | st.sampled_from(["good " * 70, "Bad. ", "😍" * 90])))
def test_windows_hold_every_word_once_and_fit(tiny_roberta, parts):
    text = "".join(parts)
    windows = windows_of(open_encoder(tiny_roberta).load(), text)
    words = split_text(text, "a text", True)[1].words
    assert sum(len(window.spans) for window in windows) == (len(words) or 1)
    for subwords, spans in windows:
        assert max(len(subwords), len(spans)) <= LENGTH
        assert 0 < spans.min() <= spans.max() < len(subwords)


def test_a_long_text_is_cut_between_sentences(tiny_encoder):
    windows = windows_of(open_encoder(tiny_encoder).load(), "The tea was good. " * 60)
    assert [len(window.spans) for window in windows] == [125, 125, 50]


def test_an_emoji_is_its_name_and_a_mark_is_text(tiny_encoder):
    loaded = open_encoder(tiny_encoder).load()
    [emoji], [name], [mark] = (windows_of(loaded, text) for text in ("🥵", "hot face", "a[SEP]"))
    assert emoji.subwords.tolist() == name.subwords.tolist()
    assert mark.subwords[-1] not in mark.subwords[:-1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "mpnet"}, "has the model type mpnet"),
        ({"hidden_act": "relu"}, "hidden_act=relu"),
        ({"num_hidden_layers": 3}, "damaged.*layer.2"),
        ("model.safetensors", "has no model.safetensors"),
    ],
)
def test_an_encoder_that_would_be_misread_is_refused(tiny_encoder, tmp_path, change, message):
    config = shutil.copytree(tiny_encoder, tmp_path / "copy") / "config.json"
    if isinstance(change, str):
        config.with_name(change).unlink()
    else:
        config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(JaxsentError, match=message):
        open_encoder(str(config.parent))
