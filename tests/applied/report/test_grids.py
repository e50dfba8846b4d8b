from jaxsent.applied.report.grids import markdown_grid, text_grid


def test_columns_align_and_escapes_stay_text():
    assert text_grid([["a", "10"], ["\x1b[2J", "2"]]) == "a        10\n\\x1b[2J   2"


def test_markup_stays_text():
    table = markdown_grid([["fine_all"], ["<b>|*x*[y](z)"]])
    assert table.splitlines() == ["| fine_all |", "|---|", r"| &lt;b&gt;\|\*x\*\[y\](z) |"]
