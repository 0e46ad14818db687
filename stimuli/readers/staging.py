"""Converts a lab's images. They wait on disk until the whole import is known to be good."""

import contextlib
import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from core.errors import InputError

from . import copies, depth, frames, pictures
from .layout import Item, Layout

# Called with the images done and their total.
Report = Callable[[int, int], None]


@dataclass
class Staged:
    item: Item
    sha256: str
    # Of the picture within its frame.
    size: pictures.Size
    signature: copies.Signature
    explanation_sha256: str = ""
    explanation_entropy: float | None = None


class Stage:
    """Its faults and notes go into the layout."""

    def __init__(self, folder: Path, found: Layout) -> None:
        self.folder, self._found = folder, found
        self.frame = frames.Frame((0, 0), False, [])
        self.scales: dict[str, depth.Scale] = {}
        self._deep: dict[str, depth.Samples] = {}

    def convert_all(self, fit: frames.Fit, report: Report) -> list[Staged]:
        items, headers = [], []
        for item in self._found.items:
            report(0, len(self._found.items))
            with self._noting_faults(item.name):
                headers.append(pictures.header(item.file.read(pictures.MAX_BYTES)))
                items.append(item)
        if not items:
            return []
        classes, instances = [i.class_name for i in items], [i.instance for i in items]
        self.frame = frames.choose(headers, classes, instances, fit)
        self._deep = {i.name: h.samples for i, h in zip(items, headers, strict=True) if h.samples}
        self.scales = depth.scales_for(self._deep)
        staged = []
        for done, (item, header) in enumerate(zip(items, headers, strict=True), start=1):
            with self._noting_faults(item.name):
                staged.append(self._convert(item, header))
            report(done, len(items))
        return staged

    def copies_among(self, staged: list[Staged], finds_near: bool) -> Iterator[tuple[int, int]]:
        """The places of images that are the same picture, the earlier first."""
        first_with: dict[str, int] = {}
        for place, each in enumerate(staged):
            if (first := first_with.setdefault(each.sha256, place)) != place:
                yield first, place
        if finds_near:
            places = list(first_with.values())
            signatures = [staged[place].signature for place in places]
            for a, b in copies.pairs(signatures, lambda n: self._load(staged[places[n]])):
                yield places[a], places[b]

    def _convert(self, item: Item, header: pictures.Header) -> Staged:
        scale, frame = None, self.frame.size
        if samples := header.samples:
            depth.require_visible(samples, scale := self.scales[samples.kind], self._deep)
            if samples.missing_count:
                self._found.notes.append(
                    f"{item.name} has pixels that are NaN or infinite ({samples.missing_count:,})."
                    " They are shown in the page's grey."
                )
        crops = self.frame.is_cropped and not header.is_cut_out
        picture = pictures.fitted(item.file.read(pictures.MAX_BYTES), frame, scale, crops)
        staged = Staged(item, self._keep(picture), picture.size, copies.signature(picture, header))
        if item.explanation:
            with self._noting_faults(f"the explanation {item.explanation.path}"):
                content = item.explanation.read(pictures.MAX_BYTES)
                shown = pictures.fitted(content, frame, crops=crops)
                staged.explanation_entropy = pictures.map_entropy(np.asarray(shown.convert("L")))
                staged.explanation_sha256 = self._keep(shown)
        return staged

    def _keep(self, picture: Image.Image) -> str:
        content = pictures.encode(pictures.framed(picture, self.frame.size))
        sha256 = hashlib.sha256(content).hexdigest()
        (self.folder / sha256).write_bytes(content)
        return sha256

    def _load(self, staged: Staged) -> Image.Image:
        with Image.open(self.folder / staged.sha256) as image:
            return image.crop(pictures.box_within(image.size, staged.size))

    @contextlib.contextmanager
    def _noting_faults(self, name: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._found.faults.append(f"{name}: {error}")
