"""Runs a network on texts: one program for each batch, from the words' numbers to their scores.

A program is only dispatched here. The function that comes back waits for its result, so the caller
can prepare the next batch while the device works on this one.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from jaxsent.applied.inference import buckets
from jaxsent.applied.inference.buckets import Bucket
from jaxsent.applied.inference.reading import Reader
from jaxsent.applied.inference.states import StateReader
from jaxsent.applied.text.examples import Example
from jaxsent.batching.batches import Batch, Shape, pack
from jaxsent.batching.dataset import NO_ROW, Dataset, Examples, Lexicon, Ragged
from jaxsent.corpora import encoding
from jaxsent.models import network, parser
from jaxsent.models.network import Network, precise
from jaxsent.models.parts import HeadOutput, Params
from jaxsent.models.recursive import take
from jaxsent.training.compiling import UNTUNED, Options, Program


class Sentences(NamedTuple):
    """What a parser needs in order to parse some texts.

    Attributes:
      joins: for each sentence, the start and the end of the node that splits at its first word.
    """

    params: Params
    data: Dataset
    joins: Int[np.ndarray, "sentences 2"]


def _packed(net: Network, shape: Shape, data: Dataset) -> tuple[Batch, Int[Array, " outputs"]]:
    """Pack all of a padded dataset."""
    return pack(net.composition.layout, data, jnp.arange(len(data.ids)), shape)


def _parse(net: Network, bucket: Bucket, sentences: Sentences) -> Int[Array, "words 3"]:
    """Return the `Examples.structure` of the texts' best trees."""
    params, data, joins = sentences
    batch, _ = _packed(net, bucket.for_parser(), data)
    logits = network.outputs(net, network.for_batch(params, batch), batch) + params.head[None]
    starts, ends = parser.parse(logits, batch.layout)
    is_word = batch.layout.words.ravel() >= 0
    numbers = jnp.cumsum(is_word, dtype=jnp.int32) - 1  # The word in each slot.
    words = jnp.arange(bucket.words, dtype=jnp.int32)
    spans = jnp.stack([words, words + 1], axis=1)
    found = jnp.stack([numbers[starts], numbers[ends - 1] + 1], axis=1)
    spans = spans.at[jnp.where(is_word, numbers, bucket.words)].set(found, mode="drop")
    spans = spans.at[data.examples.words.offsets[:-1]].set(joins, mode="drop")
    return parser.as_structure(*spans.T)


def _predict(net: Network, shape: Shape, params: Params, data: Dataset) -> HeadOutput:
    """Return the prediction for each label of a dataset in turn, and then padding."""
    batch, sources = _packed(net, shape, data)
    places = jnp.where(sources >= 0, sources, shape.outputs)
    output = network.predict(net, params, batch)
    return jax.tree.map(lambda a: jnp.zeros_like(a).at[places].set(a, mode="drop"), output)


def _parse_and_predict(
    parser_net: Network,
    net: Network,
    bucket: Bucket,
    sentences: Sentences,
    params: Params,
    data: Dataset,
) -> tuple[Int[Array, "words 3"], HeadOutput]:
    found = _parse(parser_net, bucket, sentences)
    trees = data.examples._replace(structure=data.examples.structure._replace(values=found))
    return found, _predict(net, bucket.for_trees(), params, data._replace(examples=trees))


# With these, a CPU scores a chunk a fifth sooner than with training's, and compiles a tenth later.
_VECTORISED: Options = {"xla_cpu_prefer_vector_width": 512, "xla_backend_optimization_level": 1}
pack_batch = Program(_packed, 2)
parse_batch = Program(precise(_parse), 2, _VECTORISED, UNTUNED)
predict_batch = Program(precise(_predict), 2, gpu=UNTUNED)
parse_and_predict_batch = Program(precise(_parse_and_predict), 3, _VECTORISED, UNTUNED)


