import pandas as pd
import pytest

import jaxsent
from jaxsent import JaxsentError
from jaxsent.applied.summaries.dates import read_dates

PLAIN = [
    *("2026-03-15", "2026/03/15 10:30", "2026-03-15T10:30:00.250Z", "3/15/2026 9:05 PM", "3/15/26"),
    *("15.03.2026", "March 15, 2026", "15 Mar 2026", "2026-03-15 11:35:52 -0800", "15-Mar-26"),
    *("Sun Mar 15 11:35:52 +0000 2026", "Sun, 15 Mar 2026 11:35:52 GMT", "March 15th, 2026"),
    *("2026/03/15 9:05:11 PM GMT+5:30", "2026/03/15 9:05:11 PM EST"),
]
CODES = ["2026.3.15", "20260315", "1773568800", "1773568800000", "1773568800.0"]


def days(cells, *arguments, **keywords):
    found = read_dates(cells, "when", *arguments, **keywords)
    return [found[cell].day.isoformat() if cell in found else None for cell in cells]


def groups(cells, **keywords):
    frame = pd.DataFrame({"text": "Lovely screen.", "when": cells})
    return [group["name"] for group in jaxsent.summarise(frame, **keywords).data["groups"]]


@pytest.mark.parametrize("written", PLAIN)
def test_dates_as_programs_write_them(written):
    assert days([written], are_dates=False) == ["2026-03-15"]


@pytest.mark.parametrize("written", CODES)
def test_what_could_be_a_code_is_a_date_only_if_dates_are_asked_for(written):
    assert (days([written]), days([written], are_dates=False)) == (["2026-03-15"], [None])


@pytest.mark.parametrize("code", ["4711-10-01", "1.2.10", "May", "10-11-12", "2026", "15 March"])
def test_a_code_is_no_date(code):
    assert days([code], are_dates=False) == [None]


def test_versions_are_groups():
    versions = ["2025.1.1", "2025.1.2", "2025.2.1"]
    assert groups(versions, by="when") == versions
    assert groups(versions, by="when", period="month") == ["2025-01", "2025-02"]


def test_a_month_has_no_day():
    assert groups(["2026-01", "Sept 2026"], period="month") == ["2026-01", "2026-09"]
    with pytest.raises(JaxsentError, match="months with no day"):
        groups(["2026-01", "2026-02"], period="week")


@pytest.mark.parametrize(
    ("cells", "date_format", "last"),
    [
        (["26/03/01", "26/04/09"], "%y/%m/%d", "2026-04-09"),
        (["03.01.2026", "03.09.2026 10:30"], "%m.%d.%Y", "2026-03-09"),
        (["3/13/2026", *(f"{day}/3/2026" for day in range(1, 13))], "%d/%m/%Y", "2026-03-12"),
        (["13/3/2026", "3/14/2026"], "%m/%d/%Y", "2026-03-14"),
    ],
)
def test_an_order_that_the_column_does_not_settle_is_asked_for(cells, date_format, last):
    with pytest.raises(JaxsentError, match=f"--date_format={date_format}"):
        days(cells, are_dates=False)
    assert days(cells, date_format)[-1] == last


@pytest.mark.parametrize("date_format", ["", "%m/%d/%Y"])
def test_a_column_may_have_two_formats(date_format):
    cells = ["2026-03-04", "4/18/2026", "4/5/2026", "15 Sept 2026", "soon"]
    expected = ["2026-03-04", "2026-04-18", "2026-04-05", "2026-09-15", None]
    assert days(cells, date_format) == expected
