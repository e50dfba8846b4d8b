import collections
import hashlib
import http.server
import io
import shutil
import tarfile
import threading
import zipfile

import pytest

import jaxsent
from jaxsent import JaxsentError, configure, files
from jaxsent.applied.text.examples import all_labels
from jaxsent.corpora import corpus, demo, loading, mpqa, treebank
from jaxsent.experiments.plan import make_plan
from tests import samples

CONTENTS = {name: f"(3 (2 {name}) (3 good))\n".encode() for name in treebank.SUMS}


def archive(contents):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zipped:
        for name, content in contents.items():
            zipped.writestr(f"trees/{name}", content)
    return buffer.getvalue()


@pytest.fixture
def server(monkeypatch, tmp_path):
    """A local stand-in for the treebank's host, and an empty cache."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests += 1
            self.send_response(200)
            self.end_headers()
            self.wfile.write(self.server.body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.body, httpd.requests = archive(CONTENTS), 0
        threading.Thread(target=httpd.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("JAXSENT_SST_URL", f"http://127.0.0.1:{httpd.server_port}/trees.zip")
        monkeypatch.setattr(files, "cache_folder", lambda: tmp_path / "cache")
        sums = {name: hashlib.sha256(content).hexdigest() for name, content in CONTENTS.items()}
        monkeypatch.setattr(treebank, "SUMS", sums)
        yield httpd
        httpd.shutdown()


def test_the_treebank_is_downloaded_once(server, tmp_path):
    for _ in range(2):
        splits = loading.load("sst", configure(), corpus.SPLITS, None).splits
        assert splits["dev"][0].words == ("dev.txt", "good")
    assert server.requests == 1
    assert (tmp_path / "cache/sst/test.txt").read_bytes() == CONTENTS["test.txt"]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (archive(CONTENTS | {"test.txt": b"(0 altered)"}), "SHA-256"),
        (archive({"train.txt": b""}), "no item named"),
        (b"<html>Sign in</html>", "not a zip file"),
    ],
    ids=["altered", "incomplete", "portal"],
)
def test_a_bad_download_leaves_nothing(server, tmp_path, body, reason):
    server.body = body
    with pytest.raises(JaxsentError, match=reason):
        treebank.locate(None)
    assert not (tmp_path / "cache").exists()


def test_offline_the_message_says_where_the_files_go(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "cache_folder", lambda: tmp_path / "cache")
    with pytest.raises(JaxsentError) as error:
        treebank.locate(tmp_path)
    assert treebank.URL in str(error.value)
    assert str(tmp_path / "sst") in str(error.value)


def test_an_altered_treebank_warns_and_has_another_checksum(server, caplog):
    before = loading.load_training(configure(data="sst"), None).checksum
    assert "differs" not in caplog.text
    (treebank.locate(None) / "train.txt").write_text("(3 (2 other) (3 good))\n")
    assert loading.load_training(configure(data="sst"), None).checksum != before
    assert "train.txt differs from the 2013 release" in caplog.text


def test_the_real_treebank(sst_dir, caplog):
    splits = loading.load("sst", configure(), corpus.SPLITS, sst_dir).splits
    sizes = [(len(trees), len(all_labels(trees))) for trees in splits.values()]
    assert sizes == [(8544, 318582), (1101, 41447), (2210, 82600)]
    assert not caplog.records


@pytest.mark.parametrize(
    ("neutral", "counts"),
    [(True, [2652, 3262, 3493, 1663, 429]), (False, [2657, 3271, 0, 1665, 429])],
)
def test_the_real_mpqa(mpqa_dir, neutral, counts):
    phrases = mpqa.read_phrases(mpqa.locate(mpqa_dir), neutral=neutral)
    found = collections.Counter(phrase.example.labels[0] for phrase in phrases)
    assert [found[label] for label in range(5)] == counts


def test_which_annotations_count(tmp_path):
    expressive, direct = "GATE_expressive-subjectivity", "GATE_direct-subjective"
    annotations = [
        f'1\t3,6\tstring\t{expressive}\tpolarity="neutral" intensity="high"',
        f'2\t3,6\tstring\t{expressive}\tpolarity="negative" intensity="extreme"',
        f'3\t7,13\tstring\t{direct}\tpolarity="positive" intensity="high" '
        'expression-intensity="medium"',
        f'4\t14,18\tstring\t{expressive}\tpolarity="positive" intensity="low"',
        f'5\t14,18\tstring\t{expressive}\tpolarity="uncertain-positive" intensity="high"',
    ]
    samples.write_document(
        tmp_path, "day/1", "é war hailed fine".encode(), "\r\n".join(annotations)
    )
    for neutral, label in (True, 2), (False, 0):
        found = [
            (p.example.words, *p.example.labels)
            for p in mpqa.read_phrases(tmp_path, neutral=neutral)
        ]
        assert found == [(("war",), label), (("hailed",), 3)]


def test_the_archive_and_the_folder_agree(mpqa_sample, tmp_path):
    with tarfile.open(tmp_path / "database.mpqa.1.2.tar.gz", "w:gz") as tar:
        tar.add(mpqa_sample, mpqa_sample.name)
    packed, unpacked = (
        loading.load("mpqa", configure(), corpus.SPLITS, d) for d in (tmp_path, mpqa_sample.parent)
    )
    assert packed == unpacked
    path = mpqa.locate(tmp_path)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(JaxsentError, match=r"cannot read .* as MPQA"):
        mpqa.read_phrases(path, neutral=True)


@pytest.mark.parametrize("by", ["phrase", "document"])
def test_each_phrase_is_tested_once_and_never_trained_on_then(mpqa_sample, by):
    phrases = mpqa.read_phrases(mpqa_sample, neutral=True)
    document = {phrase.example: phrase.document for phrase in phrases}
    folds = [mpqa.split_folds(phrases, fold, by) for fold in range(10)]
    assert collections.Counter(e for f in folds for e in f["test"]) == dict.fromkeys(document, 1)
    for fold, following in zip(folds, folds[1:] + folds[:1], strict=True):
        assert fold["dev"] == following["test"]
        assert set(fold["train"]) == set(document) - {*fold["dev"], *fold["test"]}
        shared = {document[e] for e in fold["train"]} & {document[e] for e in fold["test"]}
        assert bool(shared) == (by == "phrase")


def test_a_missing_mpqa_says_where_to_get_it(tmp_path):
    with pytest.raises(JaxsentError, match=r"mpqa\.cs\.pitt\.edu"):
        jaxsent.train("mpqa_matrix_space", data_dir=tmp_path)


def test_the_shown_phrases_are_held_out():
    texts = {name: {" ".join(e.words) for e in part} for name, part in demo.splits().items()}
    assert set(demo.SHOWN) <= texts["test"]
    assert not texts["test"] & (texts["train"] | texts["dev"])


def test_a_lone_file_gives_up_a_tenth_unless_there_is_dev_data(trees_dir):
    def sizes(**settings):
        plan = make_plan(None, {"data": trees_dir / "train.txt", **settings}, None)
        return [len(split) for split in plan.corpus.splits.values()]

    assert sizes() == [289, 31]  # One of the 32 is the first with its label.
    assert sizes(dev_data=str(trees_dir / "dev.txt")) == [320, 40]


def test_files_saved_on_windows(trees_dir, tmp_path):
    shutil.copy(trees_dir / "dev.txt", tmp_path / "Dev.TXT")
    (tmp_path / "Train.txt").write_text(
        (trees_dir / "train.txt").read_text(), "utf-8-sig", newline="\r\n"
    )
    ours, theirs = (
        loading.load_training(configure(data=str(d)), None) for d in (trees_dir, tmp_path)
    )
    assert ours.splits == theirs.splits


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no trees"),
        (b"(_ (_ a) (_ b))", "holds no labels"),
        (b"(2 (2 a) (2 b))", "needs two different labels"),
        ("(2 a)".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_file_with_nothing_to_learn(tmp_path, content, message):
    (tmp_path / "trees.txt").write_bytes(content)
    with pytest.raises(JaxsentError, match=message):
        jaxsent.train(model="rnn", data=tmp_path / "trees.txt")


def test_a_corpus_s_words_can_be_changed_and_its_examples_left_out(trees_dir):
    corpus = jaxsent.read_corpus([("not so good", 0), ("very good", 1), ("bad", 0)])
    changed = corpus.map(lambda words: words[1:])
    found = [(example.words, example.label) for example in changed.splits["train"]]
    assert found == [(("so", "good"), 0), (("good",), 1)]
    assert changed.checksum != corpus.checksum
    with pytest.raises(JaxsentError, match="must keep its number of words"):
        jaxsent.read_corpus(trees_dir).map(lambda words: words * 2)
