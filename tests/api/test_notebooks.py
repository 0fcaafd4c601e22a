import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from notebooks.generated import crowd

FOLDER = Path(__file__).parents[2] / "notebooks"


@pytest.mark.parametrize("name", ["tour", "methods"])
def test_a_notebook_runs_and_draws(name, nights, monkeypatch):
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "commit it without outputs"
    if name == "methods":
        crowd(nights.parent)  # here, where Spark is running already
    shutil.copy(FOLDER / "generated.py", nights.parents[1])
    monkeypatch.delenv("MPLBACKEND", raising=False)
    NotebookClient(notebook, timeout=600, startup_timeout=300).execute(cwd=nights.parents[1])
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 2
    assert [
        output.text for output in outputs if output.get("name") == "stderr" and "Warning" in output.text
    ] == []
