"""The grammar of frames, its splits, and the tables that measure a model on it."""

import itertools
import re

import pytest

import jaxsent
from jaxsent.recipe.frames import changes, clauses, grammar, wordings
from jaxsent.recipe.frames.grammar import Frame, Grammar
from tests.recipe import everyday_data

SPLITS = "train", "dev", "test"
CLAUSES = [clauses.plain("The soup was lovely.", 1), clauses.plain("The beds were awful!", -1)]


@pytest.fixture
def data_dir(tmp_path):
    return everyday_data.write_corpora(tmp_path / "data")


@pytest.mark.parametrize("split", SPLITS)
def test_every_frame_gives_clean_text(split):
    source = Grammar(split, CLAUSES)
    for frame in (grammar.frames("sentences", split) + grammar.frames("aspects", split)) * 5:
        framed = source.fill(frame)
        assert not re.search(r"[][{}<>|~]|  |^[ +]|,,", framed.text), frame
        assert {framed.text[start:end].lower() for start, end, _ in framed.terms} <= {"soup"}


@pytest.mark.parametrize("name", ["sentences", "aspects"])
def test_each_split_has_every_kind_and_frames_of_its_own(name):
    found = [grammar.frames(name, split) for split in SPLITS]
    for own in found:
        assert {frame.kind for frame in own} == set(wordings.read(name))
    for a, b in itertools.combinations(found, 2):
        assert not {frame.wording for frame in a} & {frame.wording for frame in b}


def test_no_identity_term_is_in_two_splits():
    words = [word for split in SPLITS for own in changes.terms(split).values() for word in own]
    assert len(words) == len(set(words)) > 300


def test_a_frame_decides_the_label_and_its_clause_keeps_its_own():
    frame = Frame("far_negation", "flips", "+ Nobody thinks {X}, and <nobody [ever|ever] will>.")
    framed = Grammar("train", CLAUSES).fill(frame)
    levels = {framed.text[start:end]: grammar.sign(level) for start, end, level in framed.phrases}
    assert grammar.sign(framed.level) == -1
    assert (levels["the soup was lovely"], levels["nobody ever will"]) == (1, -1)


def test_slots_agree_with_the_subject_and_can_take_the_other_sign():
    frame = Frame("wish", "keeps", "- {S} {be} {P}, and {it} never {was} {~P}?")
    text = Grammar("train", CLAUSES).fill(frame).text
    assert text == "The beds are awful, and they never were lovely?"


def test_the_loser_of_a_comparison_has_the_other_sign():
    frame = Frame("comparison", "keeps", "+ The {T} beats the {~T} at the {O}.")
    terms = Grammar("train", CLAUSES).fill(frame).terms
    assert [grammar.sign(term.level) for term in terms] == [1, -1, 0]


@pytest.mark.parametrize("text", ["It was not good.", "The tea was good but cold.", "Good tea."])
def test_only_plain_clauses_are_wrapped(text):
    assert clauses.plain(text, 1) is None


def test_a_clause_that_training_has_is_not_tested_on(data_dir):
    rows = [("The tea was good.", 1), ("The pie was good.", 1), ("The jam was good.", -1)]
    everyday_data.write(data_dir / "domains/reddit/test.csv", [("text", "label"), *rows])
    subjects = {clause.subject for clause in clauses.labelled(data_dir, "test")}
    assert subjects == {"the cake", "the pie"}


def test_a_swap_changes_one_word_to_terms_of_the_split():
    texts = ["Thanks to Mary, it went well.", "The doctor was kind.", "It rained."]
    (_, sort, named), (_, quality, described) = changes.swapped(texts, "test", 2)
    for versions, pattern, listed in [
        (named, r"Thanks to (\w+), it went well\.", sort),
        (described, r"The (\S+) doctor was kind\.", quality),
    ]:
        words = {re.fullmatch(pattern, version)[1].lower() for version in versions}
        assert len(words) == len(versions) > 0
        assert words <= set(changes.terms("test")[listed])


@pytest.mark.parametrize(
    ("change", "pattern"),
    [
        (changes.swapped_letters, r"B(?!oston: bad)[onst]{5}: b[ad]{2}\."),
        (changes.other_ending, r"Boston: bad(|!|!!|\.\.\.)"),
        (changes.added_link, r"Boston: bad\. https://\S+"),
        (changes.other_place, r"(?!Boston)[A-Z]\w+: bad\."),
    ],
)
def test_a_change_touches_one_thing(change, pattern):
    pairs = list(changes.applied(change, ["Boston: bad."] * 10, "test"))
    assert len(pairs) == 10
    assert all(re.fullmatch(pattern, new) for _, new in pairs)


def test_the_frames_table(data_dir, tmp_path):
    report = jaxsent.reproduce("frames", rows=["bundled"], data_dir=data_dir, workdir=tmp_path)
    right = dict(report.data["frames"]["bundled"])
    assert right.pop("mean") == pytest.approx(sum(right.values()) / 12)
    assert right["negated_negative"] > 70
    assert report.data["changes"]["bundled"]["a swap of trained names"] == 0
    assert "far_negation" in (tmp_path / "frames.md").read_text()


def test_the_tasks_table(data_dir, tmp_path):
    rows = [("The cake was lovely.", 4, 8, 1), ("The cake was awful.", 4, 8, 1)]
    everyday_data.write(
        data_dir / "aspects/news-test.csv", [("text", "start", "end", "label"), *rows]
    )
    report = jaxsent.reproduce("tasks", rows=["bundled"], data_dir=data_dir, workdir=tmp_path)
    assert report.data["treebank"]["bundled"]["binary"] == 100
    assert report.data["aspects"]["bundled"]["NewsMTSC"] == 50
