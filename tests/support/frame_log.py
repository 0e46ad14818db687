"""Checks timing on a browser's real clock, in a way that a busy machine cannot upset."""

from pathlib import Path

import pytest

LOG_FRAMES = Path(__file__).with_name("frame_log.js").read_text()


def assert_timed_as_logged(trials, showings):
    """Whichever frames came, each image must end in the right one and be measured truly."""
    for trial, showing in zip(trials, showings, strict=True):
        onset_ms, *_, offset_ms = frames_ms = showing["frames_ms"]
        due_ms = onset_ms + trial.requested_ms - 1000 / trial.refresh_hz / 2
        assert frames_ms[-2] - 0.1 < due_ms < offset_ms + 0.1
        assert "mismarked" not in showing
        if trial.clock == "presentation":
            onset_ms, offset_ms = showing["paints_ms"]["image"], showing["paints_ms"]["after"]
        assert trial.measured_ms == pytest.approx(offset_ms - onset_ms, abs=0.01)
        assert trial.frames == pytest.approx(trial.measured_ms * trial.refresh_hz / 1000, abs=0.51)
