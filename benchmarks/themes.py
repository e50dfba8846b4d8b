"""Measures how well the themes of `summarise` agree with those that people gave.

usage: python -m benchmarks.themes [dev|test]
"""

import collections
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

import jaxsent
from jaxsent.applied.report.grids import text_grid
from jaxsent.applied.summaries.clauses import forms_of
from jaxsent.recipe import everyday
from jaxsent.recipe.subjects import has_subject

Figures = Mapping[str, Any]


def read(name: str) -> pd.DataFrame:
    """Return a file's rows, each with all its `themes`, joined by "|"."""
    rows = pd.read_csv(everyday.find(None, f"themes/{name}.csv"), keep_default_na=False)
    if "themes" in rows:
        return rows.assign(label=pd.to_numeric(rows.label, errors="coerce"))
    return (
        rows.groupby("text", sort=False)
        .theme.agg(lambda own: "|".join(set(own)))
        .reset_index(name="themes")
    )


def with_one_theme(name: str) -> pd.DataFrame:
    """Return the texts of a file that have one theme, unless that is the miscellaneous one."""
    rows = pd.read_csv(everyday.find(None, f"themes/{name}.csv"))
    rows = rows[rows.groupby("text").theme.transform("nunique") == 1].drop_duplicates("text")
    return rows[~rows.theme.str.contains("miscellaneous")]


def rows_by_theme(themes: Iterable[str]) -> dict[str, set[int]]:
    """Return the rows of each of people's themes that names a subject."""
    found = collections.defaultdict(set)
    for row, own in enumerate(themes, start=1):
        for theme in filter(has_subject, set(own.split("|")) - {"miscellaneous"}):
            found[theme].add(row)
    return found


def f1(wanted: set[int], theme: Figures) -> float:
    """Return the F1 of a theme's rows."""
    return 2 * len(wanted.intersection(theme["rows"])) / (len(wanted) + len(theme["rows"]))


def using_words(data: Figures, texts: list[str]) -> float:
    """Return the share of the themes' rows and quotes that have one of their listed words."""

    def uses(text: str, theme: Figures) -> bool:
        said = f" {' '.join(forms_of(text))} "
        return any(f" {word} " in said for word in theme["words"])

    of_rows = [uses(texts[row - 1], theme) for theme in data["themes"] for row in theme["rows"]]
    of_quotes = [uses(q["text"], theme) for theme in data["themes"] for q in theme["quotes"]]
    return float(np.mean(of_rows + of_quotes))


def found(rows: pd.DataFrame, top: int = 20) -> list[str]:
    """Match each of people's themes with the found one that suits it best, and weight by size."""
    data, wanted = jaxsent.summarise(rows.text, top=top).data, rows_by_theme(rows.themes).values()
    best = [max(f1(own, theme) for theme in data["themes"]) for own in wanted]
    return [
        f"{len(rows):,}",
        f"{np.average(best, weights=list(map(len, wanted))):.3f}",
        f"{(data if top == 20 else jaxsent.summarise(rows.text).data)['coverage']:.0%}",
        f"{using_words(data, list(rows.text)):.1%}",
    ]


def named(rows: pd.DataFrame) -> float:
    """Return the macro F1 of naming people's themes, on texts that have just one."""
    wanted = rows_by_theme(rows.theme)
    themes = jaxsent.summarise(rows.text, themes=list(wanted)).data["themes"]
    return float(np.mean([f1(wanted[theme["name"]], theme) for theme in themes]))


def asked(rows: pd.DataFrame) -> list[list[str]]:
    """Return which answers to "How could we improve?" and the like are taken as complaints."""
    rows = rows[rows.question.str.contains("improve|better") & rows.label.notna()]
    data = jaxsent.summarise(rows[["text"]], dislikes_column="text").data
    complaints = [
        row for own in (*data["complaints"], data["other_complaints"]) for row in own["rows"]
    ]
    numbers = np.arange(1, len(rows) + 1)
    counts = ~np.isin(numbers, data["blank_rows"] + data["unread_rows"] + data["repeated_rows"])
    complains, labels = np.isin(numbers, complaints)[counts], rows.label.to_numpy()[counts]
    shares = {
        "negative answers that complain": complains[labels < 3],
        "positive answers that complain": complains[labels > 3],
        "the most positive that complain": complains[labels == 5],
        "agreement on both": (complains == (labels < 3))[labels != 3],
    }
    return [
        [name, f"{own.sum()} of {len(own)}", f"{own.mean():.1%}"] for name, own in shares.items()
    ]


def main(split: str = "test") -> None:
    """Print the figures of a split."""
    survey, restaurants = read(f"survey-{split}"), read(f"restaurants-{split}")
    table = [
        ["found themes", "texts", "F1", "the top twenty hold", "use a listed word"],
        ["the survey's negative answers", *found(survey[survey.label < 3])],
        ["restaurants", *found(restaurants)],
    ]
    if split == "test":
        both = pd.concat([read("survey-dev"), survey])
        table.append(["the survey's, dev and test", *found(both[both.label < 3])])
        table.append(["support messages", *found(read("support"), top=77)])
    print(text_grid(table), end="\n\n")
    macro_f1 = named(with_one_theme(f"restaurants-{split}"))
    print(f"named themes on the restaurants, macro F1: {macro_f1:.3f}", end="\n\n")
    print(text_grid([["under --dislikes_column", "answers", "share"], *asked(survey)]))


if __name__ == "__main__":
    main(*sys.argv[1:])
