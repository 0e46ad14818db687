"""Runs a network over many images, with a batch on each core.

Cores that share one batch wait for each other after every layer, and stand idle while images are
decoded. Beside another busy program, that waiting can take most of their time.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from numpy.typing import NDArray
from PIL import Image

Result = TypeVar("Result")

# Each batch under way holds its activations in memory.
MAX_AT_ONCE = 8
# A larger batch is no faster, since its activations no longer fit in the processor's cache.
SMALL_IMAGE_PX, SMALL_IMAGES_PER_BATCH, IMAGES_PER_BATCH = 96, 32, 8


def extract_all(
    extract: Callable[[list[Image.Image]], Result],
    open_image: Callable[[Any], Image.Image],
    images: Sequence[Any] | NDArray[Any],
    on_progress: Callable[[int], None] = lambda done: None,
    *,
    size_px: int | None = None,
) -> list[Result]:
    """Return each batch's result, in order. To stop the work, `on_progress` raises an error.

    `size_px` is the size at which the network takes the images, if that is not its usual one.
    """
    # The import is here so that the web process never loads torch.
    import torch

    is_small = size_px is not None and size_px <= SMALL_IMAGE_PX
    images_per_batch = SMALL_IMAGES_PER_BATCH if is_small else IMAGES_PER_BATCH

    def run(start: int) -> Result:
        return extract(list(map(open_image, images[start : start + images_per_batch])))

    starts, results = range(0, len(images), images_per_batch), []
    threads = torch.get_num_threads()
    workers = max(min(threads, len(starts), MAX_AT_ONCE), 1)
    pool = ThreadPoolExecutor(workers, "extract", torch.set_num_threads, (threads // workers,))
    try:
        for start, result in zip(starts, pool.map(run, starts), strict=True):
            results.append(result)
            on_progress(min(start + images_per_batch, len(images)))
    finally:
        pool.shutdown(cancel_futures=True)
        # A thread that starts later would otherwise inherit the workers' share.
        torch.set_num_threads(threads)
    return results
