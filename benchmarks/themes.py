"""Measures how well the themes of `summarise` agree with those that people gave.

usage: python -m benchmarks.themes [dev|test]
"""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn import metrics

import jaxsent
from jaxsent.applied.report.grids import text_grid
from jaxsent.recipe import everyday
from jaxsent.recipe.subjects import has_subject

_FILES = {
    "dev": {"restaurants": "restaurants-dev"},
    "test": {"restaurants": "restaurants-test", "support": "support"},
}
_FEWEST_FOUND, _COMMONEST = 20, 10


def with_one_theme(name: str) -> pd.DataFrame:
    """Return the texts of a file that have one theme, unless that is the miscellaneous one."""
    rows = pd.read_csv(everyday.find(None, f"themes/{name}.csv"))
    rows = rows[rows.groupby("text").theme.transform("nunique") == 1].drop_duplicates("text")
    return rows[~rows.theme.str.contains("miscellaneous")]


def agreement(groups: Sequence[Mapping[str, Any]], themes: Sequence[str]) -> float:
    """Return the NMI of giving each text the first group that has it. The rest are one more."""
    first = {row: place for place, group in list(enumerate(groups))[::-1] for row in group["rows"]}
    found = [first.get(row, -1) for row in range(1, len(themes) + 1)]
    return metrics.normalized_mutual_info_score(themes, found)


def macro_f1(named: Sequence[Mapping[str, Any]], themes: Sequence[str]) -> float:
    """Return the mean, over the themes, of the F1 of the rows that each matched."""
    scores = []
    for theme in named:
        wanted = {row for row, own in enumerate(themes, start=1) if own == theme["name"]}
        scores.append(2 * len(wanted & set(theme["rows"])) / (len(wanted) + len(theme["rows"])))
    return sum(scores) / len(scores)


def on_the_survey(split: str) -> dict[str, float]:
    """Return the figures of the negative answers that have one theme, and of having a subject."""
    rows = pd.read_csv(everyday.find(None, f"themes/survey-{split}.csv"), keep_default_na=False)
    rows["has_subject"] = rows.themes.map(has_subject)
    is_negative = pd.to_numeric(rows.label, errors="coerce") <= 2
    negative = rows[is_negative & rows.has_subject & ~rows.themes.str.contains("|", regex=False)]
    complaints = jaxsent.summarise(negative.text).data["complaints"]
    held = {row for own in complaints for row in own["rows"]}
    people, ours = [], []
    for theme, count in negative.themes.value_counts()[:_COMMONEST].items():
        wanted = set(np.flatnonzero(negative.themes == theme) + 1)
        people.append(count)
        ours.append(max(complaints, key=lambda own: len(wanted & set(own["rows"])))["count"])
    distinct = rows[~rows.text.str.lower().duplicated()]
    themes = jaxsent.summarise(distinct.text).data["themes"]
    joins = np.isin(np.arange(len(distinct)) + 1, [row for own in themes for row in own["rows"]])
    return {
        "negative answers with one theme": len(negative),
        "NMI of the complaints": agreement(complaints, list(negative.themes)),
        "the share that they hold": len(held) / len(negative),
        "rank correlation of counts": stats.spearmanr(people, ours).statistic,
        "with no subject, and in no theme": np.mean(~joins[~distinct.has_subject]),
        "with a subject, and in no theme": np.mean(~joins[distinct.has_subject]),
    }


def main(split: str = "test") -> None:
    """Print a row for each file of a split."""
    table = [["", "texts", "themes", "found: NMI", "complaints and praise: NMI", "named: macro F1"]]
    for title, name in _FILES[split].items():
        rows = with_one_theme(name)
        themes, names = list(rows.theme), sorted(set(rows.theme))
        found = jaxsent.summarise(rows.text, top=max(_FEWEST_FOUND, len(names))).data
        figures = (
            agreement(found["themes"], themes),
            agreement(found["complaints"] + found["praise"], themes),
            macro_f1(jaxsent.summarise(rows.text, themes=names).data["themes"], themes),
        )
        table.append([title, str(len(rows)), str(len(names)), *(f"{x:.3f}" for x in figures)])
    survey = [[name, f"{figure:.3g}"] for name, figure in on_the_survey(split).items()]
    print(text_grid(table), text_grid([["the survey", ""], *survey]), sep="\n\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
