"""Decides whether an image was on screen for as long as the design asked."""

import math

# Below this rate, the nearest whole number of frames can be far from what was asked.
MIN_REFRESH_HZ = 28
# This is just short of the error at which a duration rounds to another number of frames.
TOLERANCE_FRAMES = 0.45
# Outside cross-origin isolation, Chromium rounds the time of a paint to 4 ms.
MIN_TOLERANCE_MS = 4.0
# A busy 60 Hz computer can pass for a slower screen, which must not earn it more room.
MAX_TOLERANCE_MS = 7.5


def is_mistimed(requested_ms: float, measured_ms: float, refresh_hz: float) -> bool:
    """A screen shows whole frames, so the nearest whole number of them is right."""
    if refresh_hz < MIN_REFRESH_HZ:
        return True
    frame_ms = 1000 / refresh_hz
    wanted = max(requested_ms / frame_ms, 1)
    # A request that falls about half-way between two counts can have either.
    right_counts = [n for n in (math.floor(wanted), math.ceil(wanted)) if abs(n - wanted) <= 0.6]
    tolerance_ms = min(max(TOLERANCE_FRAMES * frame_ms, MIN_TOLERANCE_MS), MAX_TOLERANCE_MS)
    return all(abs(measured_ms - count * frame_ms) > tolerance_ms for count in right_counts)
