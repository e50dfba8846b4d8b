import os
import subprocess
import sys
from pathlib import Path

import jax

from benchmarks import device

SCRIPT = Path(__file__).parents[2] / "launch/accelerator.sh"


def test_the_script_runs_every_stage_and_names_the_device(tmp_path):
    settings = {"PYTHON": sys.executable, "JAXSENT_VENV": str(tmp_path / "none"), "EXTRAS": ""}
    subprocess.run([SCRIPT, "--small"], cwd=tmp_path, env=os.environ | settings, check=True)
    report = (tmp_path / "device-report.md").read_text()
    assert report.splitlines()[0].endswith(f" on {jax.devices()[0].device_kind}")
    assert (report.count("| passed |"), report.count("FAILED")) == (5, 0)
    assert not (tmp_path / "none").exists()  # Nothing was installed.


def test_a_stage_that_fails_is_reported_and_stops_no_other(tmp_path, monkeypatch):
    def scores(self):
        raise RuntimeError("out of memory")

    monkeypatch.setattr(device.Checks, "scores", scores)
    for name in "prediction", "epochs", "sweep", "gradients":

        def stage(self):
            yield device.Finding("other", "fine")

        stage.__name__ = name
        monkeypatch.setattr(device.Checks, name, stage)
    assert device.main(tmp_path / "report.md", small=True) == 1
    report = (tmp_path / "report.md").read_text()
    assert "| FAILED | RuntimeError: out of memory |" in report
    assert report.count("| passed |") == 4
