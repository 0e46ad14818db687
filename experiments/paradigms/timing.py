"""Decides whether an image was on screen for as long as the design asked."""

# Below this rate, the nearest whole number of frames can be far from what was asked.
MIN_REFRESH_HZ = 28
# Outside cross-origin isolation, browsers round the time of a paint to 4 ms.
TOLERANCE_MS = 4.0


def is_mistimed(requested_ms: float, measured_ms: float, refresh_hz: float) -> bool:
    """A screen shows whole frames, so the nearest whole number of them is right."""
    if refresh_hz < MIN_REFRESH_HZ:
        return True
    frame_ms = 1000 / refresh_hz
    frames = max(round(measured_ms / frame_ms), 1)
    # The extra tenth accepts either neighbour when the request falls half-way between two.
    is_nearest = abs(frames - max(requested_ms / frame_ms, 1)) <= 0.6
    return not is_nearest or abs(measured_ms - frames * frame_ms) > TOLERANCE_MS
