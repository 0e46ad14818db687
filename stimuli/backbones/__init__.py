"""Backbones turn images into feature vectors. Importing this package does not load torch."""

DEFAULT_BACKBONE = "resnet18.a1_in1k"


class BackboneError(Exception):
    pass
