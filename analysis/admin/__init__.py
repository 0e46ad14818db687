from . import teaching

__all__ = ["teaching"]
