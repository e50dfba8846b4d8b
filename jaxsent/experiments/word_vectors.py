"""Makes the static word embeddings that `--vectors` names, from a file or from an encoder."""

import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxsent import files
from jaxsent.applied.inference.states import StateReader
from jaxsent.applied.text import huggingface
from jaxsent.applied.text.encoders import UnsupportedEncoderError, open_encoder
from jaxsent.applied.text.huggingface import Output
from jaxsent.applied.text.vector_files import read_vectors
from jaxsent.applied.text.vectors import Vectors
from jaxsent.errors import JaxsentError

_MOST_TOKENS = 64
_MOST_COMMON_WORDS = 30_000  # A multilingual tokeniser has far more.


class TextEncoder(NamedTuple):
    """An encoder of any family.

    Attributes:
      pieces: the text of each of its subwords.
      subwords_of: splits a word that stands alone.
      mean_states: yields the mean of its last states on each text, some texts at a time.
    """

    pieces: Sequence[str]
    subwords_of: Callable[[str], Sequence[int]]
    mean_states: Callable[[list[str]], Iterator[dict[str, Output]]]


def load_vectors(source: str, training_words: Sequence[str], components: int = 0) -> Vectors:
    """Load what `--vectors` names, and standardise it by the statistics of the training words.

    With `components`, only so many of their principal components are kept.
    """
    path = Path(source).expanduser()
    if path.is_file() or path.parent.is_file():
        words, matrix = read_vectors(path, training_words)
    elif not path.exists() and (
        path.suffix in (".txt", ".vec", ".bin", ".gz", ".zip") or source.startswith(tuple("./~"))
    ):
        raise JaxsentError(f"--vectors={source}: there is no such file or folder")
    else:
        words, matrix = encoder_vectors(source, training_words)
    return Vectors(tuple(words), standardised(words, matrix, training_words, components))


def standardised(
    words: Sequence[str], matrix: np.ndarray, training_words: Sequence[str], components: int
) -> Float[np.ndarray, "words size"]:
    """Centre and scale some words' embeddings, and keep any number of `components` but 0."""
    wanted = set(training_words)
    trained = np.array([word in wanted for word in words])
    trained |= np.count_nonzero(trained) < 2  # Too few to have a spread, so all the words stand in.
    matrix = matrix - matrix[trained].mean(axis=0, dtype=np.float32)
    if 0 < components < matrix.shape[1]:
        _, axes = np.linalg.eigh(matrix[trained].T @ matrix[trained])
        # Turned at random, so that every entry has a like size and dropout costs each the same.
        turn, _ = np.linalg.qr(np.random.RandomState(0).normal(size=(components, components)))
        matrix = matrix @ (axes[:, -components:] @ turn).astype(np.float32)
    spread = float(np.std(matrix[trained])) or 1.0
    return np.clip(matrix / spread, -1e4, 1e4).astype(np.float16)


def text_encoder(name: str, flag: str) -> TextEncoder:
    """Load an encoder to be run in JAX or, if it is of another family, in PyTorch."""
    try:
        reader = StateReader(open_encoder(name).load(), None)
    except UnsupportedEncoderError:
        tokenizer, model = huggingface.load(name, flag)
        encoder = model.get_encoder() if model.config.is_encoder_decoder else model
        return TextEncoder(
            tokenizer.batch_decode([[i] for i in range(len(tokenizer))], skip_special_tokens=True),
            lambda word: tokenizer(" " + word, add_special_tokens=False).input_ids,
            lambda texts: huggingface.outputs_of(
                tokenizer,
                lambda ids: encoder(input_ids=ids).last_hidden_state.mean(dim=1),
                texts,
                _MOST_TOKENS,
            ),
        )
    tokeniser = reader.frozen.tokeniser

    def mean_states(texts: list[str]) -> Iterator[dict[str, Output]]:
        windows = [tokeniser.as_one_word(text, _MOST_TOKENS) for text in texts]
        yield dict(zip(texts, np.asarray(reader.states(windows, len(texts))), strict=True))

    return TextEncoder(tokeniser.pieces(), tokeniser.subwords_of, mean_states)


def encoder_vectors(
    name: str, training_words: Sequence[str]
) -> tuple[list[str], Float[np.ndarray, "words size"]]:
    """Return the encoder's mean output on each of its whole words, and on `training_words`."""
    loaded = functools.cache(lambda: text_encoder(name, "vectors"))

    def list_common_words(keys: list[str]) -> Iterator[dict[str, Output]]:
        """List the words that the tokeniser keeps in one piece, as the numbers of their JSON."""
        words = dict.fromkeys(t.strip().lower() for t in loaded().pieces if t.strip().isalpha())
        whole = [word for word in words if len(loaded().subwords_of(word)) == 1]
        yield {"": files.to_bytes(whole[:_MOST_COMMON_WORDS])}

    key = huggingface.version(name)
    listed = huggingface.cached_outputs(key, "words", [""], list_common_words)[""]
    words = [*files.from_bytes(listed.astype(np.uint8)), *training_words]
    vectors = huggingface.cached_outputs(key, "vectors", words, lambda w: loaded().mean_states(w))
    return list(vectors), np.array(list(vectors.values()), np.float16)
