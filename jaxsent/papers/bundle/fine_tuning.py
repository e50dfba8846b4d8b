"""Fine-tunes the transformer that teaches the bundled model. It needs the `encoders` extra."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxsent.files import PathLike
from jaxsent.papers import everyday
from jaxsent.text.tokens import as_typed
from jaxsent.training.teacher import TERMS, has_bfloat16

BASE = "FacebookAI/roberta-base"
_LEVELS, _SIDES = 5, 3
_FROZEN_LAYERS = 4  # The lowest, to save time.
_BATCH, _BATCHES_SORTED, _STEP_SIZE, _WARM_UP = 28, 40, 4e-5, 0.06
_STEPS_A_SAVE = 200
_LONGEST = 200  # Characters.
_ROWS = dict(
    zip(everyday.WITH_TRAINING_ROWS, (2500, 3000, 1600, 1200, 400, 2500, 1100, 400), strict=True)
)
_STARS: dict[int, tuple[int, ...]] = {stars: (stars - 1,) for stars in range(1, 6)}

_log = logging.getLogger(__name__)


class Lesson(NamedTuple):
    """A text, the levels that its label allows, and (start, end, side) for each of its terms."""

    text: str
    allowed: tuple[int, ...]
    terms: tuple[tuple[int, int, int], ...] = ()


def fine_tune(lessons: Sequence[Lesson], folder: Path, base: str = BASE) -> None:
    """Makes one pass, and leaves a Hugging Face classifier in `folder`. A killed run resumes."""
    import torch
    import transformers

    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    names = dict(enumerate(["very negative", "negative", "neutral", "positive", "very positive"]))
    model = transformers.AutoModelForSequenceClassification.from_pretrained(base, id2label=names)
    model.eval()  # One pass cannot overfit, so dropout would only cost time.
    for part in model.base_model.embeddings, model.base_model.encoder.layer[:_FROZEN_LAYERS]:
        part.requires_grad_(False)
    terms = torch.nn.Linear(model.config.hidden_size, _SIDES)
    both = torch.nn.ModuleList([model, terms])
    moving = [p for p in both.parameters() if p.requires_grad]
    optimizer = torch.optim.AdamW(moving, _STEP_SIZE, (0.9, 0.98), fused=True)

    folder.mkdir(parents=True, exist_ok=True)
    done, saved = 0, folder / "resume.pt"
    if saved.exists():
        done, weights, moments = torch.load(saved)
        both.load_state_dict(weights)
        optimizer.load_state_dict(moments)
    batches, losses = _batches(lessons), []
    for step, batch in enumerate(batches[done:], start=done + 1):
        share = step / len(batches)
        optimizer.param_groups[0]["lr"] = _STEP_SIZE * min(share / _WARM_UP, 1.02 - share)
        loss = _loss(tokenizer, model, terms, batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(moving, 2.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        if step % 25 == 0:
            _log.info(
                "teacher: step %d of %d, loss %.3f", step, len(batches), np.mean(losses[-25:])
            )
        if step % _STEPS_A_SAVE == 0:
            torch.save((step, both.state_dict(), optimizer.state_dict()), folder / "partial.pt")
            (folder / "partial.pt").replace(saved)
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)
    np.save(folder / TERMS, torch.vstack([terms.weight.T, terms.bias]).detach().numpy())
    saved.unlink(missing_ok=True)


def _batches(lessons: Sequence[Lesson]) -> list[list[Lesson]]:
    """In a random order, with texts of like length together."""
    rng = np.random.default_rng(0)
    shuffled, batches = [lessons[i] for i in rng.permutation(len(lessons))], []
    for first in range(0, len(shuffled), size := _BATCH * _BATCHES_SORTED):
        run = sorted(shuffled[first : first + size], key=lambda lesson: len(lesson.text))
        batches += [run[i : i + _BATCH] for i in range(0, len(run), _BATCH)]
    return [batches[i] for i in rng.permutation(len(batches))]


def _loss(tokenizer: Any, model: Any, terms: Any, batch: Sequence[Lesson]) -> Any:
    """Minus the log of the allowed levels' probability, plus the terms' cross-entropy."""
    import torch

    total = 0
    lengths = [len(ids) for ids in tokenizer([" " + lesson.text for lesson in batch])["input_ids"]]
    for half in np.array_split(np.argsort(lengths), min(2, len(batch))):  # For less padding.
        lessons = [batch[i] for i in half]
        texts = [" " + lesson.text for lesson in lessons]
        inputs = tokenizer(texts, padding=True, return_offsets_mapping=True, return_tensors="pt")
        offsets = inputs.pop("offset_mapping") - 1
        with torch.autocast("cpu", enabled=has_bfloat16()):
            output = model(**inputs, output_hidden_states=True)
        log_ps, all_states = output.logits.float().log_softmax(1), output.hidden_states[-1].float()
        for lesson, log_p, states, (starts, ends) in zip(
            lessons, log_ps, all_states, offsets.mT, strict=True
        ):
            if lesson.allowed:
                total -= log_p[list(lesson.allowed)].logsumexp(0)
            for start, end, side in lesson.terms:
                state = states[(starts < end) & (ends > start)].mean(0)
                total -= torch.log_softmax(terms(state), 0)[side]
    return total / _BATCH


def lessons(data_dir: PathLike | None) -> list[Lesson]:
    """Short rows of each domain, the treebank's sentences and short phrases, and MAMS's terms."""
    found = []
    for domain, count in _ROWS.items():
        rows = [row for row in everyday.rows(data_dir, domain, "train") if len(row[0]) <= _LONGEST]
        allowed = _STARS if domain in everyday.IN_STARS else {-1: (0, 1), 0: (2,), 1: (3, 4)}
        found += [Lesson(text, allowed[label]) for text, label in everyday.sample(rows, count)]
    trees = everyday.treebank(data_dir, "train")
    phrases = list(dict.fromkeys(p for tree in trees for p in tree.phrases() if len(p.words) <= 8))
    examples = everyday.sample(trees, 6000) + everyday.sample(phrases, 5000)
    found += [Lesson(as_typed(e.words), e.labels[-1:]) for e in examples]
    terms: dict[str, list[tuple[int, int, int]]] = {}
    for row in everyday.records(data_dir, "aspects/mams-train.csv"):
        terms.setdefault(row["text"], []).append(
            (int(row["start"]), int(row["end"]), int(row["label"]) + 1)
        )
    short = [(text, tuple(own)) for text, own in terms.items() if len(text) <= _LONGEST]
    return found + [Lesson(text, (), own) for text, own in everyday.sample(short, 2400)]
