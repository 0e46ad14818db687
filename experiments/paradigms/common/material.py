"""The images and features of a stimulus set, as a paradigm sees them."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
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
    # The split is "train" or "test" if the lab imported its own, and otherwise empty.
    split: str = ""


@dataclass(frozen=True)
class Material:
    # Images are sorted by name, which is also the order of a turntable's frames.
    images: Sequence[Image]
    # Explanations can be drawn only from features that come with spatial maps.
    has_maps: bool = False
    prepared: Mapping[str, Any] = field(default_factory=dict)
    # In some sets the parts of the objects can swap roles. Each instance then maps to its parts.
    parts: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    # This loads the features of a prepared design, in the order of `examples`.
    vectors: Callable[[], NDArray[np.float64]] | None = None
    # A paradigm may keep here what it derives, since a design's material stays in memory.
    derived: dict[str, Any] = field(default_factory=dict, compare=False)

    @property
    def examples(self) -> list[Image]:
        return [image for image in self.images if image.role != "solid"]

    @cached_property
    def is_imported(self) -> bool:
        """A lab's own images come with no roles, unlike rendered ones."""
        return any(image.role == "either" for image in self.images)

    def classes(self, chosen: Sequence[str] = ()) -> list[str]:
        """Returns the chosen classes, which must exist, or all classes if none is chosen."""
        available = sorted({image.class_name for image in self.examples})
        for name in chosen:
            if name not in available:
                listed = ", ".join(available[:30])
                raise ValueError(f"The stimulus set has no class {name}. It has {listed}.")
        return list(chosen) or available


@dataclass(frozen=True)
class FeatureStore:
    """Gives jobs a set's features, in the order of `Material.examples`, and its image files."""

    vectors: NDArray[np.float64]
    maps: Callable[[], Iterator[NDArray[np.float16]]]
    read_image: Callable[[str], bytes]
    store_image: Callable[[bytes], str]
    report: Callable[[int, int], None] = lambda done, total: None


class GalleryImage(NamedTuple):
    image: Image
    caption: str
    explanation_sha256: str = ""


class Gallery(NamedTuple):
    """A gallery shows the researcher, before launch, what participants will see."""

    title: str
    note: str
    rows: dict[str, list[GalleryImage]]


def shuffled(items: Iterable[T], rng: Generator) -> list[T]:
    listed = list(items)
    return [listed[index] for index in rng.permutation(len(listed))]


def sample_evenly(images: Iterable[Image], rng: Generator) -> Iterator[Image]:
    """Shuffles images so that instances take turns, and any run of them is an even sample."""
    piles: dict[str, list[Image]] = {}
    for image in shuffled(images, rng):
        piles.setdefault(image.instance, []).append(image)
    return (
        image
        for layer in itertools.zip_longest(*piles.values())
        for image in shuffled(layer, rng)
        if image is not None
    )
