import dataclasses
import json
import subprocess
import sys

import pytest

import jaxsent
from jaxsent.cli.main import COMMANDS, command_module, flags_of
from tests.samples import trees


def test_train_with_no_flags_shows_both_models(cli):
    result = cli("train")
    rows = {line.split("  ")[0]: line for line in result.out.splitlines()}
    assert result.status == 0
    ranked = "very bad", "bad", "not very bad", "not bad", "good", "very good"
    score = {
        phrase: float(line.split("(")[1].split(")")[0])
        for phrase, line in rows.items()
        if " (" in line and ":" not in line
    }
    assert sorted(ranked, key=score.get) == list(ranked)
    assert score["not good"] < score["not very good"] < score["good"]
    assert len((result.out + result.err).splitlines()) <= 11
    ours, theirs = map(float, result.out.split()[-2:])
    assert ours < theirs


@pytest.mark.parametrize("name", COMMANDS)
def test_help_lists_only_a_command_s_own_flags(cli, name):
    result = cli(name, "--help")
    assert (result.status, result.err) == (0, "")
    assert f"usage: jaxsent {name}" in result.out
    assert ("--learning_rate" in result.out) == (name in ("train", "distil"))
    assert name in cli("--help").out


def test_the_help_of_train_has_every_flag_once_and_research_first(cli):
    lines = cli("train", "--help").out.splitlines()
    listed = [line.split()[0].removeprefix("--") for line in lines if line.startswith("  --")]
    listed = [name.removeprefix("[no]") for name in listed]
    assert sorted(listed) == sorted(flags_of(command_module("train")))
    order = ["config", "workdir", "model", "data", "sweep", "l2", "sheet", "device", "output"]
    assert [name for name in listed if name in order] == order
    assert listed.index("text_column") > listed.index("shrink")


def test_flags_override_the_config_and_the_fold_is_remembered(cli, mpqa_sample, tmp_path):
    data_dir = f"--data_dir={mpqa_sample.parent}"
    flags = "--fold=3", "--l2_words=2", "--config=mpqa_bag_of_words", f"--workdir={tmp_path}"
    assert cli("train", *flags, data_dir).status == 0
    model = jaxsent.load(tmp_path)
    assert (model.config.l2_words, model.config.lemmatise) == (2, True)
    flags = f"--checkpoint={tmp_path}", "--data=mpqa", "--split=dev", "--format=json"
    figures = json.loads(cli("evaluate", *flags, data_dir).out)
    assert figures["log_loss"] == pytest.approx(model.metrics["dev_log_loss"])


def test_the_command_and_the_library_agree(cli, phrase_run):
    result = cli("predict", f"--checkpoint={phrase_run}", "--format=json", "Not bad.")
    [expected] = jaxsent.load(phrase_run).predict(["Not bad."])
    assert json.loads(result.out) == json.loads(json.dumps(dataclasses.asdict(expected)))


def test_predicted_trees_can_be_read_back(cli, tree_run, phrase_run):
    result = cli("predict", f"--checkpoint={tree_run}", "--format=trees", "(_ (not) (4 good))")
    assert result.out == "(1 (2 not) (3 good))\n"
    result = cli("predict", f"--checkpoint={phrase_run}", "--format=trees", "not (good)")
    assert trees(result.out)[0].words == ("not", "-LRB-", "good", "-RRB-")


def test_a_bad_line_does_not_stop_the_others(cli, phrase_run):
    stdin = b"\xef\xbb\xbfgood\r\n\r\n" + b"a " * 100_001 + b"\n" + b"a" * 2_500_000 + b"\nbad"
    result = cli("predict", f"--checkpoint={phrase_run}", "--format=json", "--input=-", stdin=stdin)
    answers = [json.loads(line) for line in result.out.splitlines()]
    assert result.status == 1
    assert [answer.get("text") for answer in answers] == ["good", "", None, None, "bad"]
    assert "line 3: an input may have at most 100,000 words" in result.err
    assert "line 4: an input may have at most 1,000,000 characters" in result.err


