import os
import shutil
from pathlib import Path

import pytest

nbclient = pytest.importorskip("nbclient", reason="needs the notebooks extra")
nbformat = pytest.importorskip("nbformat")

ROOT = Path(__file__).parent.parent
NOTEBOOKS = pytest.mark.parametrize(
    "path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem
)


def check_outputs(notebook):
    for cell in notebook.cells:
        if cell.cell_type == "code":
            shown = {kind for output in cell.outputs for kind in output.get("data", ())}
            assert cell.execution_count
            assert ("image/png" in shown) == (
                "plt.figure(" in cell.source or "plt.sub" in cell.source
            )


@NOTEBOOKS
def test_a_notebook_reads_without_being_run(path):
    check_outputs(nbformat.read(path, as_version=4))


@NOTEBOOKS
def test_a_notebook_runs_at_a_small_size(path, trees_dir, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    small = {"matrix_space": {"rounds": 2}, "your_own_data": {"epochs": 1}}
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", ()):
            cell.source = cell.source.replace('"sst"', repr(str(trees_dir)))
            cell.source += f"\nSETTINGS = {small.get(path.stem, {'epochs': 1, 'dim': 4})}"
    shutil.copy(ROOT / "notebooks/reviews.csv", tmp_path)
    client = nbclient.NotebookClient(notebook, timeout=300)
    client.execute(cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)})
    check_outputs(notebook)
