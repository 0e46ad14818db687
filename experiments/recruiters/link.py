"""An ordinary link: nobody is named, and the completion code is only shown."""

from collections.abc import Mapping

from . import Identity


def identify(parameters: Mapping[str, str]) -> None:
    return None


def hand_back(identity: Identity, code: str) -> None:
    return None
