from . import questions, sets

__all__ = ["questions", "sets"]
