"""Estimates how long extraction takes, without torch. See docs/benchmarks/stimuli.md."""

USUAL_SIZE_PX = 224
# This is the time to import torch and load the network.
START_S = 5
# These are ResNet-18's times on two cores, from 64 and 224 px. Small maps take a shortcut.
SMALL_SIZE_PX, SMALL_MEGAPIXEL_S, MEGAPIXEL_S = 96, 0.31, 0.42
# No GPU has been timed. This is about what the processor takes to decode and resize for one.
GPU_IMAGE_S, GPU_MEGAPIXEL_S = 1e-4, 0.02


def extraction_s(image_count: int, size_px: int | None, *, has_gpu: bool) -> float:
    """Estimate ResNet-18's time. A larger backbone takes longer."""
    size_px = size_px or USUAL_SIZE_PX
    megapixels = image_count * size_px**2 / 1e6
    if has_gpu:
        return START_S + image_count * GPU_IMAGE_S + megapixels * GPU_MEGAPIXEL_S
    return START_S + megapixels * (SMALL_MEGAPIXEL_S if size_px <= SMALL_SIZE_PX else MEGAPIXEL_S)
