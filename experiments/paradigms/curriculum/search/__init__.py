"""Finds the best curriculum in stages, and confirms it on fresh people."""

from .staging import CurriculumStaging, check

__all__ = ["CurriculumStaging", "check"]
