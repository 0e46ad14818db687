"""Field failure 13: the nearest whole number of frames, or a flag."""

import pytest

from experiments.paradigms.common.timing import is_mistimed


@pytest.mark.parametrize(("hz", "frames"), [(30, 6), (60, 12), (75, 15), (120, 24), (144, 29)])
def test_only_the_nearest_number_of_frames_passes(hz, frames):
    passing = [n for n in range(60) if not is_mistimed(200, n * 1000 / hz + 0.5, hz)]
    assert passing == [frames]


def test_a_request_half_way_between_two_counts_may_have_either():
    assert [n for n in range(9) if not is_mistimed(75, n * 1000 / 60, 60)] == [4, 5]


def test_a_coarse_clock_alone_raises_no_flag():
    assert not any(is_mistimed(200, measured, 60) for measured in (196, 200, 204))


@pytest.mark.parametrize("hz", [0, 5, 20])
def test_a_crawling_screen_is_always_flagged(hz):
    assert is_mistimed(200, 200, hz)
