import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from experiments.paradigms.curriculum import shortlists


@given(seed=st.integers(0, 999), sources=st.integers(1, 3), most=st.integers(6, 40))
def test_a_shortlist_is_full_has_only_ranked_curricula_and_each_rankings_best(seed, sources, most):
    rng = np.random.default_rng(seed)
    scores = np.where(rng.random((sources, 40)) < 0.4, np.nan, rng.random((sources, 40)))
    ranked = set(np.flatnonzero(np.isfinite(scores).any(axis=0)))
    chosen = shortlists.choose(scores, most, rng)
    assert len(chosen) == len(set(chosen)) == min(most, len(ranked))
    assert set(np.nanargmax(scores, axis=1)) <= set(chosen) <= ranked


def test_half_of_a_shortlist_ignores_the_ranking():
    chosen = shortlists.choose(np.arange(1000.0)[None], 100, np.random.default_rng(0))
    assert list(chosen[50:]) == list(range(950, 1000))
    assert 350 < chosen[:50].mean() < 600
