"""Markup is not words: a marked-up text reads as the plain one does."""

import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsent
from jaxsent.applied.text.markup import without_markup
from jaxsent.applied.text.tokens import split_text

MARKS = [
    *("{}", "<b>{}</b>", "<EM>{}</em>", "<span style='color: red' hidden>{}</span>"),
    *('<a href="https://shop.example/?a=1&amp;b=2">{}</a>', "<x-note>{}</x-note>", "{}<!-- no -->"),
    *("*{}*", "**{}**", "***{}***", "_{}_", "__{}__", "**_{}_**", "`{}`", "[b]{}[/b]"),
    *("[{}](https://shop.example/a_(b))", '**[{}](/item "A title")**', "<i>**{}**</i>"),
]
SENTENCES = [
    "It is not good at all.",
    "The strap isn't bad, but the clasp broke!",
    "Salt & pepper were lovely. I won't return.",
]


@st.composite
def marked_up(draw):
    """A sentence, and the same with markup round some runs of its words."""
    plain = draw(st.sampled_from(SENTENCES))
    frame = draw(
        st.sampled_from(["{}", "<div class=a><p>{}</p><br /></div>", "<style>p</style>{}"])
    )
    words, parts = (plain if frame == "{}" else html.escape(plain)).split(), []
    while words:
        size = draw(st.integers(1, 3))
        parts.append(draw(st.sampled_from(MARKS)).format(" ".join(words[:size])))
        del words[:size]
    return plain, frame.format(" ".join(parts))


@given(texts=marked_up())
def test_a_marked_up_sentence_has_the_plain_one_s_scores(texts, phrase_run):
    for model in jaxsent.load(), jaxsent.load(phrase_run):
        plain, marked = model.predict(texts)
        scores = [p.score for p in marked.phrases]
        assert scores == pytest.approx([p.score for p in plain.phrases], abs=1e-4)
        words = len(plain.phrases) // 2 + 1
        typed = [html.unescape(texts[1][p.start : p.end]) for p in marked.phrases[:words]]
        assert typed == [p.text for p in plain.phrases[:words]]


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        ("good<br>bad", "good\nbad"),
        ("<ul><li>good</li><li>bad</li></ul>", "good\n\nbad"),
        ("<td>good<td>bad", "good\nbad"),
        ("ter<b>rib</b>le", "terrible"),
        ("not&nbsp;good", "not good"),
        ("<script>if (a < b) love()</script>poor", "poor"),
        ("**very *poor***", "very poor"),
        ("see <https://shop.example/a>", "see https://shop.example/a"),
        ("&lt;b&gt;not&lt;/b&gt; good&lt;br /&gt;bad", "not good\nbad"),
        ("## Cons\n[poor][1] app\n\n[1]: https://shop.example", "Cons\npoor app"),
        ("poor<o:p></o:p>", "poor"),
        (r"Honestly\u002c it isn\u2019t bad", "Honestly, it isn’t bad"),
        (r"Went on Friday.\n\nNot good\r\nnot cheap", "Went on Friday.\n\nNot good\r\nnot cheap"),
        (r"it isn\\u2019t \"fun\", don\'t go", 'it isn’t "fun", don\'t go'),
        (r"late \ud83d\ude21 \U0001F621 isn\xe2\x80\x99t", "late 😡 😡 isn’t"),
        (r"b'not fun \xf0\x9f\x98\xa1'", "not fun 😡"),
        (r"\u003cb\u003enot\u003c/b\u003e good", "not good"),
        (":-1: out :rage::heart: :thumbsup::skin-tone-2:!", "👎 out 😡❤️ 👍!"),
        (":smiling_face_with_heart-eyes: *so* good:tada:", "😍 so good🎉"),
    ],
)
def test_the_same_words_and_sentences(marked, plain):
    assert split_text(marked, "", True)[1] == split_text(plain, "", True)[1]


@pytest.mark.parametrize(
    "text",
    [
        *("a < b", "a<b and c>d", "x > y, <3 and </3", "<sigh> fine", "me <me@mail.example>"),
        *("f**k this s**t", "f*** it, f*** them", "2 * 3 * 4", "2*3*4", "5* food, 1* bed"),
        *(
            "snake_case_name",
            "-_- bad -_-",
            "^_^ good ^_^",
            "[sic](sort of)",
            "[s]he",
            "a[i][j]",
            "#1 fan",
            "R&D; ok",
        ),
        *(
            r"C:\new\table.txt",
            r"see games\common\newz",
            r"coffee\tea, yes\no",
            r"\uZZZZ \ud83d :\ ",
        ),
        *("at 10:100:20", "Cons:battery: weak", "std::thread::id", "a:b:c", ":sigh: no"),
        *("* one\n* two", "*terms apply\n\nfive*", "don`t, can`t", "the <script> tag fails"),
    ],
)
def test_ordinary_signs_stay(text):
    assert without_markup(text).text == text


@given(st.lists(st.sampled_from([*"<>*_`[]()/&;= a", "<b>", "</b>", "&lt;", "](a.b)", "\n"])))
def test_every_character_keeps_its_place(parts):
    plain = without_markup(text := "".join(parts))
    spans = plain.to_original([(i, i + 1) for i in range(len(plain.text))])
    assert spans == sorted(set(spans))
    for character, (start, end) in zip(plain.text, spans, strict=True):
        assert character in (text[start:end], "\n") or text[start] == "&"


def test_training_and_summaries_read_through_markup():
    rows = [("The zip is <b>awful</b>.", 1), ("**The** fabric is [lovely](/a).", 5)]
    plain = [("The zip is awful.", 1), ("The fabric is lovely.", 5)]
    assert jaxsent.read_corpus(rows) == jaxsent.read_corpus(plain)
    marked, clean = (
        jaxsent.summarise([frame.format(text) for text, _ in texts * 3]).data
        for texts, frame in [(rows, '<div class="a">{}</div>'), (plain, "{}")]
    )
    assert marked == clean
    assert all(theme["quotes"] for theme in clean["themes"])
    assert jaxsent.summarise(["Good.", "<p>&nbsp;</p>"]).data["blank_rows"] == [2]


def test_an_escape_or_a_shortcode_keeps_its_place_and_its_character_s_score():
    typed, plain = jaxsent.load().predict([r"I don\u2019t :heart: it", "I don’t ❤️ it"])
    assert typed.score == pytest.approx(plain.score, abs=1e-5)
    assert [p.text for p in typed.phrases[:5]] == ["I", "do", r"n\u2019t", ":heart:", "it"]
