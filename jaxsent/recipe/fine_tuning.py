"""Fine-tunes the transformer that teaches the bundled model. It needs the `encoders` extra."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import transformers

from jaxsent.recipe import everyday
from jaxsent.recipe.teacher_data import TrainingExample
from jaxsent.scales import ASPECT_LABELS, POLARITY_WORDS
from jaxsent.training.teacher import ASPECT_HEAD, has_bfloat16

_BATCH, _BATCHES_SORTED, _LEARNING_RATE = 24, 40, 4e-5
_STEPS_A_SAVE = 150


class _WithAspects(torch.nn.Module):
    """A classifier of texts, with a second head that reads the tokens of an aspect term."""

    def __init__(self, base: str) -> None:
        super().__init__()
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(base)
        self.classifier = transformers.AutoModelForSequenceClassification.from_pretrained(
            base,
            id2label=dict(enumerate(POLARITY_WORDS)),
            # One epoch cannot overfit, so dropout would only cost time.
            hidden_dropout_prob=0,
            attention_probs_dropout_prob=0,
        )
        self.aspect_head = torch.nn.Linear(self.classifier.config.hidden_size, len(ASPECT_LABELS))
        encoder = self.classifier.base_model
        for lowest in encoder.embeddings, encoder.encoder.layer[: len(encoder.encoder.layer) // 2]:
            lowest.requires_grad_(False)  # This saves time too.

    def forward(self, examples: Sequence[TrainingExample]) -> dict[str, torch.Tensor]:
        """Return −log P(an allowed level) for the texts, plus the cross-entropy of the aspects."""
        texts = [" " + example.text for example in examples]
        inputs = self.tokenizer(
            texts, padding=True, return_offsets_mapping=True, return_tensors="pt"
        )
        offsets = inputs.pop("offset_mapping") - 1
        output = self.classifier(**inputs.to(self.classifier.device), output_hidden_states=True)
        total = 0
        for example, logits, states, (starts, ends) in zip(
            examples, output.logits.float(), output.hidden_states[-1], offsets.mT, strict=True
        ):
            if example.allowed:
                total -= logits.log_softmax(0)[list(example.allowed)].logsumexp(0)
            for start, end, level in example.aspects:
                state = states[(starts < end) & (ends > start)].mean(0)
                total -= self.aspect_head(state).float().log_softmax(0)[level]
        return {"loss": total / _BATCH}


def fine_tune(
    examples: Sequence[TrainingExample],
    folder: Path,
    base: str,
    learning_rate: float = _LEARNING_RATE,
) -> None:
    """Train `base` for one epoch, and leave a classifier in `folder`. A killed run resumes."""
    transformers.set_seed(0)
    model, checkpoints = _WithAspects(base), folder / "checkpoints"
    arguments = transformers.TrainingArguments(
        checkpoints,
        num_train_epochs=1,
        per_device_train_batch_size=1,  # Each item of the data is a whole batch.
        learning_rate=learning_rate,
        warmup_steps=0.06,
        adam_beta2=0.98,
        weight_decay=0.01,
        max_grad_norm=2,
        use_cpu=not torch.cuda.is_available(),
        bf16=has_bfloat16(),
        logging_steps=25,
        save_steps=_STEPS_A_SAVE,
        save_total_limit=1,
        remove_unused_columns=False,
    )
    # A checkpoint's state is written last, so one without it was cut short.
    whole = [str(state.parent) for state in checkpoints.glob("*/trainer_state.json")]
    transformers.Trainer(
        model,
        arguments,
        data_collator=lambda batches: {"examples": [x for batch in batches for x in batch]},
        train_dataset=_batches(examples),
    ).train(resume_from_checkpoint=next(iter(whole), None))
    model.tokenizer.save_pretrained(folder)
    model.classifier.save_pretrained(folder)
    head = torch.vstack([model.aspect_head.weight.T, model.aspect_head.bias])
    np.save(folder / ASPECT_HEAD, head.detach().cpu().numpy())
    shutil.rmtree(checkpoints)


def _batches(examples: Sequence[TrainingExample]) -> list[list[TrainingExample]]:
    """Draw batches of texts that have a similar length, so that there is little padding."""
    shuffled, batches = everyday.sample(examples, len(examples)), []
    for first in range(0, len(shuffled), _BATCH * _BATCHES_SORTED):
        run = sorted(shuffled[first : first + _BATCH * _BATCHES_SORTED], key=lambda x: len(x.text))
        batches += [run[i : i + _BATCH] for i in range(0, len(run), _BATCH)]
    return batches
