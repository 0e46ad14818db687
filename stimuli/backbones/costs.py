"""Estimates how long extraction takes, without torch. See docs/benchmarks/stimuli.md."""

USUAL_SIZE_PX = 224
# This is the time to import torch and load the network.
START_S = 5
# These give ResNet-18's time for an image on two cores, and fit its rates at 64 and 224 px.
IMAGE_S, MEGAPIXEL_S = 0.0, 0.3
# No GPU has been timed. This is about what the processor takes to decode and resize for one.
GPU_IMAGE_S, GPU_MEGAPIXEL_S = 1e-4, 0.02


def extraction_s(image_count: int, size_px: int | None, *, has_gpu: bool) -> float:
    """Estimate ResNet-18's time. A larger backbone takes longer."""
    image_s, megapixel_s = (GPU_IMAGE_S, GPU_MEGAPIXEL_S) if has_gpu else (IMAGE_S, MEGAPIXEL_S)
    return START_S + image_count * (image_s + megapixel_s * (size_px or USUAL_SIZE_PX) ** 2 / 1e6)
