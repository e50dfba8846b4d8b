"""Checks and times jaxsent on whatever device JAX finds, and writes one report.

It needs no network and no data. `launch/accelerator.sh` runs it.
"""

import argparse
import importlib.util
import json
import platform
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

import jaxsent
from jaxsent.applied.inference.model import as_model
from jaxsent.applied.report.grids import markdown_grid

_TREE_MODELS = "rnn", "mvrnn", "rntn", "tree_lstm", "lifted"
_TREEBANK_TREES, _TEXTS = 8544, 6000
_SEEDS = 4, 128  # On a CPU, and on an accelerator.
_WORDS = 15_000
# An accelerator adds in another order, which can tip a parse that was nearly a tie.
_USUAL_GAP, _MOST_CHANGED = 1e-4, 0.002


class Finding(NamedTuple):
    """A row of the report."""

    what: str
    found: str
    passed: bool = True


class Checks:
    """The stages, on made-up trees and texts whose sizes are those of the treebank's."""

    def __init__(self, scratch: Path, is_small: bool) -> None:
        self.scratch, self.is_small, self.draw = scratch, is_small, random.Random(0)
        self.words = [word for word in jaxsent.load().vocabulary.entries if word.isalpha()]
        self.draw.shuffle(self.words)
        self.trees = scratch / "trees"
        self.trees.mkdir()
        count = 40 if is_small else _TREEBANK_TREES
        for split, size in ("train", count), ("dev", count // 8), ("test", 2):
            lines = (self._tree(self._sentence()) + "\n" for _ in range(size))
            (self.trees / f"{split}.txt").write_text("".join(lines), encoding="utf-8")
        self.sizes: dict[str, Any] = {"dim": 4} if is_small else {}

    def _sentence(self) -> list[str]:
        """Draw words by Zipf's law."""
        length = round(self.draw.triangular(2, 42, 14))
        return [self.words[int(_WORDS ** self.draw.random())] for _ in range(length)]

    def _tree(self, words: list[str]) -> str:
        """Label a phrase by its first word's length, so that there is something to learn."""
        label = len(words[0]) % 5
        if len(words) == 1:
            return f"({label} {words[0]})"
        cut = self.draw.choice([1, self.draw.randrange(1, len(words))])
        return f"({label} {self._tree(words[:cut])} {self._tree(words[cut:])})"

    def _texts(self, count: int) -> list[str]:
        return [" ".join(self._sentence()) + "." for _ in range(4 if self.is_small else count)]

    def scores(self) -> Iterator[Finding]:
        """Compare the bundled model's scores with those of another process, on the CPU."""
        texts = self._texts(1000)
        flags = "--device=cpu", "--format=json", "--nophrases"
        lines = subprocess.check_output(
            [sys.executable, "-m", "jaxsent", "predict", *flags], input="\n".join(texts).encode()
        )
        on_cpu, here = map(json.loads, lines.splitlines()), jaxsent.load().predict(texts)
        pairs = list(zip(here, on_cpu, strict=True))
        gaps = [abs(ours.score - theirs["score"]) for ours, theirs in pairs if ours.score]
        changed = np.mean([ours.polarity != theirs["polarity"] for ours, theirs in pairs])
        yield Finding(
            f"the bundled model against the CPU, on {len(texts):,} texts",
            f"the median gap in score is {np.median(gaps):.1e} and the largest {max(gaps):.1e}; "
            f"{changed:.1%} change polarity",
            bool(np.median(gaps) < _USUAL_GAP and changed <= _MOST_CHANGED),
        )

    def prediction(self) -> Iterator[Finding]:
        """Time the bundled model on texts that it has not seen."""
        model, texts = jaxsent.load(), self._texts(_TEXTS)
        if not self.is_small:
            yield Finding("warming up", f"{_timed(model.warm_up):.1f} s")
        seconds = _timed(lambda: model.predict(texts, phrases=False))
        yield Finding("prediction on unseen text", f"{len(texts) / seconds:,.0f} texts a second")

    def epochs(self) -> Iterator[Finding]:
        """Train each tree model for two epochs, of which the first compiles."""
        for name in _TREE_MODELS[:1] if self.is_small else _TREE_MODELS:
            epochs: list[jaxsent.Model] = []
            vectors = {"vectors": "bundled"} if name in ("tree_lstm", "lifted") else {}
            settings = {"model": name, "epochs": 2, **vectors, **self.sizes}
            jaxsent.train(data=self.trees, callback=epochs.append, **settings)
            first, second = (model.metrics for model in epochs)
            yield Finding(
                f"an epoch of {name}",
                f"{second['train_seconds']:.1f} s, and {first['train_seconds']:.1f} s with "
                f"compiling; the loss went from {first['train_loss']:.3f} to "
                f"{second['train_loss']:.3f}",
                second["train_loss"] < first["train_loss"],
            )

    def sweep(self) -> Iterator[Finding]:
        """Time a population of seeds, and PyTorch on one seed, on the same device."""
        name, seeds = (
            ("rnn", 2) if self.is_small else ("rntn", _SEEDS[jax.default_backend() != "cpu"])
        )
        settings = {
            "model": name,
            "data": self.trees,
            "epochs": 2 if self.is_small else 12,
            **self.sizes,
        }
        runs: list[dict[str, Any]] = []
        over, folder = {"seed": range(seeds)}, self.scratch / "sweep"
        seconds = _timed(lambda: runs.extend(jaxsent.sweep(None, over, workdir=folder, **settings)))
        each = seconds / seeds / settings["epochs"]
        yield Finding(
            f"a sweep of {seeds} seeds of {name}, {settings['epochs']} epochs each",
            f"{seconds:.1f} s with reading, compiling and saving, or {each:.3g} s for a run's "
            f"epoch; {self._in_pytorch(name)}",
            not any(run["error"] for run in runs),
        )

    def _in_pytorch(self, name: str) -> str:
        if name != "rntn" or not importlib.util.find_spec("torch"):
            return "PyTorch was not timed"
        import torch

        from benchmarks.peers import one_by_one, torch_trees

        device = "cuda" if jax.default_backend() == "gpu" else "cpu"
        if device == "cuda" and not torch.cuda.is_available():
            return "PyTorch has no build for this device"
        model = as_model(jaxsent.initialise(model=name, data=self.trees))
        with torch.device(device):
            trainer = torch_trees.Trainer(
                name, model.params, one_by_one(model.dataset(self.trees)), True
            )

            def epoch() -> None:
                trainer.epoch(model.config.batch_size)
                trainer.bias.sum().item()  # It waits for the device.

            seconds = [_timed(epoch) for _ in range(2)]
        return f"PyTorch takes {min(seconds):.3g} s for one on {device}"

    def gradients(self) -> Iterator[Finding]:
        """Check the hand-derived gradients."""
        result = jaxsent.gradcheck("bag_of_words" if self.is_small else None)
        where = ", on the host's CPU" if jax.default_backend() == "tpu" else ""
        found = f"{len(result['checks'])} gradients were checked in float64{where}"
        yield Finding("gradient checks", found, result["passed"])


def _timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _report(findings: dict[str, list[Finding]]) -> str:
    device = jax.devices()[0]
    rows = [
        [what, "passed" if passed else "FAILED", found]
        for own in findings.values()
        for what, found, passed in own
    ]
    return (
        f"# jaxsent {jaxsent.__version__} on {device.device_kind}\n\n"
        f"Devices: {jax.device_count()} of the platform {device.platform}. JAX {jax.__version__}, "
        f"Python {platform.python_version()}, {platform.machine()}. The trees and the texts are "
        f"made up.\n\n{markdown_grid([['check', 'result', 'found'], *rows], prose=True)}\n"
    )


def main(output: Path, small: bool) -> int:
    """Run every stage, and rewrite the report after each, so that a time limit loses nothing."""
    with tempfile.TemporaryDirectory() as scratch:
        checks = Checks(Path(scratch), small)
        stages = checks.scores, checks.prediction, checks.epochs, checks.sweep, checks.gradients
        findings = {s.__name__: [Finding(s.__name__, "it did not finish", False)] for s in stages}
        output.write_text(_report(findings), encoding="utf-8")
        for stage in stages:
            own = findings[stage.__name__]
            try:
                for finding in stage():
                    own.insert(-1, finding)
                    output.write_text(_report(findings), encoding="utf-8")
                own.pop()
            except Exception as error:  # Whatever the device raises belongs in the report.
                own[-1] = Finding(stage.__name__, f"{type(error).__name__}: {error}"[:500], False)
            output.write_text(_report(findings), encoding="utf-8")
    print(_report(findings))
    return int(not all(finding.passed for own in findings.values() for finding in own))


if __name__ == "__main__":
    parser = argparse.ArgumentParser("launch/accelerator.sh", description=__doc__)
    parser.add_argument("--output", type=Path, default="device-report.md", help="The report.")
    parser.add_argument("--small", action="store_true", help="Run a little of each stage.")
    sys.exit(main(**vars(parser.parse_args())))
