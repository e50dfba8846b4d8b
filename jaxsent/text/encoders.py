"""Makes static word embeddings from a Hugging Face encoder: its mean output on each word alone."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float

from jaxsent import files
from jaxsent.text import huggingface
from jaxsent.text.huggingface import Output

_MOST_TOKENS = 32
_MOST_COMMON_WORDS = 30_000  # A multilingual tokenizer has far more.


def encoder_vectors(
    name: str, training_words: Sequence[str]
) -> tuple[list[str], Float[np.ndarray, "words size"]]:
    """Return vectors for the whole words of the encoder's tokenizer, and for `training_words`."""
    loaded = functools.cache(lambda: huggingface.load(name, "vectors"))

    def list_common_words(keys: list[str]) -> Iterator[dict[str, Output]]:
        """List the tokens that the tokenizer keeps in one piece, as the numbers of their JSON."""
        tokenizer, _ = loaded()
        texts = tokenizer.batch_decode(
            [[i] for i in range(len(tokenizer))], skip_special_tokens=True
        )
        words = list(dict.fromkeys(t.strip().lower() for t in texts if t.strip().isalpha()))
        tokens = tokenizer([" " + word for word in words], add_special_tokens=False)["input_ids"]
        whole = [word for word, ids in zip(words, tokens, strict=True) if len(ids) == 1]
        yield {"": files.to_bytes(whole[:_MOST_COMMON_WORDS])}

    def encode(words: list[str]) -> Iterator[dict[str, Output]]:
        spaced = huggingface.mean_states(*loaded(), [" " + word for word in words], _MOST_TOKENS)
        return ({text[1:]: state for text, state in batch.items()} for batch in spaced)

    listed = huggingface.cached_outputs(name, "words", [""], list_common_words)[""]
    words = [*files.from_bytes(listed.astype(np.uint8)), *training_words]
    vectors = huggingface.cached_outputs(name, "vectors", words, encode)
    return list(vectors), np.array(list(vectors.values()), np.float16)
