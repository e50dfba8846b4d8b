"""The settings of a training run. Each field is also a flag of `jaxsent train`."""

import dataclasses
import math
import numbers
import typing
from typing import Any

from jaxsent.errors import JaxsentError

FOLDS = 10
# The settings that say how a file is read. Every command that reads one takes them.
READING = ("text_column", "header", "skip_rows", "sheet", "encoding")


def _setting(
    default: Any,
    description: str,
    *,
    choices: tuple[str, ...] = (),
    least: float = 0,
    most: float = math.inf,
) -> Any:
    metadata = {"help": description, "choices": choices, "least": least, "most": most}
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config:
    """Resolved settings; `jaxsent.configure` makes one with the defaults of its kind of model.

    Checkpoints store these fields by name, so a new field's default must be the behaviour that
    came before it.
    """

    model: str = _setting("matrix_space", "The kind of model.")
    seed: int = _setting(0, "Seeds the starting point, shuffling and dropout.", most=2**32 - 1)
    dim: int = _setting(25, "Size of word vectors (d) or word matrices (m).", least=1, most=1024)
    head: str = _setting(
        "own",
        "How a neural model's scores become a label; own is the choice of its paper.",
        choices=("own", "softmax", "ordered_logit"),
    )
    cell: str = _setting("", "The settings of a cell of your own, as in rank=4,gated=true.")
    vectors: str = _setting(
        "",
        "Pretrained words: a file of GloVe, word2vec or fastText, or the name or folder of a "
        "Hugging Face encoder; or bundled, for those of the model that comes with jaxsent.",
    )
    components: int = _setting(0, "Keep this many principal components of --vectors; 0 is all.")
    init: str = _setting(
        "", "Start from a saved neural model: bundled, or a work directory. It sets --model."
    )
    lexicon: str = _setting("", "A table of words and their scores, to learn from beside the data.")
    hidden: int = _setting(
        0, "Units between a pretrained vector and its word; with 0 the map is linear.", most=8192
    )
    minibatches: bool = _setting(
        False,
        "Train matrix_space or bag_of_words with optax, not L-BFGS-B. --vectors and --head=softmax "
        "imply it.",
    )
    gradients: str = _setting(
        "hand", "Hand-derived or automatic gradients.", choices=("hand", "auto")
    )

    data: str = _setting(
        "demo",
        "A table (CSV, TSV, JSON, xlsx or Parquet), a file of bracketed trees, a folder with "
        "train.txt, or sst, mpqa or demo.",
    )
    dev_data: str = _setting("", "A table or a file of trees to choose the best epoch on.")
    text_column: str = _setting("", "A table's column of text, by name or number.")
    label_column: str = _setting("", "A table's column of labels, by name or number.")
    labels: str = _setting("", "A table's labels from the most negative up, as in bad,ok,good.")
    weight_column: str = _setting("", "A table's column of how much each row counts.")
    header: bool | None = _setting(None, "Whether a table's first row names its columns.")
    skip_rows: int | None = _setting(None, "How many rows stand above the table and its header.")
    sheet: str = _setting("", "A workbook's sheet, by name or number; else the first visible one.")
    encoding: str = _setting("", "The encoding of text files, such as cp1252; else UTF-8.")
    levels: int = _setting(5, "Labels in tree files run from 0 to levels - 1.", least=2, most=1000)
    binary: bool = _setting(False, "Merge the labels into negative and positive; drop neutral.")
    half_neutral: bool = _setting(
        False, "With --binary, train on neutral phrases too, as half negative and half positive."
    )
    lemmatise: bool = _setting(False, "Replace each word by its English lemma.")
    respell: bool = _setting(
        False,
        "Read text as people type it: apostrophes, emoticons, emoji, hashtags, handles and links. "
        "It is the default for a table.",
    )
    balance: bool = _setting(False, "Weigh the examples so that every label counts the same.")
    class_weights: str = _setting("", "A weight for each label, from the most negative up: 3,1,1.")
    train_on: str = _setting(
        "phrases",
        "What a model without a tree learns from, given trees: whole sentences, distinct "
        "phrases, every node, or between the two: every node, weighted by its length.",
        choices=("sentences", "phrases", "nodes", "between"),
    )
    fold: int = _setting(0, "MPQA: the fold to test on. The next one validates.", most=FOLDS - 1)
    fold_by: str = _setting(
        "phrase", "MPQA: what is dealt into folds.", choices=("phrase", "document")
    )
    neutral: bool = _setting(True, "MPQA: keep neutral phrases (11,499 with, 8,022 without).")

    l2: float = _setting(0.0, "L2 strength on the weights that all words share.")
    l2_words: float = _setting(0.0, "L2 strength on words: λ of the bag of words.")
    l2_tensor: float = _setting(0.0, "L2 strength on the RNTN's tensor.")
    smoothing: float = _setting(1.0, "Naive Bayes: added to every count.", least=1e-10)

    epochs: int = _setting(10, "Passes over the training data; 0 gives less data more passes.")
    batch_size: int = _setting(25, "Trees or phrases in a minibatch.", least=1)
    optimizer: str = _setting(
        "adagrad",
        "The optax optimiser; own records one that was given from Python.",
        choices=("adagrad", "adam", "own"),
    )
    learning_rate: float = _setting(0.03, "The optimiser's step size.")
    word_rate: float = _setting(1.0, "The words' step size, as a multiple of learning_rate.")
    tensor_rate: float = _setting(1.0, "The RNTN tensor's step size, likewise.")
    projection_rate: float = _setting(1.0, "The step size of the map from vectors, likewise.")
    clip: float = _setting(0.0, "Scale a gradient down to this norm if it is longer; 0 is never.")
    dropout: float = _setting(0.0, "Dropout on word vectors.", most=0.99)
    label_blur: float = _setting(
        0.0, "The share of each training label that goes to each label beside it.", most=0.3
    )
    rare_dropout: float = _setting(
        0.25, "α: a word seen n times is hidden with chance α / (α + n), to train the unknown word."
    )
    averaging: float = _setting(0.0, "Average the weights over about this many recent epochs.")

    solver: str = _setting(
        "auto",
        "Which of jaxopt's L-BFGS-B solvers; auto is scipy on a CPU and device elsewhere.",
        choices=("auto", "scipy", "device"),
    )
    float64: bool = _setting(False, "Run L-BFGS-B in double precision.")
    start: str = _setting(
        "bag_of_words", "Algorithm 1: the starting point.", choices=("bag_of_words", "random")
    )
    rounds: int = _setting(25, "Algorithm 1: rounds of solving and projecting (T).", least=1)
    iterations: int = _setting(7, "Algorithm 1: L-BFGS-B iterations in a round.", least=1)
    shrink: float = _setting(0.1, "Algorithm 1: singular values go to this power (h).", most=1)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if (value := getattr(self, field.name)) is None and field.default is None:
                continue
            if (wanted := _fault(field, value)) is not None:
                raise JaxsentError(f"--{field.name} must be {wanted}, not {value!r}")
            # NumPy scalars from a sweep become the plain values that JSON can hold.
            object.__setattr__(self, field.name, type_of(field)(value))


