import os
import shutil
from pathlib import Path

import pytest

import jaxsent

nbclient = pytest.importorskip("nbclient", reason="needs the notebooks extra")
nbformat = pytest.importorskip("nbformat")

ROOT = Path(__file__).parent.parent
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))


def check_outputs(notebook):
    for cell in notebook.cells:
        if cell.cell_type == "code":
            shown = {kind for output in cell.outputs for kind in output.get("data", ())}
            assert cell.execution_count
            assert ("image/png" in shown) == (
                "plt.figure(" in cell.source or "plt.sub" in cell.source
            )


def checked_outputs(notebook):
    """The results of the cells that depend on the bundled model, and on no training."""
    cells = [cell for cell in notebook.cells if "checked" in cell.metadata.get("tags", ())]
    return [cell.outputs[-1].data["text/plain"] for cell in cells]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_reads_without_being_run(path):
    check_outputs(nbformat.read(path, as_version=4))


def test_the_notebooks_run_at_a_small_size(trees_dir, mpqa_sample, tmp_path):
    """They share a kernel, to import and compile once. Each starts with no names defined."""
    small = {"matrix_space": {"rounds": 2}, "your_own_data": {"epochs": 1}}
    small["open_questions"] = {"rounds": 3, "iterations": 2}
    together = nbformat.v4.new_notebook()
    for path in NOTEBOOKS:
        together.cells.append(nbformat.v4.new_code_cell("%reset -f"))
        for cell in nbformat.read(path, as_version=4).cells:
            if "parameters" in cell.metadata.get("tags", ()):
                cell.source = cell.source.replace('"sst"', repr(str(trees_dir)))
                cell.source = cell.source.replace('"mpqa"', repr(str(mpqa_sample)))
                cell.source = cell.source.replace("FOLDS = range(10)", "FOLDS = range(2)")
                cell.source = cell.source.replace("SEEDS = 32", "SEEDS = 2")
                cell.source += f"\nSETTINGS = {small.get(path.stem, {'epochs': 1, 'dim': 4})}"
            together.cells.append(cell)
    shutil.copy(ROOT / "notebooks/reviews.csv", tmp_path)
    stored = checked_outputs(together)
    client = nbclient.NotebookClient(together, timeout=300)
    client.execute(cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)})
    check_outputs(together)
    assert repr(jaxsent.load().digest[:12]) in stored
    assert checked_outputs(together) == stored, "run the notebooks again, and save their outputs"
