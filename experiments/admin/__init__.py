"""Each tab of a study has a module, and `urls` lists their pages and permissions."""

from . import participants, studies

__all__ = ["participants", "studies"]
