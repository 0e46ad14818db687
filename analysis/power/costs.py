"""This module turns a number of usable finishers into money, and a budget into people."""

import bisect
import math
from decimal import Decimal

from analysis.stats.formatting import number

from .options import MAX_PARTICIPANTS, Options


def cost_cents(options: Options, minutes: float, participants: int) -> int:
    values = options.hourly_pay, minutes, options.fee_percent, options.unusable_percent
    hourly, length, fee, unusable = (Decimal(str(each)) for each in values)
    paid = math.ceil(100 * participants / (100 - unusable))
    return math.ceil(paid * math.ceil(hourly * 100 * length / 60) * (100 + fee) / 100)


def affordable(options: Options, minutes: float, budget: float) -> int:
    """Return the most usable finishers that the budget pays for, or raise ValueError."""
    people = bisect.bisect_right(
        range(1, MAX_PARTICIPANTS + 2),
        int(Decimal(str(budget)) * 100),
        key=lambda count: cost_cents(options, minutes, count),
    )
    if people > MAX_PARTICIPANTS:
        raise ValueError(
            f"A budget of {number(budget)} buys more than the {MAX_PARTICIPANTS:,} people that a "
            "plan takes. Check the pay, or give a number of participants."
        )
    return people
