from . import curricula, teaching

__all__ = ["curricula", "teaching"]
