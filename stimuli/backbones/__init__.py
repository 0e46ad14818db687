"""Turns images into feature vectors. Only `network` imports torch."""

DEFAULT_BACKBONE = "resnet18.a1_in1k"


class BackboneError(Exception):
    pass
