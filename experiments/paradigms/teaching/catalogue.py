"""Looks up a prepared design's images. Each process builds this once for a design."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from experiments.paradigms.common.material import Image, Material
from experiments.teachers.adaptive.interface import FeatureSpace

from .prepared import Prepared


class Catalogue:
    def __init__(self, material: Material) -> None:
        self.material, self.prepared = material, Prepared(**material.prepared)
        self.by_name = {image.name: image for image in material.examples}
        self.by_id = {image.id: image for image in material.examples}
        self.pool = self.named(self.prepared.pool)
        # An image's place in the pool is its row in `space`.
        self.place_of = {image.id: place for place, image in enumerate(self.pool)}

    def named(self, names: Iterable[str]) -> list[Image]:
        return [self.by_name[name] for name in names]

    @cached_property
    def space(self) -> FeatureSpace:
        assert self.material.vectors
        row_of = {image_id: row for row, image_id in enumerate(self.by_id)}
        return FeatureSpace(self.material.vectors()[[row_of[image.id] for image in self.pool]])


def catalogue_of(material: Material) -> Catalogue:
    if "catalogue" not in material.derived:
        material.derived["catalogue"] = Catalogue(material)
    catalogue: Catalogue = material.derived["catalogue"]
    return catalogue


def true_class(image: Image, target: str, classes: Mapping[int, str] = {}) -> str:
    """Gives the right answer. `classes` may give some images another class than their own."""
    name = classes.get(image.id, image.class_name)
    return f"not {target}" if target and name != target else name


def by_answer(
    images: Iterable[Image], target: str, classes: Mapping[int, str] = {}
) -> dict[str, list[Image]]:
    """Groups images by their right answer, so that the rest counts as one class beside a target."""
    groups: dict[str, list[Image]] = {}
    for image in images:
        groups.setdefault(true_class(image, target, classes), []).append(image)
    return dict(sorted(groups.items()))
