import pytest
from matplotlib.figure import Figure

from analysis.teaching import figures


@pytest.fixture
def skip_figure(monkeypatch):
    """The figure of error curves takes longer to draw than a small simulation takes to run."""
    return lambda: monkeypatch.setattr(figures, "error_curves", lambda curves: Figure())