class Scorer:
    """A network, its parameters on the device, and the way that it reads words."""

    def __init__(
        self, net: Network, params: Params, reader: Reader, states: StateReader | None
    ) -> None:
        self.network, self.params = net, jax.device_put(params)
        self.reader, self._states = reader, states

    def datasets(
        self, texts: Sequence[Example], bucket: Bucket | None = None
    ) -> Iterator[tuple[Shape, Dataset]]:
        """Yield texts that fill at most one bucket, as padded datasets with their shapes.

        Trees make one. So do texts that are still to be parsed, which come with their `bucket`.
        The phrases of the texts may make several.
        """
        forms: list[str | None] = []
        if self._states:  # Each occurrence of a word is distinct.
            sizes = [len(text.words) or 1 for text in texts]
            words = encoding.ragged(sizes, np.arange(sum(sizes)))
        else:
            words, forms = self.reader.numbered(texts := self.reader.phrases_apart(texts))
        examples = encoding.encode(self.network.composition.layout, texts, words)
        if self.network.composition.cell:
            bucket = bucket or buckets.for_trees(examples)
            parts = [(slice(0, len(texts)), bucket.for_trees(), bucket.sentences)]
        else:
            bucket, parts = buckets.for_words(len(words.values)), buckets.for_phrases(examples)
        if self._states:
            tokeniser, vocabulary = self._states.frozen.tokeniser, self.reader.vocabulary
            windows = [window for text in texts for window in tokeniser.windows(vocabulary, text)]
            states = self._states.states(windows, bucket.words)
            lexicon = Lexicon(np.full(bucket.words, NO_ROW, np.int32), states)
        else:
            lexicon = self.reader.lexicon(forms, bucket.lexicon(len(forms)))
        for part, shape, count in parts:
            yield shape, Dataset(buckets.padded(examples, part, count, shape.words), lexicon)

    def sentences(self, texts: Sequence[Example]) -> tuple[Bucket, Sentences]:
        """Return the bucket for some texts, and what this parser needs in order to parse them."""
        words, forms = self.reader.numbered(texts)
        lengths = list(map(buckets.sentence_lengths, texts))
        bucket = buckets.for_texts(lengths)
        edges = np.cumsum([0, *(n for text in lengths for n in text)], dtype=np.int32)
        counts = np.array(list(map(len, lengths)))
        firsts = np.repeat(np.cumsum(counts) - counts, counts)[:, None]
        joins = np.full((bucket.sentences, 2), edges[-1], np.int32)
        ranges = np.concatenate([_balanced(count) for count in counts.tolist()])
        joins[: len(firsts)] = edges[firsts + ranges]
        nothing = Ragged(edges, np.zeros((0, 2), np.int32))
        examples = Examples(Ragged(edges, words.values), Ragged(edges, edges[:0]), nothing)
        examples = buckets.padded(examples, slice(0, len(firsts)), bucket.sentences, bucket.words)
        lexicon = self.reader.lexicon(forms, bucket.lexicon(len(forms)))
        return bucket, Sentences(self.params, Dataset(examples, lexicon), joins)

    def start(self, datasets: Iterable[tuple[Shape, Dataset]]) -> Callable[[], HeadOutput]:
        """Start on `datasets`, and return a function that gives the prediction for each label."""
        started = []
        for shape, data in datasets:
            output = predict_batch(self.network, shape, self.params, data)
            started.append((output, data.examples.labels.offsets[-1]))
        return lambda: joined([take(output, slice(n)) for output, n in jax.device_get(started)])


def outputs_of(sources: Int[np.ndarray, " outputs"]) -> Int[np.ndarray, " labels"]:
    """Return the output for each of a batch's labels in turn, given what `pack` gave."""
    return np.argsort(sources, kind="stable")[np.count_nonzero(sources < 0) :]


def joined(outputs: Sequence[HeadOutput]) -> HeadOutput:
    """Return some predictions end to end."""
    return HeadOutput(*map(np.concatenate, zip(*outputs, strict=True)))


@functools.lru_cache(maxsize=256)
def _balanced(sentences: int) -> Int[np.ndarray, "sentences 2"]:
    """Return the range of sentences under the node that splits at each one, as in (a b) (c d).

    The first sentence has no such node, so its range is empty.
    """
    if not (middle := sentences // 2):
        return np.zeros((1, 2), int)
    ranges = np.concatenate([_balanced(middle), middle + _balanced(sentences - middle)])
    ranges[middle] = 0, sentences
    return ranges
