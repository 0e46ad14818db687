"""`import psychlab` works in a process that has no Django settings, database or home."""

import os
import subprocess
import sys

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

from tests.support.processes import ROOT

pytestmark = pytest.mark.slow

LOADED = "print(*sorted({'django', 'torch', 'pandas'} & sys.modules.keys()))"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.delenv("DJANGO_SETTINGS_MODULE", raising=False)
    monkeypatch.setenv("PSYCHLAB_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    return tmp_path / "home"


def test_only_what_is_used_is_imported(home):
    every = "[getattr(psychlab, name) for name in psychlab.__all__]"
    script = f"import sys, psychlab; {LOADED}; print(len({every})); {LOADED}"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.splitlines() == ["", "8", "pandas"]


def test_the_example_goes_from_features_to_a_report(home, tmp_path):
    notebook = nbformat.read(ROOT / "docs/analysis/example.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600).execute(cwd=tmp_path)
    outputs = [each for cell in notebook.cells for each in cell.get("outputs", [])]
    assert sum("<iframe" in each.get("data", {}).get("text/html", "") for each in outputs) == 1
    scored = pd.read_csv(tmp_path / "digits-report/effectiveness.csv")
    assert (scored.source == "vanilla").sum() == 120
    assert not home.exists()
