"""These functions are for notebooks, and need no database. See docs/analysis/notebooks.md.

Each is imported when it is first used, so that `import psychlab` is quick.
"""

from pkgutil import resolve_name
from typing import Any

_MODULES = {
    "extract_features": "stimuli.notebook",
    "select_examples": "analysis.teaching.notebook",
    "simulate_teaching": "analysis.teaching.notebook",
    "simulate_curricula": "analysis.continual.notebook",
    "design_curricula": "analysis.continual.designers.notebook",
    "compare_rankings": "analysis.reports.curriculum.comparison",
    "report_teaching": "analysis.reports.teaching.report",
    "read_export": "experiments.export.reading",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'psychlab' has no attribute {name!r}")
    return resolve_name(f"{_MODULES[name]}:{name}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
