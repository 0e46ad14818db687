import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from experiments.paradigms.common.abilities import Ability


@settings(derandomize=True, deadline=None)
@given(st.floats(0, 1), st.integers(0, 1000))
def test_a_chance_stays_a_chance_and_rises_with_the_model_s(typical, seed):
    ability = Ability(np.random.default_rng(seed))
    low, high = (ability.chance_of_knowing(modelled, typical) for modelled in (0, 1))
    assert -1e-9 <= low <= high <= 1 + 1e-9


def test_ability_changes_nothing_before_any_learning_or_after_perfect_learning():
    for seed in range(200):
        ability = Ability(np.random.default_rng(seed))
        assert (ability.chance_of_knowing(0, 0), ability.chance_of_knowing(1, 1)) == (0, 1)
