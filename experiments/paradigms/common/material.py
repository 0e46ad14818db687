"""What a paradigm is given of a stimulus set."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

T = TypeVar("T")


class Image(NamedTuple):
    name: str
    id: int
    class_name: str
    instance: str
    role: str
    sha256: str
    explanation_sha256: str = ""
    explanation_entropy: float | None = None
    # It is "train" or "test" if the lab has its own split.
    split: str = ""


@dataclass(frozen=True)
class Material:
    # In order of name, which is also the order of a turntable's frames.
    images: Sequence[Image]
    # Whether the features come with the maps from which an explanation can be drawn.
    has_maps: bool = False
    prepared: Mapping[str, Any] = field(default_factory=dict)

    @property
    def examples(self) -> list[Image]:
        return [image for image in self.images if image.role != "solid"]

    def classes(self, chosen: Sequence[str] = ()) -> list[str]:
        """Those chosen, which must exist, or else all."""
        available = sorted({image.class_name for image in self.examples})
        for name in chosen:
            if name not in available:
                listed = ", ".join(available[:30])
                raise ValueError(f"The stimulus set has no class {name}. It has {listed}.")
        return list(chosen) or available


@dataclass(frozen=True)
class FeatureStore:
    """What is too heavy for a web request. Vectors and maps follow `Material.examples`."""

    vectors: NDArray[np.float64]
    maps: Callable[[], Iterator[NDArray[np.float16]]]
    read_image: Callable[[str], bytes]
    store_image: Callable[[bytes], str]
    # Takes the steps done and their total.
    report: Callable[[int, int], None] = lambda done, total: None


class GalleryImage(NamedTuple):
    image: Image
    caption: str
    explanation_sha256: str = ""


class Gallery(NamedTuple):
    """Pictures for the researcher to check before launch."""

    title: str
    note: str
    rows: dict[str, list[GalleryImage]]


def shuffled(items: Iterable[T], rng: Generator) -> list[T]:
    listed = list(items)
    return [listed[index] for index in rng.permutation(len(listed))]


def spread_over_instances(images: Iterable[Image], rng: Generator) -> Iterator[Image]:
    """Each image once, taking the instances in turn so that any run of them is an even sample."""
    piles: dict[str, list[Image]] = {}
    for image in shuffled(images, rng):
        piles.setdefault(image.instance, []).append(image)
    return (
        image
        for layer in itertools.zip_longest(*piles.values())
        for image in shuffled(layer, rng)
        if image is not None
    )
