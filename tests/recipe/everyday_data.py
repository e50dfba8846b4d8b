"""Writes a tiny made-up copy of the data folder."""

import csv
import itertools

from jaxsent.recipe import everyday, teaching

OPINIONS = {"bad": -1, "awful": -1, "hot": 0, "good": 1, "lovely": 1}
NOUNS = {"train": ("tea", "soup"), "dev": ("rice",), "test": ("cake",)}


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def write_corpora(folder):
    for split, nouns in NOUNS.items():
        said = [(a, b, OPINIONS[b]) for a, b in itertools.product(nouns, OPINIONS)]
        plain = [(f"The {noun} was {word}.", polarity) for noun, word, polarity in said]
        people = [
            (f"John and the waiter found the {a} {b}.", polarity) for a, b, polarity in said[::3]
        ]
        people += [(f"A woman said that the {nouns[0]} was not bad.", 1)]
        for domain in {*everyday.SCALES, *everyday.TEN, *everyday.MORE}:
            scale = everyday.scale_of(domain)
            rows = [
                (t, scale[(polarity + 1) * (len(scale) - 1) // 2]) for t, polarity in plain + people
            ]
            rows = [row for row in rows if len(scale) > 2 or "hot" not in row[0]]
            if (domain, split) == ("tweets", "train"):
                rows += [(f"Good tea https://example.com/{i}", scale[-1]) for i in range(3)]
            write(folder / f"domains/{domain}/{split}.csv", [("text", "label"), *rows])
        aspects = [(text, text[4:end], 4, end, y) for text, y in plain if (end := text.index(" w"))]
        for name in "mams", "news", "restaurants":
            header = "text", "term", "start", "end", "label"
            write(folder / f"aspects/{name}-{split}.csv", [header, *aspects])
        answers = [(text, "Food", 3 + polarity) for text, polarity in plain]
        answers += [("Nothing", "Not assigned", ""), ("Lovely", "Positive experience & thanks", 5)]
        write(folder / f"themes/survey-{split}.csv", [("text", "themes", "label"), *answers])
        trees = (
            f"({2 + 2 * sign} (2 (2 The) (2 {a})) ({2 + sign} (2 was) ({2 + sign} {b})))\n"
            for a, b, sign in said
        )
        (folder / "sst").mkdir(exist_ok=True)
        (folder / f"sst/{split}.txt").write_text("".join(trees))
        if split == "train":
            for name in teaching.UNLABELLED:
                write(folder / f"unlabelled/{name}.txt", [[text] for text, _ in plain + people])
            write(folder / "unlabelled/bank_complaints.txt", [["The XXXX bank was bad."]])
            write(folder / "lexicons/afinn.csv", [("text", "score"), ("awful", -3), ("cold", -1)])
            held_out = "It was tested, tested, tested and tested."
            clauses = "The tea was hot, but the soup was cold."
            support = [text for text, _ in plain + people] + [held_out, clauses]
            (folder / "unlabelled/support.txt").write_text("\n".join(support))
            write(folder / "themes/support.csv", [("text", "theme"), (held_out, "tests")])
    return folder
