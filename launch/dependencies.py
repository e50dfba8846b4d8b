"""Writes the treebank's sentences and MPQA's phrases as dependency trees, which spaCy finds.

usage: python launch/dependencies.py FOLDER [--model=en_core_web_md]

FOLDER is the data folder. `jaxsent reproduce` then finds `dependencies/sst` there, and a folder
`dependencies/mpqa-K` for each fold. spaCy is given our tokens, and each text as one sentence.
"""

import argparse
import functools
from pathlib import Path

import spacy

import jaxsent


def main(folder: Path, model: str) -> None:
    parse = spacy.load(model, exclude=["ner", "lemmatizer"])

    @functools.cache  # The folds have the same phrases.
    def lines(words: tuple[str, ...]) -> str:
        starts = [i == 0 for i in range(len(words))]
        found = parse(spacy.tokens.Doc(parse.vocab, list(words), sent_starts=starts))
        heads = [0 if token.head == token else token.head.i + 1 for token in found]
        return "".join(
            f"{token.i + 1}\t{token.text}\t_\t{token.pos_}\t_\t_\t{head}\t{token.dep_}\t_\t_\n"
            for token, head in zip(found, heads, strict=True)
        )

    corpora = {"sst": ("sst", 0)} | {f"mpqa-{fold}": ("mpqa", fold) for fold in range(10)}
    for name, (data, fold) in corpora.items():
        (written := folder / "dependencies" / name).mkdir(parents=True, exist_ok=True)
        for split, texts in jaxsent.read_corpus(data, data_dir=folder, fold=fold).splits.items():
            trees = (f"# label = {text.label}\n{lines(text.words or ('_',))}\n" for text in texts)
            (written / f"{split}.conllu").write_text("".join(trees), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="en_core_web_md")
    main(**vars(parser.parse_args()))
