import gzip
import sys
import zipfile

import numpy as np
import pytest

import jaxsent
from jaxsent import JaxsentError
from jaxsent.applied.text import huggingface, vector_files
from jaxsent.applied.text.subwords import SubwordIndex
from jaxsent.applied.text.vectors import Vectors
from jaxsent.experiments.word_vectors import encoder_vectors, load_vectors
from tests.samples import ENCODER_WORDS

GLOVE = "good 1 2\nbad -1 0.5\nthe 0 1e-2\n"


def read(tmp_path, content, words=("good",)):
    path = tmp_path / "vectors.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    found, matrix = vector_files.read_vectors(path, words)
    return dict(zip(found, matrix.tolist(), strict=True))


@pytest.mark.parametrize(
    "content",
    [
        "3 2\n" + GLOVE,
        "3 2\n" + GLOVE.replace("\n", " \n"),
        "\ufeff" + GLOVE.replace("\n", "\r\n\r\n"),
        GLOVE.replace(" ", "\t"),
        GLOVE.replace("good", "Good") + "good 9 9\n",
    ],
    ids=["word2vec", "fasttext", "windows", "tabs", "cased"],
)
def test_other_spellings_of_one_file(tmp_path, content):
    assert read(tmp_path, content) == read(tmp_path, GLOVE)
    assert read(tmp_path, content)["bad"] == [-1, 0.5]


def test_a_word_that_was_cut_inside_a_character(tmp_path):
    assert read(tmp_path, GLOVE.encode() + "café".encode()[:-1] + b" 3 4\n")["caf"] == [3, 4]


def test_files_as_they_are_published(tmp_path):
    expected = read(tmp_path, GLOVE)
    floats = b"".join(
        w.encode() + b" " + np.float32(v).tobytes() + b"\n" for w, v in expected.items()
    )
    (tmp_path / "a.vec.gz").write_bytes(gzip.compress(GLOVE.encode()))
    (tmp_path / "a.bin.gz").write_bytes(gzip.compress(b"3 2\n" + floats))
    for name, members in {"one.zip": ["a.txt"], "two.zip": ["a.txt", "b.txt"]}.items():
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for member in members:
                archive.writestr(member, GLOVE)
    for name in "a.vec.gz", "a.bin.gz", "one.zip", "two.zip/b.txt":
        words, matrix = vector_files.read_vectors(tmp_path / name, ["good"])
        assert dict(zip(words, matrix.tolist(), strict=True)) == expected
    with pytest.raises(JaxsentError, match=r"two\.zip/a\.txt"):
        load_vectors(str(tmp_path / "two.zip"), ["good"])


def test_a_word_may_hold_spaces(tmp_path):
    assert read(tmp_path, GLOVE + ". . . 3 4\n")[". . ."] == [3, 4]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GLOVE + "odd 1\n", "line 4: found 1 numbers, expected 2"),
        (GLOVE + "odd 1 2 3\n", "line 4: found 3 numbers, expected 2"),
        (GLOVE + "odd 1 nan\n", "line 4: found 'nan', expected a finite number"),
        ("good 0,5 1,5\n", "line 1: found '0,5'"),
        ("good,1,2\n", "line 1: expected a word and its numbers"),
        ("My word vectors\n" + GLOVE, "line 1: found 'word'"),
        ("9 2\n" + GLOVE, "with 3 vectors; its header has 9"),
        (b"1 1\n\xff\xfe 1\n", "line 2: not UTF-8"),
        ("", "none of the training words"),
        ("bon 1 2\n", "none of the training words"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(JaxsentError, match=message):
        read(tmp_path, content)


def test_rare_words_are_kept_only_for_training(tmp_path, monkeypatch):
    monkeypatch.setattr(vector_files, "COMMON_WORDS", 1)
    assert list(read(tmp_path, GLOVE, words=["the"])) == ["good", "the"]


def test_statistics_come_from_the_training_words(tmp_path):
    (tmp_path / "vectors.txt").write_text(GLOVE + "outlier 100 100\n")
    table = load_vectors(str(tmp_path / "vectors.txt"), ["good", "bad"]).lookup(["good", "bad"])
    np.testing.assert_allclose(table.mean(axis=0), 0, atol=1e-3)
    assert table.std() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("unseen", "nearest"),
    [
        ("terible", "terrible"),
        ("wonderfully", "wonderful"),
        ("tables", "table"),
        ("so-terrible", "terrible"),
    ],
)
def test_an_unseen_word_borrows_from_its_spelling(unseen, nearest):
    words = ("terrible", "wonderful", "table", "territory", "careful")
    [vector] = Vectors(words, np.eye(5, dtype=np.float16)).lookup([unseen])
    assert words[vector.argmax()] == nearest
    assert vector.max() > 0.3


