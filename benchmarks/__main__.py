"""Runs the benchmarks, on a machine that is otherwise idle.

python -m benchmarks [predicting | large | streaming | training | NAME ...]
"""

import math
import os
import sys
from collections.abc import Sequence

from benchmarks import predicting, work
from benchmarks.timing import Side, Timing, measure, median
from jaxsent.applied.report.grids import text_grid


def _torch(model_type: str) -> list[Side]:
    cores = os.cpu_count() or 1
    ways = [(threads, True) for threads in sorted({1, min(cores, 4), cores})] + [(1, False)]
    return [(work.torch_epoch, model_type, *way) for way in ways]


_RNTN = work.epoch, "rntn"
_DISTILBERT: list[Side] = [(predicting.distilbert, size) for size in (16, 64)]
_ONNX: list[Side] = [(predicting.distilbert_onnx, size) for size in (4, 16)]
_TEXT_LEVEL = 1000, "predict", "--format=json", "--nophrases"
# For each, our side and the peer's. Of several peers, the fastest counts.
GROUPS: dict[str, dict[str, tuple[Side, list[Side]]]] = {
    "predicting": {
        "unseen_distilbert": ((predicting.unseen,), _DISTILBERT),
        "unseen_distilbert_onnx": ((predicting.unseen,), _ONNX),
        "unseen_phrases_distilbert": ((predicting.unseen, True), _DISTILBERT),
        "reviews_vader": ((predicting.reviews, *_TEXT_LEVEL), [(predicting.reviews, 1000)]),
        "first_reviews_vader": (
            (predicting.first_reviews, *_TEXT_LEVEL),
            [(predicting.reviews, 1000)],
        ),
        "start_up": (
            (work.process, "-m", "jaxsent", "predict", "not bad"),
            [(work.process, "-c", "import jax.numpy as j; print(j.ones(2) + j.ones(2))")],
        ),
    },
    "large": {
        "large_pytorch": ((predicting.large,), [(predicting.large_encoder, n) for n in (16, 64)]),
    },
    "streaming": {
        "summarise_json": (
            (predicting.reviews, 10_000, "summarise"),
            [(predicting.reviews, 10_000, "predict", "--format=json")],
        ),
        "new_words_4x": ((predicting.new_words, 12_000), [(predicting.new_words, 48_000)]),
    },
    "training": {
        "rntn_pytorch": (_RNTN, _torch("rntn")),
        "rntn_autodiff": (_RNTN, [(*_RNTN, "auto")]),
        "rntn_first_epoch": ((work.first_epoch,), [(work.first_epoch, 1)]),
        "rntn_numpy": (_RNTN, [(work.numpy_epoch,)]),
        "rntn_matmul_peak": (_RNTN, [(work.matrix_products,)]),
        "rntn_10x_corpus": (_RNTN, [(*_RNTN, "hand", 10)]),
        "rntn_10x_vocabulary": (_RNTN, [(*_RNTN, "hand", 1, 10)]),
        "rntn_3_long_texts": (_RNTN, [(*_RNTN, "hand", 1, 1, 3)]),
        "tree_lstm_pytorch": ((work.epoch, "tree_lstm"), _torch("tree_lstm")),
        "mvrnn_pytorch": ((work.epoch, "mvrnn"), _torch("mvrnn")),
        "five_seeds": ((work.seeds, None), [(work.seeds, 1)]),
        "algorithm_1_numpy": ((work.algorithm_1,), [(work.numpy_algorithm_1,)]),
    },
}
BENCHMARKS = {name: sides for group in GROUPS.values() for name, sides in group.items()}
# Text is unseen only once, so these sides get a few processes each, in turn with the others'.
_ROUNDS = dict.fromkeys(GROUPS["predicting"] | GROUPS["large"], 3)
_ABOUT = "Predictions are timed on text that the process has not seen. The times are medians."


def main(asked: Sequence[str]) -> None:
    """Measure the named benchmarks or groups, or else all of them, and print a table."""
    if unknown := set(asked) - BENCHMARKS.keys() - GROUPS.keys():
        known = ", ".join([*GROUPS, *BENCHMARKS])
        sys.exit(f"there is no benchmark {unknown.pop()}; there are {known}")
    names = [name for given in asked or GROUPS for name in GROUPS.get(given, [given])]
    rounds = {s: _ROUNDS.get(n, 1) for n in names for s in (BENCHMARKS[n][0], *BENCHMARKS[n][1])}
    timings: dict[Side, list[Timing]] = {side: [] for side in rounds}
    for turn in range(max(rounds.values())):
        for side in (side for side, count in rounds.items() if turn < count):
            timings[side].append(timing := measure(side))
            print(side[0].__name__, *side[1:], f"{timing.seconds:.2f} s", file=sys.stderr)

    rows = [["benchmark", "peer / ours", "ours s", "peer s", "compiling s", "ours MB", "peer MB"]]
    for name in names:
        side, peers = BENCHMARKS[name]
        ours, peer = median(timings[side]), min(median(timings[own]) for own in peers)
        if ours.loss and peer.loss and not math.isclose(ours.loss, peer.loss, rel_tol=1e-3):
            sys.exit(f"{name}: our loss is {ours.loss}, and the peer's is {peer.loss}")
        figures = f"{peer.seconds / ours.seconds:.2f} {ours.seconds:.2f} {peer.seconds:.2f} "
        figures += f"{ours.compiling:.1f} {ours.megabytes:.0f} {peer.megabytes:.0f}"
        rows.append([name, *figures.split()])
    print(text_grid(rows), _ABOUT, sep="\n\n")


if __name__ == "__main__":
    main(sys.argv[1:])
