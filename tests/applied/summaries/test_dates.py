import pandas as pd
import pytest

import jaxsent
from jaxsent import JaxsentError
from jaxsent.applied.summaries.dates import PERIODS, period_of, read_dates, with_gaps

PLAIN = [
    *("2026-03-15", "2026/03/15 10:30", "2026-03-15T10:30:00.250Z", "3/15/2026 9:05 PM", "3/15/26"),
    *("15.03.2026", "March 15, 2026", "15 Mar 2026", "2026-03-15 11:35:52 -0800", "15-Mar-26"),
    *("Sun Mar 15 11:35:52 +0000 2026", "Sun, 15 Mar 2026 11:35:52 GMT", "March 15th, 2026"),
    *("2026/03/15 9:05:11 PM GMT+5:30", "2026/03/15 9:05:11 PM EST"),
    "Sun Mar 15 2026 15:42:33 GMT+0900 (Korean Standard Time)",
    "Sun Mar 15 2026 15:42:33 GMT+1100 (Australian Eastern Daylight Time)",
    "Sun Mar 15 2026 15:42:33 GMT+0100 (Mitteleuropäische Normalzeit)",
    *("2026-03-15T10:30+01:00[Europe/Paris]", "2026-03-15 10:30:00 +0000 UTC", "15MAR2026"),
    *("3/15/2026, 9:05:11\u202fPM", "March 15, 2026 at 9:05 AM", "9:05 15/03/2026"),
    *("20260315T103000Z", "2026-03-15 10:30:00 America/New_York", "2026 Mar 15"),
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


@pytest.mark.parametrize(
    "written",
    ["1-49", "1/50", "10 - 99", "2024 T2", "2024-T2", "T2 2024", "2 of 2024", "May 50", "May 1-15"],
)
def test_a_range_or_a_term_is_never_a_date(written):
    assert days([written]) == [None]


@pytest.mark.parametrize(
    "cells", [["1-49", "50-249"], ["2024 T1", "2024 T2"], ["1-1999", "2-2000"], ["2010/11"]]
)
def test_bands_terms_and_school_years_are_groups_as_typed(cells):
    assert groups(cells, by="when") == cells


@pytest.mark.parametrize(
    ("period", "names"),
    [
        ("quarter", ["2024-Q4", "2025-Q1", "2025-Q2", "2025-Q3", "2025-Q4", "2026-Q1"]),
        ("year", ["2024", "2025", "2026"]),
    ],
)
def test_quarters_and_years(period, names):
    cells = ["2024-10-01", "Dec 2024", "2026-03-31"]
    assert groups(cells, period=period) == [names[0], names[-1]]
    assert with_gaps([names[-1], names[0]], period) == names


@pytest.mark.parametrize("period", PERIODS)
def test_a_gap_is_filled_with_the_periods_of_its_days(period):
    cells = [str(day.date()) for day in pd.date_range("2025-11-20", "2026-01-10")]
    names = sorted({period_of(date, period, "") for date in read_dates(cells, "").values()})
    assert with_gaps([names[0], names[-1]], period) == names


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