def test_a_word_like_no_other_is_the_centre():
    assert not Vectors(("good",), np.ones((1, 3), np.float16)).lookup(["zxqv", "🙂", ""]).any()


def test_a_missing_file_is_not_taken_for_an_encoder():
    with pytest.raises(JaxsentError, match="no such file"):
        load_vectors("glove.6B.50d.txt", ["good"])


def test_an_encoder_of_another_family_needs_pytorch(tiny_encoder, tmp_path, monkeypatch):
    import transformers

    sizes = {"dim": 8, "hidden_dim": 8, "n_heads": 1, "n_layers": 1, "vocab_size": 20}
    transformers.DistilBertModel(transformers.DistilBertConfig(**sizes)).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(tiny_encoder).save_pretrained(tmp_path)
    assert load_vectors(str(tmp_path), ["good", "bad"]).matrix.shape == (len(ENCODER_WORDS), 8)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(JaxsentError, match=r"\[encoders\]"):
        load_vectors(str(tmp_path), ["goodly"])


def test_an_encoder_s_vectors_are_made_once(tiny_encoder, tmp_path, monkeypatch):
    folder = tiny_encoder
    tokenizer, model = huggingface.load(folder, "vectors")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "torch", None)
        words, matrix = encoder_vectors(folder, ["badly", "good"])
    assert words == [*ENCODER_WORDS, "badly"]
    expected = model(**tokenizer("badly", return_tensors="pt")).last_hidden_state[0].mean(0)
    np.testing.assert_allclose(matrix[-1], expected.detach().numpy(), atol=2e-3)
    jaxsent.train(model="vector_average", vectors=folder, epochs=1, workdir=tmp_path / "run")

    monkeypatch.setattr("jaxsent.experiments.word_vectors.text_encoder", None)
    again = encoder_vectors(folder, ["badly"])
    assert again[0] == words  # Words cached for other data do not leak into this model.
    np.testing.assert_array_equal(again[1], matrix)
    assert jaxsent.load(tmp_path / "run").predict("goodish")


def test_an_unreachable_hub_says_what_to_do(tiny_encoder):
    with pytest.raises(JaxsentError, match="elsewhere and give their folder"):
        load_vectors("absent/encoder", ["good"])


def test_words_guessed_together_get_the_regression_of_each_alone():
    known = [
        a + b + c
        for a in ("un", "re", "")
        for b in ("help", "hope", "car", "load")
        for c in ("", "ful", "less", "ing")
    ]
    asked = ["helpfull", "zzz", "reloaded", "carless", "x"]

    def grams(word):
        return {f"<{word}>"[i : i + n] for n in (3, 4, 5) for i in range(len(word) + 3 - n)}

    columns = sorted(set().union(*map(grams, known + asked)))
    has = np.array([[gram in grams(word) for gram in columns] for word in known + asked])
    weighted = has * np.log1p(len(known) / np.maximum(has[: len(known)].sum(axis=0), 1))
    unit = weighted / np.linalg.norm(weighted, axis=1, keepdims=True)
    for rows, weights, word in zip(
        *SubwordIndex(known).explain(asked), unit[len(known) :], strict=True
    ):
        near, cosines = unit[rows[weights != 0]], unit[: len(known)] @ word
        assert near @ word == pytest.approx(np.sort(cosines[cosines > 0])[::-1][:24])
        expected = np.linalg.solve(near @ near.T + 0.3 * np.eye(len(near)), near @ word)
        assert weights[weights != 0] == pytest.approx(expected)