@pytest.mark.parametrize("format", ["text", "json", "trees", "csv", "html"])
def test_terminal_escapes_stay_text(cli, phrase_run, format):
    result = cli("predict", f"--checkpoint={phrase_run}", f"--format={format}", "good\x1b[2J\x9b")
    assert "good" in result.out
    assert not {"\x1b", "\x9b"} & set(result.out)


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ("learn", "no command 'learn'"),
        ("train --epoch=3", "Did you mean: epochs"),
        ("train --epochs=many", "--epochs"),
        ("train --fold=10", "--fold must be a whole number from 0 to 9"),
        ("train --learning_rate=nan", "--learning_rate must be"),
        ("train --model=cnn", "no model type 'cnn'"),
        ("train --config=absent", "neither a file nor one of"),
        ("train --model=parser", "learns from bracketed trees"),
        ("train --device=tpu", "no such device"),
        ("train --processes=2", "need --coordinator"),
        ("train --coordinator=nowhere", "HOST:PORT"),
        ("train --sweep=seed=1,2", "needs --workdir"),
        ("train --sweep=sead=1,2 --workdir=a", "must name a setting"),
        ("train --sweep=seed=x --workdir=a", "--sweep=seed"),
        ("train --init=bundled --dim=7", "has --dim="),
        ("train --init={trees} --workdir={trees} --overwrite", "must not be the folder"),
        ("train --vectors=a.txt", "no such file"),
        ("train --model=rntn --data={corpus} --dim=1000", "past the limit"),
        ("train --dim=2", "at least 3"),
        ("train --data=sst --data_dir=absent", "not a folder"),
        ("train --flagfile=absent", "flagfile"),
        ("train sst", "unexpected argument"),
        ("evaluate --data=demo --checkpoint=.", "not a checkpoint"),
        ("evaluate --checkpoint={trees}", "--data is required"),
        ("predict --input_format=trees good", "expected '(' to open a bracketed tree"),
        ("predict --parser={trees} good", "not a parser"),
        ("predict --checkpoint={trees} --input=absent", "No such file"),
        ("reproduce", "name a table"),
        ("reproduce table_9", "no table 'table_9'"),
        ("reproduce treebank --rows=cnn", "no row 'cnn'"),
        ("reproduce matrix_space --folds=11", "--folds must be"),
        ("reproduce matrix_space", "mpqa.cs.pitt.edu"),
    ],
)
def test_bad_input_gets_one_message(cli, tree_run, trees_dir, tmp_path, monkeypatch, argv, message):
    monkeypatch.chdir(tmp_path)
    result = cli(*(argument.format(trees=tree_run, corpus=trees_dir) for argument in argv.split()))
    errors = [line for line in result.err.splitlines() if line.startswith("error: ")]
    assert result.status != 0
    assert len(errors) == 1
    assert message in errors[0]


def test_a_closed_pipe_ends_quietly(phrase_run, tmp_path):
    (tmp_path / "lines").write_text("not very good\n" * 2000)
    flags = [f"--checkpoint={phrase_run}", f"--input={tmp_path / 'lines'}"]
    command = [sys.executable, "-m", "jaxsent", "predict", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"not very good" in process.stdout.readline()
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
    assert process.returncode == 0


def test_a_repeated_flag_says_which_value_won(cli, phrase_run):
    flags = f"--checkpoint={phrase_run}", "--format", "csv", "--format=json"
    assert "--format takes one value, so the last wins: json" in cli("predict", *flags, "good").err
    assert cli("predict", *flags[:1], *flags[:1], "good").err == ""


@pytest.mark.parametrize(
    ("first", "is_table"),
    [("id,text", True), ("Shop;Day;Said", True), ('{"a": 1}', True), ("Good, fast, cheap", False)],
)
def test_a_piped_table_is_not_read_as_lines(cli, phrase_run, first, is_table):
    flags = f"--checkpoint={phrase_run}", "--format=json"
    result = cli("predict", *flags, stdin=f"{first}\ngood\n".encode())
    assert len(result.out.splitlines()) == (0 if is_table else 2)
    assert ("--input_format=table" in result.err) == is_table


@pytest.mark.parametrize("module", ["jax", "jaxsent.cli.predict"])
def test_ctrl_c_during_an_import_that_swallows_it(module):
    code = f"""
import contextlib, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
class Finder:
    def find_spec(self, name, *_):
        if name == {module!r}:
            with contextlib.suppress(KeyboardInterrupt):
                signal.raise_signal(signal.SIGINT)
sys.meta_path.insert(0, Finder())
from jaxsent.__main__ import start
start()
"""
    command = [sys.executable, "-c", code, "predict", "good"]
    result = subprocess.run(command, capture_output=True, check=False)
    assert (result.returncode, result.stdout, result.stderr) == (130, b"", b"")
