"""The settings of a training run. Each field is also a flag of `jaxsent train`."""

import dataclasses
import math
import numbers
from typing import Any

from jaxsent.errors import JaxsentError

FOLDS = 10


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
    vectors: str = _setting(
        "",
        "Pretrained words: a GloVe, word2vec or fastText text file, or the name or folder of a "
        "Hugging Face encoder; or bundled, for those of the model that comes with jaxsent.",
    )
    components: int = _setting(0, "Keep this many principal components of --vectors; 0 is all.")
    init: str = _setting(
        "", "Start from a saved neural model: bundled, or a work directory. It sets --model."
    )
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
        "A table (.csv, .tsv, .jsonl, .xlsx), a file of bracketed trees, a folder with train.txt, "
        "or sst, mpqa or demo.",
    )
    dev_data: str = _setting("", "A table or a file of trees to choose the best epoch on.")
    text_column: str = _setting("", "A table's column of text, by name or number.")
    label_column: str = _setting("", "A table's column of labels, by name or number.")
    labels: str = _setting("", "A table's labels from the most negative up, as in bad,ok,good.")
    levels: int = _setting(5, "Labels in tree files run from 0 to levels - 1.", least=2, most=1000)
    binary: bool = _setting(False, "Merge the labels into negative and positive; drop neutral.")
    half_neutral: bool = _setting(
        False, "With --binary, train on neutral phrases too, as half negative and half positive."
    )
    lemmatise: bool = _setting(False, "Replace each word by its English lemma.")
    train_on: str = _setting(
        "phrases",
        "What a model without a tree learns from, given trees: whole sentences, distinct "
        "phrases, or every node.",
        choices=("sentences", "phrases", "nodes"),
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
    optimizer: str = _setting("adagrad", "The optax optimiser.", choices=("adagrad", "adam"))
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
            value = getattr(self, field.name)
            if (wanted := _fault(field, value)) is not None:
                raise JaxsentError(f"--{field.name} must be {wanted}, not {value!r}")
            # NumPy scalars from a sweep become the plain values that JSON can hold.
            plain: Any = field.type
            object.__setattr__(self, field.name, plain(value))


def _fault(field: dataclasses.Field[Any], value: Any) -> str | None:
    """What the field's value should have been, or None if it is fine."""
    choices, least, most = (field.metadata[key] for key in ("choices", "least", "most"))
    if choices:
        return None if value in choices else "one of " + ", ".join(choices)
    if field.type is str:
        return None if isinstance(value, str) and "\n" not in value else "one line of text"
    if field.type is bool:
        return None if isinstance(value, bool) else "true or false"
    number, noun = (
        (numbers.Integral, "whole number") if field.type is int else (numbers.Real, "number")
    )
    if isinstance(value, number) and least <= value <= most and value != math.inf:
        return None
    return f"a {noun} " + (
        f"of at least {least}" if most == math.inf else f"from {least} to {most}"
    )
