"""Runs a model's encoder for prediction, with its updates merged into its weights."""

from collections.abc import Sequence

import jax
import numpy as np
from jaxtyping import Float

from jaxsent.applied.inference.encoders import Loaded
from jaxsent.applied.inference.overlap import fetch
from jaxsent.applied.inference.precision import precise
from jaxsent.applied.text.windows import Window
from jaxsent.batching.contexts import pack_windows
from jaxsent.models import encoder
from jaxsent.models.recursive import take

# A teacher reads each text twice, for its phrases and for its aspects. This many words are kept.
WORDS_KEPT = 50_000

read_sequences = jax.jit(precise(encoder.word_states))
_merged = jax.jit(precise(encoder.merged))

States = Float[np.ndarray, "words size"]


class StateReader:
    """Gives each word its state in its window.

    Attributes:
      frozen: the encoder as it was pretrained.
    """

    def __init__(
        self, frozen: Loaded, updates: encoder.Updates | None, bfloat16: bool = False
    ) -> None:
        self.frozen, self._weights = frozen, frozen.weights
        if updates:
            layers = tuple(map(_merged, frozen.weights.layers, updates))
            self._weights = frozen.weights._replace(layers=layers)
        if bfloat16:
            self._weights = encoder.in_bfloat16(self._weights)
        self._recent: dict[bytes, States] = {}

    def states(self, windows: Sequence[Window]) -> list[States]:
        """Return the states of the words of each window."""
        keys = [window.subwords.tobytes() + window.spans.tobytes() for window in windows]
        found = {key: own for key in keys if (own := self._recent.get(key)) is not None}
        new = {key: window for key, window in zip(keys, windows, strict=True) if key not in found}
        if new:
            found.update(zip(new, self._computed(list(new.values())), strict=True))
            words, kept = 0, {}
            for key, own in reversed((self._recent | found).items()):
                if (words := words + len(own)) > WORDS_KEPT:
                    break
                kept[key] = own
            self._recent = dict(reversed(kept.items()))
        return [found[key] for key in keys]

    def _computed(self, windows: Sequence[Window]) -> list[States]:
        """Run the sequences in full blocks and then singly, so that two programs serve."""
        contexts, slots = pack_windows(windows)
        count, block = len(contexts.subwords), 8 if jax.default_backend() == "cpu" else 32
        whole = count - count % block
        parts = [slice(at, at + block) for at in range(0, whole, block)]
        parts += [slice(at, at + 1) for at in range(whole, count)]
        by_slot = np.concatenate(
            [fetch(read_sequences(self._weights, None, take(contexts, part))) for part in parts]
        )
        return [by_slot[own] for own in slots]
