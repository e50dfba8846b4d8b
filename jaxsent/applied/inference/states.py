"""Runs a model's encoder for prediction, with its updates merged into its weights."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxsent.applied.text.encoders import Loaded, Window
from jaxsent.batching.contexts import LENGTH, Contexts
from jaxsent.corpora.encoding import window_slots
from jaxsent.models import encoder
from jaxsent.models.network import precise
from jaxsent.training.compiling import UNTUNED, Program

_read_sequences = Program(precise(encoder.word_states), 0, cpu={}, gpu=UNTUNED)
_merged = jax.jit(precise(encoder.merged))


@functools.partial(jax.jit, donate_argnums=0)
def _placed(found: Array, states: Array, places: Int[Array, " slots"]) -> Array:
    return found.at[places].set(states, mode="drop")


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

    def states(self, windows: Sequence[Window], size: int) -> Float[Array, "size d"]:
        """Return the states of the windows' words in turn, padded to `size`, on the device.

        The sequences go in blocks of one size, and then singly, so that two programs serve. An
        accelerator is quicker with a padded block than with several lone sequences.
        """
        is_cpu = jax.default_backend() == "cpu"
        slots, places = _first_fit(windows, size)
        count, block = int(np.count_nonzero(slots.any(axis=(1, 2)))), 8 if is_cpu else 16
        in_blocks = count - count % block if is_cpu or count % block <= 2 else count
        parts = [np.arange(at, at + block) for at in range(0, in_blocks, block)]
        parts += [np.array([at]) for at in range(in_blocks, count)]
        found = jnp.zeros((size, self._weights.tokens.shape[1]), jnp.float32)
        for part in (own.clip(0, count) for own in parts):
            contexts = Contexts(*np.moveaxis(slots[part], 2, 0))
            states = _read_sequences(self._weights, None, contexts)
            found = _placed(found, states, places[part].ravel())
        return found


def _first_fit(
    windows: Sequence[Window], size: int
) -> tuple[Int[np.ndarray, "sequences length 4"], Int[np.ndarray, "sequences length"]]:
    """Put each window, longest first, in the first sequence that has room for it.

    The encoder is so slow that this close fit is worth finding on the host.

    Returns:
      The sequences, of which the last are empty, and which word each slot has, or else `size`.
    """
    by_window = list(map(window_slots, windows))
    firsts = np.cumsum([0, *(len(window.spans) for window in windows)]).tolist()
    used = np.zeros(len(windows) + 1, int)
    slots = np.zeros((len(used), LENGTH, 4), np.int32)
    places = np.full((len(used), LENGTH), size, np.int32)
    for i in sorted(range(len(windows)), key=lambda i: -len(by_window[i])):
        sequence = np.argmax(used + len(by_window[i]) <= LENGTH)
        at, words = used[sequence], np.arange(firsts[i], firsts[i + 1])
        slots[sequence, at : at + len(by_window[i])] = by_window[i]
        places[sequence, at : at + len(words)] = words
        used[sequence] += len(by_window[i])
    return slots, places
