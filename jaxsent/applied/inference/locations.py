"""Where the package's own models are, and what a checkpoint's files are called."""

from pathlib import Path

from jaxsent.applied.text import informal
from jaxsent.files import PathLike
from jaxsent.settings import BUNDLED, LARGE

INDEX = "checkpoint.json"
BUNDLED_FOLDER = Path(__file__).parents[2] / "bundled"
LARGE_FOLDER = BUNDLED_FOLDER / "large"
TOPIC_EMBEDDINGS_FILE = BUNDLED_FOLDER / "topic_embeddings.npz"
SUBJECTS_FILE = BUNDLED_FOLDER / "subjects.npz"
NOUNS_FILE = BUNDLED_FOLDER / "nouns.txt"

# Every release holds these parsers and their vectors, so a checkpoint need only name them.
FROZEN_PARSER = "4dc0a12c255c190678f1d77a0d74746f7f466c7c8c8b50d37c198928fc04c746"
SMALL_PARSER = "3cb9953d11ee42250c645f36678ad1e62b9c9ed74bd7e8da564377cea6522c9e"
PARSERS = {FROZEN_PARSER: BUNDLED_FOLDER / "parser", SMALL_PARSER: BUNDLED_FOLDER / "small_parser"}
BASE_EMBEDDINGS = "dd63a9edcfea56b79a6e22cb25b6a6e1315b998e72487dc96f0390ae6d438ae3"
BASE_EMBEDDINGS_FILE = informal.BASE_EMBEDDINGS_FILE


def find(name: PathLike) -> Path:
    """Return the folder of a checkpoint. Only a string can stand for one of the package's own."""
    packaged: dict[PathLike, Path] = {BUNDLED: BUNDLED_FOLDER, LARGE: LARGE_FOLDER}
    return packaged.get(name) or Path(name).expanduser()


def part_path(folder: Path, part: str, digest: str) -> Path:
    """Return the path of a checkpoint's "params", "vectors" or "parser"."""
    return folder / f"{part}-{digest[:16]}{'' if part == 'parser' else '.npz'}"
