"""How much faster an epoch is with the hand-derived gradients than with automatic ones.

    python benchmarks/gradients.py [CONFIG]

The two take epochs in turn, so that a change in the machine's load falls on both.
"""

import statistics
import sys

import jaxsent
from jaxsent.data.corpus import load_training
from jaxsent.training.run import models_by_epoch

EPOCHS = 6


def main(name: str = "sst_rntn") -> None:
    configs = [jaxsent.configure(name, gradients=way, epochs=EPOCHS) for way in ("hand", "auto")]
    corpus = load_training(configs[0], None)
    runs = zip(*(models_by_epoch(config, corpus) for config in configs), strict=True)
    seconds = [[model.metrics["train_seconds"] for model in pair] for pair in runs]
    first, later = seconds[0], seconds[1:]
    hand, auto = (statistics.median(column) for column in zip(*later, strict=True))
    print(f"first epoch, compiling: hand {first[0]:.1f} s, auto {first[1]:.1f} s")
    print(f"median later epoch: hand {hand:.2f} s, auto {auto:.2f} s, ratio {auto / hand:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
