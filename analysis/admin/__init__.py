from . import curricula, plans, reports, teaching

__all__ = ["curricula", "plans", "reports", "teaching"]