def type_of(field: dataclasses.Field[Any]) -> Any:
    """A setting's type. One that may be None leaves the choice to jaxsent."""
    return (typing.get_args(field.type) or [field.type])[0]


def define_flag(values: Any, field: dataclasses.Field[Any], default: Any, more: str = "") -> None:
    """Defines a setting among absl's `values`."""
    from absl import flags  # Predicting from Python does not pay for the import.

    define: Any = {str: flags.DEFINE_string, int: flags.DEFINE_integer, float: flags.DEFINE_float}
    choices = field.metadata["choices"]
    text = field.metadata["help"] + (f" One of {', '.join(choices)}." if choices else "") + more
    define.get(type_of(field), flags.DEFINE_bool)(field.name, default, text, flag_values=values)


def _fault(field: dataclasses.Field[Any], value: Any) -> str | None:
    """What the field's value should have been, or None if it is fine."""
    choices, least, most = (field.metadata[key] for key in ("choices", "least", "most"))
    if choices:
        return None if value in choices else "one of " + ", ".join(choices)
    if type_of(field) is str:
        return None if isinstance(value, str) and "\n" not in value else "one line of text"
    if type_of(field) is bool:
        return None if isinstance(value, bool) else "true or false"
    number, noun = (
        (numbers.Integral, "whole number") if type_of(field) is int else (numbers.Real, "number")
    )
    if isinstance(value, number) and least <= value <= most and value != math.inf:
        return None
    return f"a {noun} " + (
        f"of at least {least}" if most == math.inf else f"from {least} to {most}"
    )
