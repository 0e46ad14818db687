"""Measures how well an import finds near copies and give-aways, and how the search scales.

.venv/bin/python -m benchmarks.intake [FOLDER_OF_DIFFERENT_IMAGES ...]
"""

import argparse
import io
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from stimuli.readers import copies, cues, frames, pictures

RESAVED_COUNT = 60
# Each way of saving again has a share of the original's size, a format and a quality.
RESAVINGS = [(1, "JPEG", 70), (1, "JPEG", 30), (1, "WEBP", 75), (0.5, "PNG", 0), (0.5, "JPEG", 75)]


def encoded(image: Image.Image, image_format: str, **options: Any) -> bytes:
    image.save(content := io.BytesIO(), image_format, **options)
    return content.getvalue()


def resaved(content: bytes, share: float, image_format: str, quality: int) -> bytes:
    image = Image.open(io.BytesIO(content)).convert("RGB")
    size = round(image.width * share), round(image.height * share)
    return encoded(image.resize(size), image_format, quality=quality)


def stage(content: bytes, frame: pictures.Size) -> tuple[copies.Signature, bytes]:
    picture = pictures.resize_to_frame(content, frame)
    return copies.compute_signature(picture, pictures.read_header(content)), pictures.encode(
        picture
    )


def find_copies(staged: list[tuple[copies.Signature, bytes]]) -> list[tuple[int, int]]:
    signatures = [signature for signature, _ in staged]
    return list(
        copies.find_pairs(signatures, lambda index: Image.open(io.BytesIO(staged[index][1])))
    )


def report_accuracy(name: str, contents: list[bytes], names: list[str]) -> None:
    headers = list(map(pictures.read_header, contents))
    frame = frames.choose(headers, [""] * len(names), names, "pad").size
    staged = [stage(content, frame) for content in contents]
    pairs = find_copies(staged)
    print(f"{name}: {len(pairs)} pairs joined among {len(contents):,} images")
    for first, second in pairs[:5]:
        print(f"  {names[first]} and {names[second]}")
    chosen = np.random.default_rng(0).permutation(len(contents))[:RESAVED_COUNT].tolist()
    for how in RESAVINGS:
        again = [stage(resaved(contents[index], *how), frame) for index in chosen]
        found = set(find_copies(staged + again))
        hits = sum((index, len(staged) + n) in found for n, index in enumerate(chosen))
        print(f"  saved again as {how}: {hits} of {len(chosen)} found")


def gratings() -> Iterator[bytes]:
    """Yield gratings that differ by 3 grey levels, by contrast, or by 5° of orientation."""
    y, x = np.mgrid[:128, :128]
    for mean in range(100, 130, 3):
        for amplitude in (20, 25, 60):
            for angle in np.radians([0, 5, 45]):
                wave = np.sin((x * np.cos(angle) + y * np.sin(angle)) / 3)
                grey = (mean + amplitude * wave).round().astype(np.uint8)
                yield encoded(Image.fromarray(grey), "JPEG", quality=92)


def blotches(seed: int) -> Image.Image:
    colours = np.random.default_rng(seed).integers(0, 256, (6, 6, 3), np.uint8)
    return Image.fromarray(colours).resize((64, 64))


def one_detail(seed: int) -> Image.Image:
    """These images are the worst case: all have nearly one hash, so each has candidates."""
    image, (x, y) = blotches(0), np.random.default_rng(seed).integers(0, 61, 2).tolist()
    image.paste(blotches(seed + 1).resize((3, 3)), (x, y))
    return image


def report_scaling(draw: Callable[[int], Image.Image], counts: list[int]) -> None:
    """One picture in a hundred is a copy of the one before."""

    def load(index: int) -> Image.Image:
        if index % 100 != 1:
            return draw(index)
        return Image.open(io.BytesIO(encoded(draw(index - 1), "JPEG", quality=70)))

    header = pictures.Header((64, 64), is_lossless=False)
    signatures = [copies.compute_signature(load(index), header) for index in range(max(counts))]
    for count in counts:
        started = time.process_time()
        pairs = list(copies.find_pairs(signatures[:count], load))
        seconds = time.process_time() - started
        hits = sum(second % 100 == 1 and first == second - 1 for first, second in pairs)
        print(
            f"{draw.__name__}, {count:,} images: {seconds:.1f} s of CPU, {hits} of {count // 100} "
            f"copies found, {len(pairs) - hits} other pairs"
        )


def report_false_alarms(set_count: int) -> None:
    """Views of an instance are alike, but no cue has anything to do with the class."""
    rng = np.random.default_rng(0)
    for class_count, instance_count, view_count in [(2, 4, 1), (2, 12, 1), (5, 6, 4), (3, 40, 1)]:
        instances = np.arange(class_count * instance_count).repeat(view_count)
        labelled = (instances % class_count).astype(str).tolist(), instances.astype(str).tolist()
        alarms = 0
        for _ in range(set_count):
            measured = (rng.normal(0, 20, (instances[-1] + 1, width)) for width in (2, 2, 1, 1))
            alarms += any(
                cues.score(each[instances], *labelled).revealed_classes for each in measured
            )
        shape = f"{class_count} classes of {instance_count} instances, {view_count} views each"
        print(f"{shape}: false alarms in {alarms} of {set_count} sets")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parts = ["accuracy", "scaling", "false-alarms"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    if "accuracy" in arguments.only:
        contents = list(gratings())
        report_accuracy("gratings", contents, list(map(str, range(len(contents)))))
        for folder in arguments.folders:
            paths = sorted(p for p in folder.rglob("*") if p.suffix.lower() in pictures.SUFFIXES)
            report_accuracy(str(folder), [p.read_bytes() for p in paths], [p.name for p in paths])
    if "scaling" in arguments.only:
        for draw in (blotches, one_detail):
            report_scaling(draw, [5_000, 50_000])
    if "false-alarms" in arguments.only:
        report_false_alarms(200)


if __name__ == "__main__":
    main()
