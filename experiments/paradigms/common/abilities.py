"""How much people differ, for plans and for simulated participants.

The figures come from the 476 people of Mac Aodha et al. (CVPR 2018), who learnt butterflies, retina
scans or Chinese characters on MTurk. `benchmarks/real_people.py` works them out from those trials.
"""

import math

from numpy.random import Generator

# This is the standard deviation of test accuracy among the people in one condition.
PERSON_SD_POINTS = 22
# This is how far the best of four conditions truly leads the others, after allowing for luck.
BEST_LEAD_POINTS = 7
# This is the standard deviation of the log odds with which a person knows an answer.
ABILITY_SD = 1.6


class Ability:
    """One simulated person knows more or less than the model of a learner would."""

    def __init__(self, rng: Generator) -> None:
        self._odds_ratio = math.exp(rng.normal(0, ABILITY_SD))

    def chance_of_knowing(self, modelled: float, typical: float) -> float:
        """Adjusts the model's chance of knowing one answer, given its mean chance over all.

        Ability scales the odds of that mean, so nobody knows anything before they are taught.
        """
        if not 0 < typical < 1:
            return modelled
        own = typical * self._odds_ratio / (typical * self._odds_ratio + (1 - typical))
        if own < typical:
            return modelled * own / typical
        return 1 - (1 - modelled) * (1 - own) / (1 - typical)
