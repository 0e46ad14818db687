"""This module projects how many people would decide whether they agree with a machine.

Two rankings agree if ρ passes the test's threshold, and do not if its interval ends below half of
the ceiling's lower end. More people narrow the interval and raise the ceiling. They do not lower
the threshold, which comes from the number of classes, so some truths are never decided.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats

from .contrasts import LEVEL
from .effectiveness import Floats
from .reliability import Reliability

# The answer is for the first of these chances that any number of people reaches.
CHANCES = (0.8, 0.5)
MAX_GROWTH = 100
GROWTHS = np.geomspace(1.1, MAX_GROWTH, 48)
STANDARD_ERRORS_IN_INTERVAL = float(stats.norm.ppf((1 + LEVEL) / 2))
# Below this reliability order has no effect to speak of, and there is nothing to agree about.
NEGLIGIBLE_RELIABILITY = 0.02
# The truth is weighed on a grid of this many reliabilities and correlations.
RELIABILITY_STEPS, CORRELATION_STEPS = 15, 81


class Need(NamedTuple):
    people: int
    chance: float


@dataclass(frozen=True)
class Evidence:
    """This is what one study found about the agreement of its people with one machine."""

    people: int
    curricula: int
    classes: int
    rho: float
    standard_error: float
    # ρ must pass the threshold to be significant. The variance is that of ρ over relabellings.
    threshold: float
    null_variance: float
    reliability: Reliability
    # These are the machine's reliability, and the lower end of its interval.
    machine_reliability: float = 1
    machine_reliability_low: float = 1


def people_needed(evidence: Evidence) -> Need | None:
    """Return the size of a new study that would probably decide, or None if there is none."""
    chances = chances_to_decide(evidence, GROWTHS)
    for wanted in CHANCES:
        for growth in GROWTHS[chances >= wanted][:1]:
            people = evidence.people * growth
            step = 10 ** max(math.floor(math.log10(people)) - 1, 0)
            return Need(math.ceil(people / step) * step, wanted)
    return None


def chances_to_decide(evidence: Evidence, growths: Floats) -> Floats:
    """Return the chance of a verdict with each multiple of the people, over the truths that fit."""
    # The arrays have the shape (growths, reliabilities, correlations).
    growth, reliability = growths[:, None, None], evidence.reliability
    levels = (np.arange(RELIABILITY_STEPS) + 0.5) / RELIABILITY_STEPS
    now = reliability.quantiles(levels, above=NEGLIGIBLE_RELIABILITY)[:, None]
    # This is the correlation that the two rankings would have without noise.
    truth, machine = np.linspace(-1, 1, CORRELATION_STEPS), evidence.machine_reliability
    error_now = max(evidence.standard_error, 0.01)
    misfit = ((evidence.rho - truth * np.sqrt(now * machine)) / error_now) ** 2
    weights = np.exp(-(misfit - misfit.min()) / 2)

    then = growth * now / (1 + (growth - 1) * now)
    ceiling = np.sqrt(then * machine)
    error = error_now * np.sqrt((1 - then * machine + 1e-6) / (1 - now * machine + 1e-6))
    within_dof = growth * reliability.runs - reliability.curricula
    widest = stats.f.ppf((1 + LEVEL) / 2, reliability.curricula - 1, within_dof)
    low = np.sqrt((1 - (1 - then) * widest).clip(0) * evidence.machine_reliability_low)
    ruled_out = stats.norm.cdf(
        low / 2 - STANDARD_ERRORS_IN_INTERVAL * error, truth * ceiling, error
    )
    shown = stats.norm.sf(_threshold(evidence, now, then), truth * ceiling, error)
    decided = np.minimum(ruled_out + shown, 1)
    return np.asarray((decided * weights).sum(axis=(1, 2)) / weights.sum())


def _threshold(evidence: Evidence, now: Floats, then: Floats) -> Floats:
    """Less noise widens the spread of ρ over relabellings, since true effects follow classes."""
    of_noise = 1 / (evidence.curricula - 1)
    of_signal = (evidence.null_variance - (1 - now) * of_noise) / now
    of_signal = of_signal.clip(of_noise, max(1 / (evidence.classes - 1), of_noise))
    before, after = (each * of_signal + (1 - each) * of_noise for each in (now, then))
    return np.asarray(evidence.threshold * np.sqrt(after / before))
