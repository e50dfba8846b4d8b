import os
from pathlib import Path

import pytest

nbclient = pytest.importorskip("nbclient", reason="needs the notebooks extra")
nbformat = pytest.importorskip("nbformat")

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_at_a_small_size(path, trees_dir, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    small = {"rounds": 2} if path.stem == "matrix_space" else {"epochs": 1, "dim": 4}
    data = trees_dir
    if path.stem == "your_own_data":
        small, data = {"epochs": 1}, tmp_path / "reviews.csv"
        data.write_text("stars,text\n" + "1,Cold soup. Never again!\n5,We loved the bread.\n" * 10)
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", ()):
            cell.source += f"\nDATA = {str(data)!r}\nSETTINGS = {small}"
    client = nbclient.NotebookClient(notebook, timeout=300)
    client.execute(cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)})

    for cell in notebook.cells:
        if cell.cell_type == "code" and cell.source.splitlines()[-1].startswith("plots."):
            assert "image/png" in cell.outputs[-1].data
        if cell.cell_type == "code" and cell.source.startswith("model.predict("):
            assert "<svg" in cell.outputs[-1].data["text/html"]
