"""A quoted message is read as nothing."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsent
from jaxsent.applied.text import tokens
from jaxsent.applied.text.markup import without_markup

OWN, QUOTED = "Still broken.", "We hope you love it! Have a fantastic day!"
SAID = "On Mon, 2 Mar 2026 at 10:00, Shop <help@shop.example> wrote:"
HEADER = "From: Shop <help@shop.example>\nSent: Monday, March 2, 2026 10:00\nTo: Ann\nSubject: Hi"
REPLIES = [
    f"{OWN}\n\n{SAID}\n> {QUOTED}\n>\n> > {QUOTED}",
    f"{OWN}\n\n{SAID}\n\n{QUOTED}".replace("\n", "\r\n"),
    f"{OWN}\n\n{SAID.replace(' wrote', chr(10) + 'wrote')}\n\n{QUOTED}",
    f"{OWN} {SAID} {QUOTED}",
    f"{SAID}\n> {QUOTED}\n\n{OWN}",
    f"{OWN}\n\nOn 3/2/26 10:00 AM, Shop wrote:\n{QUOTED}",
    f"{OWN}\n\nAm 02.03.2026 um 10:00 schrieb Shop <help@shop.example>:\n> {QUOTED}",
    f"{OWN}\n\nShop <help@shop.example> wrote:\n{QUOTED}",
    f"{OWN}\n-----Original Message-----\n{QUOTED}",
    f"{OWN}\n\n---------- Forwarded message ---------\n{QUOTED}",
    f"{OWN}\n\n{'_' * 32}\n{HEADER}\n\n{QUOTED}",
    f"{OWN}\n\nFrom: Shop <help@shop.example>\nSubject: Hi\nDate: 2 March 2026\n\n{QUOTED}",
    f"{OWN}\n\nOn 2 Mar 2026, at 10:00, Shop wrote:\n\n> {QUOTED}".replace("\n", "\r\n"),
    f"{OWN}\n\n{HEADER}\n\n{QUOTED}".replace("\n", "\r\n"),
    f"{OWN}\n\nOn Mar 3, 2026, at 9:15 AM, help@shop.example wrote:\n{QUOTED}",
    f"{OWN}\nFrom: help@shop.example\nDate: 3 March 2026\nSubject: Hi\n\n{QUOTED}",
    f"{OWN}\n\nShop wrote:\n> {QUOTED}",
    f"> {QUOTED}\n\n{OWN}",
    f"&gt; {QUOTED}\n\n{OWN}",
    f"[quote=Shop]{QUOTED}[/quote]{OWN}",
    f'<p>{OWN}</p><div class="gmail_quote"><div>Shop said</div><div>{QUOTED}</div></div>',
    f"<div>{SAID}</div><blockquote><blockquote>a</blockquote>{QUOTED}</blockquote>{OWN}",
    f"<p>{OWN}</p><blockquote>{QUOTED}",
    f"<p>{OWN}</p><hr><b>From:</b> Shop<br><b>Sent:</b> 2 March 2026<br><p>{QUOTED}</p>",
]


@pytest.mark.parametrize("text", REPLIES)
def test_only_the_writer_s_words_are_read(text):
    offsets, example, *_ = tokens.split_text(text, "a reply")
    assert example.words == ("Still", "broken", ".")
    assert text[offsets[0][0] : offsets[-1][1]] == OWN


def test_so_a_reply_has_the_score_of_its_own_words():
    alone, *replies = jaxsent.load().predict([OWN, *REPLIES], phrases=False)
    assert [p.score for p in replies] == pytest.approx([alone.score] * len(REPLIES), abs=1e-5)


@pytest.mark.parametrize(
    "text",
    [
        "Fine.\nOn Monday I wrote: it broke",
        "On 2 March 2026 I wrote: it broke. No answer.",
        "On 2 March 2026 it broke. The engineer wrote: no fault found",
        "Cons:\n> too heavy\n> too loud",
        "What a wait.\n> 5 hours",
        "It broke\n>:(",
        "From: Leeds to York, it was late.",
        "Usually good. On 3 March 2026 the manager wrote: no refund. Disgraceful.",
        "Hopes. On 2 March 2026 the doctor wrote a note at 10:30 for the wrong drug. Awful.",
        "Hopes.\nOn 2 March 2026 at 10:30 the doctor wrote:\nrest.\nThat was dangerous.",
        "Hm. On 2 March 2026 at 10:30, help@shop.example wrote: no refund. Disgraceful.",
        "Nice crew. From: London To: Paris Date: 3 March. It was cancelled.",
        "Hi team,\nFrom: Leeds\nDate: 3 March 2026\nThe train was filthy.",
        "Hi,\nFrom: Leeds\nTo: York\nDate: 3 March 2026\nSubject: delay\nIt was filthy.",
        "Hi,\nFrom: Leeds\nSent: 3 March 2026\nThe parcel never came.",
        "Nice box.\n> battery is awful\n> screen cracked in a day",
        "> Battery is awful.\n> Screen cracked.\n\nNice box, though.",
        "Great app\n>>> but crashes all the time",
        "Nice.\nOn 3 March 2026 at 10:30, Dr Lee wrote a note:\nwrong drug. Awful.",
        "Hi.\nOn 3 March it broke. Awful. The shop wrote:\n> sorry",
        "Good price -- original message -- was never answered",
        f"> {QUOTED}",
        f"{SAID}\n> {QUOTED}",
    ],
)
def test_the_writer_s_own_words_and_a_lone_quotation_stay(text):
    assert without_markup(text).text == text


def test_answers_between_quoted_lines_stay():
    text = f"{SAID}\n> Did it work?\nNo.\n> Was it fast?\nNever."
    assert without_markup(text).text.split() == ["No.", "Never."]


ODD = [*"\xa0\u202f\u2009\u3000\u2028\x85\x1c\ud800\0.I>\n", "&nbsp;", "<p>", "<blockquote>", SAID]


@given(st.lists(st.sampled_from(ODD) | st.text(max_size=6), max_size=30), st.booleans())
def test_no_string_makes_the_tokeniser_raise(parts, respell):
    text = "".join(parts)
    offsets, example, *_ = tokens.split_text(text, "a text", respell)
    assert len(offsets) == len(example.words)
    assert all(0 <= start < end <= len(text) for start, end in offsets)


@pytest.mark.parametrize("space", [*"\xa0\u202f\u2009\u3000\u2028\x85", "&nbsp;"])
def test_an_odd_space_between_a_capital_and_a_full_stop(space):
    _, example, *_ = tokens.split_text(f"<p>So did I{space}. Never again.</p>", "a text")
    assert example.words == ("So", "did", "I", ".", "Never", "again", ".")


def test_a_panic_in_one_text_costs_no_other_its_answer(cli, monkeypatch):
    class PanicException(BaseException):
        pass

    def panic(language, text):
        raise PanicException

    monkeypatch.setattr(tokens.sentencex, "get_sentence_boundaries", panic)
    result = cli("predict", "--format=trees", "good", "One. Two.", "bad")
    assert (result.status, list(map(bool, result.out.splitlines()))) == (1, [True, False, True])
    assert "line 2: the text could not be split" in result.err
