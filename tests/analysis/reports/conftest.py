import pytest


@pytest.fixture(autouse=True)
def _fewer_draws(monkeypatch):
    """These are still enough for every relabelling of five classes, and for a p under 0.05."""
    monkeypatch.setattr("analysis.reports.curriculum.draws.MAX_RESAMPLES", 120)
    monkeypatch.setattr("analysis.reports.curriculum.profiles.PERMUTATIONS", 199)
    monkeypatch.setattr("analysis.reports.curriculum.profiles.SPLITS", 10)
