"""The cache of compiled programs."""

import warnings

from jaxsent.applied.inference import caching


def test_the_cache_drops_half_written_programs_and_leaves_warnings_alone(tmp_path, monkeypatch):
    (folder := tmp_path / "programs").mkdir()
    for name in "whole-cache", "whole-atime", "torn-cache":
        (folder / name).touch()
    monkeypatch.setattr(caching.files, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(caching, "jax", type("", (), {"config": FakeConfig()}))
    shows = warnings.showwarning
    caching.keep_compiled_programs()
    assert warnings.showwarning is shows
    assert caching.jax.config.values["jax_compilation_cache_dir"] == str(folder)
    assert sorted(path.name for path in folder.glob("[a-z]*")) == ["whole-atime", "whole-cache"]


class FakeConfig:
    def __init__(self):
        self.values = {"jax_compilation_cache_dir": None}
        self.update = self.values.__setitem__
