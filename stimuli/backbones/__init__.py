"""Backbones turn images into feature vectors. Importing this package does not load torch."""

import importlib.util

from core.errors import InputError

DEFAULT_BACKBONE = "resnet18.a1_in1k"
MAX_NAME_LENGTH = 100


class BackboneError(InputError):
    pass


def check_name(backbone: str) -> None:
    if not 0 < len(backbone) <= MAX_NAME_LENGTH:
        raise BackboneError(f"A backbone's name has from 1 to {MAX_NAME_LENGTH} characters.")


def require_torch() -> None:
    if importlib.util.find_spec("timm") is None:
        raise BackboneError(
            "Backbones and continual learners need psychlab's `ml` extra. Install it. Teachers "
            "can instead use a table of features, imported with the images."
        )
