"""Chooses the settings of the treebank's small neural rows, by a random search on dev.

usage: python launch/search.py CONFIG... [--seeds=4] [--workdir=runs/search]

Every config has the same budget. It draws 32 settings, log-uniformly, and trains each for ten
epochs. One run's figure is partly luck, so the best four are then trained with four seeds, beside
the config as it stands. The best mean wins. The test trees are never read.
"""

import argparse
import logging
import statistics

import numpy as np

import jaxsent

TRIALS, EPOCHS, LEADERS = 32, 10, 4

# The ranges of each recipe. Names that are joined by "=" share one value.
PAPER = {"learning_rate": (0.015, 0.15), "l2=l2_words=l2_tensor": (0.0001, 0.01)}
PLAIN = {
    "learning_rate": (0.02, 0.15),
    "l2": (0.0003, 0.03),
    "l2_words": (0.0001, 0.003),
    "l2_tensor": (0.01, 0.3),
    "rare_dropout": (0.15, 1),
}
TUNED = PLAIN | {
    "l2": (0.0001, 0.01),
    "word_rate": (2, 15),
    "tensor_rate": (0.03, 0.3),
    "dropout": (0.1, 0.4),
    "rare_dropout": (0.3, 2),
}
# The vector average has no cell. Its two rows have other optimisers, and so other ranges.
AVERAGE = {"l2_words": (0.000001, 0.001), "rare_dropout": (0.15, 2)}
WITH_TANH = AVERAGE | {"learning_rate": (0.03, 0.5), "word_rate": (20, 300)}
LINEAR = AVERAGE | {"learning_rate": (0.001, 0.02), "word_rate": (0.5, 10)}
RANGES = {"paper": PAPER, "plain": PLAIN, "linear": LINEAR, "average": WITH_TANH}
# The lifted cell is trained by Adam.
RANGES["lifted"] = TUNED | {"learning_rate": (0.001, 0.01), "l2": (0.00001, 0.001)}


def drawn(config: str) -> list[dict]:
    """Return the settings to try. Every cell is given the same ones."""
    ranges = RANGES.get(config.removesuffix("_binary").split("_")[-1], TUNED)
    low, high = np.log(list(ranges.values())).T
    return [
        {"epochs": EPOCHS}
        | {
            name: float(f"{value:.2g}")
            for names, value in zip(ranges, values, strict=True)
            for name in names.split("=")
            if "rntn" in config or "tensor" not in name
        }
        for values in np.exp(np.random.RandomState(0).uniform(low, high, (TRIALS, len(ranges))))
    ]


def merit(run: dict) -> float:
    """Return a run's dev accuracy on all nodes plus that on roots, which also chooses its epoch."""
    if run["error"]:
        return 0
    return (run.get("dev_fine_all") or run["dev_binary_all"]) + run["dev_accuracy"]


def search(config: str, seeds: int, workdir: str) -> None:
    """Print the leaders, best first, as flags."""
    trials = drawn(config)
    runs = jaxsent.sweep(config, trials, workdir=workdir)
    best = np.argsort([-merit(run) for run in runs], kind="stable")[:LEADERS]
    leaders = [{}, *(trials[i] for i in best)]
    again = [settings | {"seed": seed} for settings in leaders for seed in range(seeds)]
    merits = np.reshape(
        list(map(merit, jaxsent.sweep(config, again, workdir=workdir))), (-1, seeds)
    )
    for own, settings in sorted(
        zip(merits.tolist(), leaders, strict=True), key=lambda x: -sum(x[0])
    ):
        flags = " ".join(f"--{name}={value}" for name, value in settings.items()) or "as it stands"
        print(f"{config}  {statistics.mean(own):.2f} ± {statistics.stdev(own):.2f}  {flags}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("configs", nargs="+", metavar="CONFIG")
    parser.add_argument("--seeds", type=int, default=4, help="More, if some runs collapse.")
    parser.add_argument("--workdir", default="runs/search")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("jaxsent").setLevel(logging.INFO)
    for name in arguments.configs:
        search(name, arguments.seeds, arguments.workdir)
