"""Labels texts with a Hugging Face classifier. It needs the `encoders` extra."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxsent import scales
from jaxsent.errors import JaxsentError, log
from jaxsent.files import PathLike
from jaxsent.text import huggingface
from jaxsent.text.examples import Label

# Beside a classifier: the matrix from a token's last state, and a 1, to the logits of an aspect.
ASPECT_HEAD = "aspects.npy"
_MOST_TOKENS = 128
_BAD_AND_GOOD = ("This is terrible, a very bad result.", "This is excellent, a very good result.")


class TeacherOutput(NamedTuple):
    """A text's logits and, with an `ASPECT_HEAD`, each token's start, end and aspect logits."""

    logits: Float[np.ndarray, " levels"]
    tokens: Float[np.ndarray, "tokens 5"]


class Teacher:
    """A classifier whose `labels` are its own, from the most negative up.

    Args:
      name: a model on the hub, or a folder.
      labels: the order of its labels, if their names do not tell.
      quick: whether to compute in bfloat16, on a processor that has it.
    """

    def __init__(
        self, name: PathLike, labels: str | Sequence[Label] = "", quick: bool = False
    ) -> None:
        self._name, self._quick = os.fspath(name), quick
        self._tokenizer, self._model = huggingface.load(
            self._name, "teacher", "AutoModelForSequenceClassification"
        )
        if not any("Classification" in own for own in self._model.config.architectures or ()):
            raise JaxsentError(f"--teacher={name} has not been trained to classify texts")
        names = [scales.as_label(x) for _, x in sorted(self._model.config.id2label.items())]
        if self._model.config.problem_type == "regression" or len(names) < 2:
            raise JaxsentError(f"--teacher={name} predicts a number; it must be a classifier")
        stated = scales.stated(labels if isinstance(labels, str) else scales.as_flag(labels))
        self.labels = _scale(names, stated, self._name)
        self._order = [list(map(scales.key, names)).index(scales.key(x)) for x in self.labels]
        path = Path(name).expanduser() / ASPECT_HEAD
        self._aspect_head = np.load(path) if path.is_file() else None
        if not stated and not set(map(scales.key, names)) <= set(scales.POLARITY_WORDS):
            self._check_order()

    def _check_order(self) -> None:
        """Refuse an order that was guessed from numbers, unless two plain sentences bear it out."""
        outputs = self.predict(_BAD_AND_GOOD)
        bad, good = (int(outputs[text].logits.argmax()) for text in _BAD_AND_GOOD)
        if scales.signs(len(self.labels))[[bad, good]].tolist() != [-1, 1]:
            raise JaxsentError(
                f"{self._name} calls a bad text {self.labels[bad]} and a good one "
                f"{self.labels[good]}, so its labels do not run {scales.as_flag(self.labels)}; "
                "list them all in --labels, the most negative first"
            )
        log.info("Taking the teacher's labels to run %s", scales.as_flag(self.labels))

    def predict(self, texts: Sequence[str]) -> dict[str, TeacherOutput]:
        """Return its output for each distinct text, from the cache if it is there."""
        purpose = "quick labels" if self._quick else "labels"
        is_multi_label = self._model.config.problem_type == "multi_label_classification"
        outputs = {}
        for text, numbers in huggingface.cached_outputs(
            self._name, purpose, texts, self._run
        ).items():
            logits, tokens = numbers[self._order], numbers[len(self.labels) :].reshape(-1, 5)
            if (
                is_multi_label
            ):  # Each label has a sigmoid, and a softmax of their logs rescales them.
                logits = -np.logaddexp(0, -logits)
            outputs[text] = TeacherOutput(logits, tokens)
        return outputs

    def _run(self, texts: list[str]) -> Iterator[dict[str, huggingface.Output]]:
        """Yield the logits of a batch at a time, each followed by the numbers of its tokens."""
        import torch

        model, has_aspects = self._model, self._aspect_head is not None
        if torch.cuda.is_available():
            model.cuda()
        elif self._quick and has_bfloat16():
            model.bfloat16()
        tokens = self._tokenizer(
            [" " + text for text in texts],
            truncation=True,
            max_length=_MOST_TOKENS,
            return_offsets_mapping=has_aspects,
        )
        for batch in huggingface.by_length(tokens.input_ids):
            ids = torch.tensor([tokens.input_ids[i] for i in batch], device=model.device)
            with torch.inference_mode():
                output = model(input_ids=ids, output_hidden_states=has_aspects)
            numbers = output.logits.float().cpu().numpy()
            if self._aspect_head is not None:
                states = output.hidden_states[-1].float().cpu().numpy()
                logits = states @ self._aspect_head[:-1] + self._aspect_head[-1]
                offsets = np.array([tokens.offset_mapping[i] for i in batch]) - 1
                numbers = np.hstack([numbers, np.dstack([offsets, logits]).reshape(len(batch), -1)])
            yield dict(zip([texts[i] for i in batch], numbers, strict=True))


def has_bfloat16() -> bool:
    """Say whether the processor multiplies in bfloat16, which doubles a transformer's speed."""
    import torch

    found: dict[str, bool] = getattr(torch.cpu, "get_capabilities", dict)()
    return any(has for name, has in found.items() if name.endswith("bf16"))


def _scale(names: list[Label], stated: scales.Scale, teacher: str) -> scales.Scale:
    """Put the teacher's labels in order, from the most negative up."""
    keys = set(map(scales.key, names))
    if stated and keys == set(map(scales.key, stated)):
        return stated
    if not stated and keys <= set(scales.POLARITY_WORDS):
        return tuple(word for word in scales.POLARITY_WORDS if word in keys)
    found = {name: re.search(r"(?<![A-Za-z])-\d+|\d+", str(name)) for name in names}
    numbers = {name: int(match[0]) for name, match in found.items() if match}
    if not stated and len(set(numbers.values())) == len(names):
        return tuple(sorted(names, key=numbers.__getitem__))
    raise JaxsentError(
        f"{teacher} has the labels {scales.as_flag(names)}; list them all in --labels, the most "
        "negative first"
    )
