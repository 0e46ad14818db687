import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.duration.survfunc import SurvfuncRight, survdiff

from analysis.stats import survival


def draw(rng, median, sets=None, count=41):
    needed, patience = np.ceil(rng.exponential([[median / np.log(2)], [90]], (2, count)))
    return survival.Times(np.minimum(needed, patience), needed <= patience, sets or [None] * count)


@pytest.mark.filterwarnings("ignore::RuntimeWarning:statsmodels")
def test_the_curve_its_median_and_the_test_agree_with_statsmodels():
    rng = np.random.default_rng(0)
    one, other = draw(rng, 20), draw(rng, 40)
    curve, theirs = survival.kaplan_meier(one), SurvfuncRight(one.trials, one.reached)
    assert curve.remaining[np.isin(curve.trials, theirs.surv_times)] == pytest.approx(
        theirs.surv_prob
    )
    assert curve.median == (theirs.quantile(0.5), *theirs.quantile_ci(0.5))
    pooled = np.r_[one.trials, other.trials], np.r_[one.reached, other.reached]
    assert survival.log_rank(one, other) == pytest.approx(survdiff(*pooled, np.arange(82) > 40)[1])


def test_the_test_by_sets_is_close_to_the_usual_one_where_sets_do_not_matter():
    sets = [number // 2 for number in range(400)]
    p_values = [
        survival.log_rank(*(draw(rng, median, own, 400) for median in (20, 24)))
        for own, rng in ((each, np.random.default_rng(1)) for each in (sets, None))
    ]
    assert p_values[1] < 0.2
    assert np.log(p_values[0]) == pytest.approx(np.log(p_values[1]), rel=0.25)


def test_there_is_no_median_or_test_until_people_reach_the_criterion():
    never = survival.Times([50] * 5, [False] * 5, [None] * 5)
    assert survival.kaplan_meier(never).median == (None, None, None)
    assert survival.log_rank(never, never) is None


@given(
    st.lists(
        st.tuples(st.integers(1, 6), st.booleans(), st.sampled_from([None, 1, 2, 3])),
        min_size=1,
        max_size=12,
    )
)
def test_a_band_always_holds_its_curve(people):
    curve = survival.kaplan_meier(survival.Times(*zip(*people, strict=True)))
    lines = [0 * curve.low, curve.low, curve.remaining, curve.high, 1 + 0 * curve.high]
    assert (np.diff(lines, axis=0) >= -1e-12).all()
    assert (np.diff(curve.remaining) <= 0).all()
