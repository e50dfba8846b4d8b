"""The study behind a paper's table: shipped configs by name, each with a test split."""

import functools
from collections.abc import Mapping
from pathlib import Path

from jaxsent.corpora import loading
from jaxsent.corpora.corpus import Corpus, with_splits
from jaxsent.errors import JaxsentError
from jaxsent.experiments.configs import configure
from jaxsent.experiments.study import Entry, Study
from jaxsent.files import PathLike, data_folder
from jaxsent.model_types import registered_cells
from jaxsent.settings import CorpusSettings, part_of


class PaperStudy(Study):
    """A study in which `shared` settings override those of every run."""

    def __init__(
        self,
        folder: PathLike,
        data_dir: PathLike | None,
        workers: int | None,
        shared: Mapping[str, object],
    ) -> None:
        super().__init__(folder, data_dir, workers)
        self._shared = shared
        self._load = functools.cache(functools.partial(loading.load, data_dir=data_dir))

    def named(self, name: str, **settings: object) -> Entry:
        """Plan the run of a shipped config, or of DATA_CELL[_binary] for a user's cell."""
        shared, (data, _, row) = dict(self._shared), name.partition("_")
        if (cell := row.removesuffix("_binary")) in registered_cells():
            own = {"model": cell, "data": data, "binary": cell != row}
            return self.run(None, own | shared | settings)
        shared.pop("cell", None)
        if not configure(name).vectors:  # Other vectors are only for the rows that have some.
            shared.pop("vectors", None)
        return self.run(name, shared | settings)

    def dependencies(self, name: str) -> Path:
        """Return the folder into which `launch/dependencies.py` writes a corpus's trees."""
        return data_folder(self.data_dir) / "dependencies" / name

    def corpus(self, run: Entry) -> Corpus:
        """Return a run's data with its test split, which training never reads."""
        settings = part_of(run.plan.config, CorpusSettings)
        splits = self._load(settings.data, settings, ("train", "test")).splits
        if not splits.get("test"):
            raise JaxsentError(f"{settings.data} has no test split")
        return with_splits(run.plan.corpus, test=splits["test"])
