"""Runs the benchmarks, on a machine that is otherwise idle.

python -m benchmarks [NAME ...]
"""

import math
import os
import sys

from benchmarks import predicting, work
from benchmarks.timing import Side, measure
from jaxsent.report.tables import text_table


def _torch(model_type: str) -> list[Side]:
    cores = os.cpu_count() or 1
    return [(work.torch_epoch, model_type, n) for n in sorted({1, min(cores, 4), cores})]


_RNTN = work.epoch, "rntn"
_WHOLE_TEXTS = predicting.raw_text, False
_JSON = predicting.command, "predict", "--format=json"
# For each, our side and the peer's. Of several peers, the fastest counts.
BENCHMARKS: dict[str, tuple[Side, list[Side]]] = {
    "rntn_autodiff": (_RNTN, [(*_RNTN, "auto")]),
    "rntn_pytorch": (_RNTN, _torch("rntn")),
    "rntn_first_epoch": ((work.first_epoch,), [(work.first_epoch, 1)]),
    "rntn_numpy": (_RNTN, [(work.numpy_epoch,)]),
    "rntn_matmul_peak": (_RNTN, [(work.matrix_products,)]),
    "rntn_10x_corpus": (_RNTN, [(*_RNTN, "hand", 10)]),
    "rntn_10x_vocabulary": (_RNTN, [(*_RNTN, "hand", 1, 10)]),
    "tree_lstm_pytorch": ((work.epoch, "tree_lstm"), _torch("tree_lstm")),
    "mvrnn_pytorch": ((work.epoch, "mvrnn"), _torch("mvrnn")),
    "five_seeds": ((work.seeds, None), [(work.seeds, 1)]),
    "algorithm_1_numpy": ((work.algorithm_1,), [(work.numpy_algorithm_1,)]),
    "verdicts_distilbert": (_WHOLE_TEXTS, [(predicting.distilbert,)]),
    "raw_text_distilbert": ((predicting.raw_text,), [(predicting.distilbert,)]),
    "json_distilbert": (_JSON, [(predicting.distilbert,)]),
    "verdicts_10x_text": (_WHOLE_TEXTS, [(*_WHOLE_TEXTS, 10)]),
    "summarise_json": ((predicting.command, "summarise"), [_JSON]),
    "reviews_vader": (
        (predicting.reviews, predicting.OURS),
        [(predicting.reviews, predicting.VADER)],
    ),
    "start_up": (
        (work.process, "-m", "jaxsent", "predict", "not bad"),
        [(work.process, "-c", "import jax.numpy as j; print(j.ones(2) + j.ones(2))")],
    ),
}


def main(names: list[str]) -> None:
    if unknown := set(names) - BENCHMARKS.keys():
        sys.exit(f"there is no benchmark {unknown.pop()}; there are {', '.join(BENCHMARKS)}")
    rows = [["benchmark", "peer / ours", "ours s", "peer s", "compiling s", "ours MB", "peer MB"]]
    for name in names or BENCHMARKS:
        side, peers = BENCHMARKS[name]
        ours, peer = measure(side), min(map(measure, peers))
        if ours.loss and peer.loss and not math.isclose(ours.loss, peer.loss, rel_tol=1e-3):
            sys.exit(f"{name}: our loss is {ours.loss}, and the peer's is {peer.loss}")
        figures = f"{peer.seconds / ours.seconds:.2f} {ours.seconds:.2f} {peer.seconds:.2f} "
        figures += f"{ours.compiling:.1f} {ours.megabytes:.0f} {peer.megabytes:.0f}"
        rows.append([name, *figures.split()])
        print(*rows[-1], file=sys.stderr)
    print(text_table(rows))


if __name__ == "__main__":
    main(sys.argv[1:])
