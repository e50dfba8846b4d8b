"""Small records of settings. Each field is also a flag, and `Config` is all of them together.

A function takes only the record that it needs. Checkpoints store these fields by name, so a new
field's default must be the behaviour that came before it.
"""

import dataclasses
import math
import numbers
import os
import typing
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from jaxsent.errors import JaxsentError

FOLDS = 10
# These stand for the models in the package, wherever a checkpoint is named.
BUNDLED, LARGE = PACKAGED = "bundled", "large"

T = TypeVar("T")


def _setting(
    default: T,
    description: str,
    *,
    choices: tuple[str, ...] = (),
    least: float = 0,
    most: float = math.inf,
) -> T:
    text = f"{description} One of {', '.join(choices)}." if choices else description
    metadata = {"help": text, "choices": choices, "least": least, "most": most}
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """A record that checks its values when it is made."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is None and field.default is None:
                continue
            if wanted := _what_it_should_be(field, value):
                raise JaxsentError(f"--{field.name} must be {wanted}, not {value!r}")
            # NumPy scalars from a sweep become the plain values that JSON can hold.
            object.__setattr__(self, field.name, type_of(field)(value))


S = TypeVar("S", bound=Settings)


@dataclasses.dataclass(frozen=True, kw_only=True)
class TableSettings(Settings):
    """How to find the rows in a file. Every command that reads one takes these."""

    header: bool | None = _setting(None, "Whether a table's first row names its columns.")
    skip_rows: int | None = _setting(None, "How many rows stand above the table and its header.")
    sheet: str = _setting(
        "", "A workbook's sheet, by name or number, or the name of a JSON file's list of rows."
    )
    encoding: str = _setting("", "The encoding of text files, such as cp1252; else UTF-8.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class OrderSettings(Settings):
    """Whether labels have an order, which both the corpus and the model depend on."""

    unordered: bool = _setting(
        False, "The labels are classes with no order, so there is no polarity and no score."
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class StartSettings(Settings):
    """Where Algorithm 1 starts, which both the form of the model and its fitting depend on."""

    start: str = _setting(
        "bag_of_words",
        "Algorithm 1: the starting point. init is the matrices of --init.",
        choices=("bag_of_words", "random", "init"),
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class CorpusSettings(TableSettings, OrderSettings):
    """Which labelled data to read, and how."""

    data: str = _setting(
        "demo",
        "A table (CSV, TSV, JSON, xlsx or Parquet), trees in brackets or CoNLL-U, a folder with "
        "train.txt or train.conllu, or sst, mpqa or demo.",
    )
    dev_data: str = _setting("", "A table or a file of trees to choose the best epoch on.")
    text_column: str = _setting("", "A table's column of text, by name or number.")
    label_column: str = _setting("", "A table's column of labels, by name or number.")
    labels: str = _setting("", "A table's labels from the most negative up, as in bad,ok,good.")
    weight_column: str = _setting("", "A table's column of how much each row counts.")
    levels: int = _setting(5, "Labels in tree files run from 0 to levels - 1.", least=2, most=1000)
    respell: bool = _setting(
        False,
        "Normalise informal text: apostrophes, emoticons, emoji, hashtags, handles and links. "
        "It is the default for a table.",
    )
    fold: int = _setting(0, "MPQA: the fold to test on. The next one validates.", most=FOLDS - 1)
    fold_by: str = _setting(
        "phrase", "MPQA: what is dealt into folds.", choices=("phrase", "document")
    )
    neutral: bool = _setting(True, "MPQA: keep neutral phrases (11,499 with, 8,022 without).")


@dataclasses.dataclass(frozen=True, kw_only=True)
class ModelSettings(OrderSettings, StartSettings):
    """Which architecture to train, and where its word embeddings come from."""

    model: str = _setting("matrix_space", "The model type.")
    dim: int = _setting(25, "Size of word embeddings (d) or word matrices (m).", least=1, most=1024)
    head: str = _setting(
        "own",
        "How a neural model's scores become a label; own is the choice of its paper.",
        choices=("own", "softmax", "ordered_logit"),
    )
    trees: str = _setting(
        "parsed",
        "The trees that a cell composes over: the gold or parsed ones, or one shape for all texts.",
        choices=("parsed", "balanced", "left", "right", "random"),
    )
    cell: str = _setting("", "The settings of a cell of your own, as in rank=4,gated=true.")
    vectors: str = _setting(
        "",
        "Pretrained word embeddings: a file of GloVe, word2vec or fastText, or the name or folder "
        "of a Hugging Face encoder; "
        "bundled, for jaxsent's base embeddings; or a checkpoint's vectors-*.npz.",
    )
    encoder: str = _setting(
        "",
        "The name or folder of a BERT or RoBERTa encoder. A word is then its state in the whole "
        "text, and only low-rank updates to the encoder are trained.",
    )
    rank: int = _setting(16, "The rank of the updates to --encoder.", least=1, most=1024)
    components: int = _setting(0, "Keep this many principal components of --vectors; 0 is all.")
    hidden: int = _setting(
        0,
        "Hidden units in the projection of --vectors or --encoder; with 0 it is linear.",
        most=8192,
    )
    init: str = _setting(
        "",
        "Go on from a saved model: bundled, large or a work directory. It sets --model.",
    )
    minibatches: bool = _setting(
        False,
        "Train matrix_space or bag_of_words with optax, not L-BFGS-B. --vectors and --head=softmax "
        "imply it.",
    )
    lemmatise: bool = _setting(False, "Replace each word by its English lemma.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class TargetSettings(Settings):
    """How a corpus's labels become training targets."""

    lexicon: str = _setting("", "A table of words and their scores, to learn from beside the data.")
    binary: bool = _setting(False, "Merge the labels into negative and positive; drop neutral.")
    half_neutral: bool = _setting(
        False, "With --binary, train on neutral phrases too, as half negative and half positive."
    )
    balance: bool = _setting(False, "Weigh the examples so that every label counts the same.")
    class_weights: str = _setting("", "A weight for each label, from the most negative up: 3,1,1.")
    label_blur: float = _setting(
        0.0, "Label smoothing: the share of a label that goes to each label beside it.", most=0.3
    )
    train_on: str = _setting(
        "phrases",
        "What a model without a tree learns from, given trees: whole sentences, distinct "
        "phrases or every node. between weights each node by its length, and weighted by the "
        "root of that. With sentences, a tree model too learns from its roots alone.",
        choices=("sentences", "phrases", "nodes", "between", "weighted"),
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class OptimiserSettings(StartSettings):
    """How the parameters are fitted."""

    seed: int = _setting(0, "Seeds the initial parameters, shuffling and dropout.", most=2**32 - 1)
    gradients: str = _setting(
        "hand", "Hand-derived or automatic gradients.", choices=("hand", "auto")
    )
    l2: float = _setting(0.0, "L2 strength on the weights that all words share.")
    l2_words: float = _setting(0.0, "L2 strength on the embeddings: λ of the bag of words.")
    l2_tensor: float = _setting(0.0, "L2 strength on the RNTN's tensor.")
    smoothing: float = _setting(1.0, "Naive Bayes: added to every count.", least=1e-10)

    epochs: int = _setting(10, "Passes over the training data; 0 gives less data more passes.")
    epochs_per_pass: int = _setting(
        1, "Cut each pass into so many epochs, since a run is saved after each.", least=1
    )
    head_first: bool = _setting(
        False,
        "First fit the classifier alone, as epoch 0. A small table then holds out no dev rows, and "
        "cross-validation chooses its number of epochs. It is the default for tuning on a table.",
    )
    batch_size: int = _setting(25, "Trees or phrases in a minibatch.", least=1)
    optimizer: str = _setting(
        "adagrad",
        "The optax optimiser; own records one that was given from Python.",
        choices=("adagrad", "adam", "own"),
    )
    learning_rate: float = _setting(0.03, "The optimiser's learning rate.")
    word_rate: float = _setting(1.0, "Multiplies the learning rate of the embeddings.")
    tensor_rate: float = _setting(1.0, "Multiplies the learning rate of the RNTN's tensor.")
    projection_rate: float = _setting(
        1.0, "Multiplies the learning rate of the projection of --vectors or --encoder."
    )
    encoder_rate: float = _setting(1.0, "Multiplies the learning rate of the updates to --encoder.")
    bfloat16: bool = _setting(
        False,
        "Multiply by the frozen matrices of --encoder in bfloat16 while training. It is quicker on "
        "a device that has instructions for that type, and slower on any other.",
    )
    clip: float = _setting(0.0, "Clip the gradient to this global norm; 0 is never.")
    dropout: float = _setting(0.0, "Dropout on the embeddings.", most=0.99)
    rare_dropout: float = _setting(
        0.25, "Word dropout α: a word seen n times is hidden with probability α / (α + n)."
    )
    averaging: float = _setting(0.0, "Average the weights over about this many recent epochs.")

    solver: str = _setting(
        "auto",
        "Which of jaxopt's L-BFGS-B solvers; auto is scipy on a CPU and device elsewhere.",
        choices=("auto", "scipy", "device"),
    )
    float64: bool = _setting(False, "Run L-BFGS-B in double precision.")
    rounds: int = _setting(25, "Algorithm 1: rounds of solving and projecting (T).", least=1)
    iterations: int = _setting(7, "Algorithm 1: L-BFGS-B iterations in a round.", least=1)
    shrink: float = _setting(0.1, "Algorithm 1: singular values go to this power (h).", most=1)

    def passes(self, examples: int) -> int:
        """Return the number of passes. With `--epochs=0` it is about 1,500 steps, within limits."""
        return self.epochs or min(max(math.ceil(1500 * self.batch_size / examples), 2), 12)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(OptimiserSettings, TargetSettings, CorpusSettings, ModelSettings):
    """The settings of a training run, with one field for each flag of `jaxsent train`.

    `jaxsent.configure` makes one that has the defaults of its model type, and
    `jaxsent train --help` describes every field.
    """


def names_in(record: type[Settings]) -> tuple[str, ...]:
    """Return the names of a record's settings."""
    return tuple(field.name for field in dataclasses.fields(record))


def part_of(settings: Settings, record: type[S]) -> S:
    """Return one of the smaller records that `settings` is made of."""
    return record(**{name: getattr(settings, name) for name in names_in(record)})


def flag_values(given: Mapping[str, Any], known: tuple[str, ...]) -> dict[str, Any]:
    """Return keyword arguments as flags hold them, and refuse any that is not `known`.

    From Python a path may be a `Path`, labels may be a list, and a column may be a number.
    """
    values = dict(given)
    for name, value in given.items():
        if name not in known:
            raise JaxsentError(f"there is no setting {name!r}; there are {', '.join(known)}")
        if isinstance(value, os.PathLike):
            # Only a string stands for one of the package's models, never a folder of that name.
            values[name] = ("./" if os.fspath(value) in PACKAGED else "") + os.fspath(value)
        elif name in ("labels", "class_weights") and isinstance(value, Iterable):
            values[name] = value if isinstance(value, str) else ",".join(map(str, value))
        elif name.endswith(("_column", "sheet")) and isinstance(value, int):
            values[name] = str(value)
    return values


def type_of(field: dataclasses.Field[T]) -> Any:
    """Return a setting's type. A setting that may also be None leaves the choice to jaxsent."""
    return (typing.get_args(field.type) or [field.type])[0]


def _what_it_should_be(field: dataclasses.Field[T], value: Any) -> str | None:
    """Describe the values that the field takes, or return None if `value` is one of them."""
    choices, least, most = (field.metadata[key] for key in ("choices", "least", "most"))
    if choices:
        return None if value in choices else "one of " + ", ".join(choices)
    if type_of(field) is str:
        return None if isinstance(value, str) and "\n" not in value else "one line of text"
    if type_of(field) is bool:
        return None if isinstance(value, bool) else "true or false"
    is_whole = type_of(field) is int
    is_number = isinstance(value, numbers.Integral if is_whole else numbers.Real)
    if is_number and least <= value <= most and value != math.inf:
        return None
    limits = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
    return f"a whole number {limits}" if is_whole else f"a number {limits}"
