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
from .layout import Layout, SourceImage

# The callback gets the number of images done and their total.
ProgressCallback = Callable[[int, int], None]


@dataclass
class StagedImage:
    item: SourceImage
    sha256: str
    # This is the picture's size without its padding.
    size: pictures.Size
    signature: copies.Signature
    explanation_sha256: str = ""
    explanation_entropy: float | None = None


class StagingArea:
    """Converts a layout's images into `folder`, and adds errors and notes to the layout."""

    def __init__(self, folder: Path, layout: Layout) -> None:
        self.folder, self._layout = folder, layout
        self.frame = frames.Frame((0, 0), False, [])
        self.scales: dict[str, depth.Scale] = {}
        self._pixel_ranges: dict[str, depth.PixelRange] = {}

    def convert_all(self, fit: frames.Fit, report: ProgressCallback) -> list[StagedImage]:
        items, headers = [], []
        for item in self._layout.items:
            report(0, len(self._layout.items))
            with self._collecting_errors(item.name):
                headers.append(pictures.read_header(item.file.read(pictures.MAX_BYTES)))
                items.append(item)
        if not items:
            return []
        if names := [i.name for i, h in zip(items, headers, strict=True) if h.is_multi_frame]:
            self._layout.notes.append(
                "Only the first page or frame is used of a file that has several, such as "
                f"{names[0]} ({len(names):,} in all)."
            )
        classes, instances = [i.class_name for i in items], [i.instance for i in items]
        self.frame = frames.choose(headers, classes, instances, fit)
        ranges = ((item.name, h.pixel_range) for item, h in zip(items, headers, strict=True))
        self._pixel_ranges = {name: each for name, each in ranges if each}
        self.scales = depth.choose_scales(self._pixel_ranges)
        staged = []
        for done, (item, header) in enumerate(zip(items, headers, strict=True), start=1):
            with self._collecting_errors(item.name):
                staged.append(self._convert(item, header))
            report(done, len(items))
        return staged

    def find_copies(self, staged: list[StagedImage], finds_near: bool) -> Iterator[tuple[int, int]]:
        """Yield the indices of each pair of images that are the same picture, earlier first."""
        first_with: dict[str, int] = {}
        for index, each in enumerate(staged):
            if (first := first_with.setdefault(each.sha256, index)) != index:
                yield first, index
        if finds_near:
            indices = list(first_with.values())
            signatures = [staged[index].signature for index in indices]
            for a, b in copies.find_pairs(signatures, lambda n: self._load(staged[indices[n]])):
                yield indices[a], indices[b]

    def _convert(self, item: SourceImage, header: pictures.Header) -> StagedImage:
        scale, frame = None, self.frame.size
        if pixel_range := header.pixel_range:
            scale = self.scales[pixel_range.kind]
            depth.require_visible(pixel_range, scale, self._pixel_ranges)
            if missing_count := pixel_range.missing_count:
                self._layout.notes.append(
                    f"{item.name} has pixels that are NaN or infinite ({missing_count:,})."
                    " They are shown in the page's grey."
                )
        crops = self.frame.is_cropped and not header.is_cut_out
        picture = pictures.resize_to_frame(item.file.read(pictures.MAX_BYTES), frame, scale, crops)
        signature = copies.compute_signature(picture, header)
        staged = StagedImage(item, self._save(picture), picture.size, signature)
        if item.explanation:
            with self._collecting_errors(f"the explanation {item.explanation.path}"):
                content = item.explanation.read(pictures.MAX_BYTES)
                shown = pictures.resize_to_frame(content, frame, crops=crops)
                staged.explanation_entropy = pictures.map_entropy(np.asarray(shown.convert("L")))
                staged.explanation_sha256 = self._save(shown)
        return staged

    def _save(self, picture: Image.Image) -> str:
        content = pictures.encode(pictures.pad_to_frame(picture, self.frame.size))
        sha256 = hashlib.sha256(content).hexdigest()
        (self.folder / sha256).write_bytes(content)
        return sha256

    def _load(self, staged: StagedImage) -> Image.Image:
        with Image.open(self.folder / staged.sha256) as image:
            return image.crop(pictures.box_within(image.size, staged.size))

    @contextlib.contextmanager
    def _collecting_errors(self, name: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._layout.errors.append(f"{name}: {error}")
