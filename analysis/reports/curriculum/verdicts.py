"""A verdict says whether two sources agree on which order is best, by final accuracy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from analysis.stats import deciding

from .agreement import Agreement
from .levels import AT_A_LIMIT
from .profiles import Profile
from .sources import Source

AGREE, DO_NOT, CANNOT_TELL = "agree", "do not agree", "cannot tell"
# A source's verdict on several others is the first of these that it has with any of them.
PRECEDENCE = (AGREE, CANNOT_TELL, DO_NOT, *AT_A_LIMIT)


@dataclass(frozen=True, eq=False)
class Verdict:
    pair: Agreement
    # This is one of PRECEDENCE.
    said: str
    # These are set if the data cannot tell and more people might. See `analysis.stats.deciding`.
    evidence: deciding.Evidence | None = None
    need: deciding.Need | None = None

    @property
    def share_of_ceiling(self) -> float | None:
        return self.pair.rho.value / self.pair.ceiling if self.pair.ceiling else None


def judge(pair: Agreement, profiles: Mapping[Source, Profile], class_count: int) -> Verdict:
    rho, ceiling = pair.rho, pair.ceiling_interval
    for level in (each.level for each in (pair.a, pair.b) if each.level in AT_A_LIMIT):
        return Verdict(pair, level)
    if rho.is_significant and rho.value > 0:
        return Verdict(pair, AGREE)
    if rho.interval and ceiling and rho.interval[1] < ceiling[0] / 2:
        return Verdict(pair, DO_NOT)
    evidence = _evidence(pair, profiles, class_count)
    need = deciding.people_needed(evidence) if evidence else None
    return Verdict(pair, CANNOT_TELL, evidence, need)


def leading(verdicts: Sequence[Verdict]) -> Verdict:
    """Return the closest pair among those that settle a source's verdict on all the others.

    One agreement is enough, since its p is corrected for picking the closest. Disagreement must be
    shown with every other source, which needs no correction.
    """
    return min(verdicts, key=lambda each: (PRECEDENCE.index(each.said), -each.pair.rho.value))


def _evidence(
    pair: Agreement, profiles: Mapping[Source, Profile], class_count: int
) -> deciding.Evidence | None:
    people, machine, rho = pair.a, pair.b, pair.rho
    if people.kind != "people" or machine.kind == "people" or not rho.interval:
        return None
    if pair.ceiling is None or not (reliability := profiles[people].reliability["alpha"]):
        return None
    its = profiles[machine].reliability["alpha"] if machine in profiles else None
    return deciding.Evidence(
        len(people.runs or ()),
        pair.shared,
        class_count,
        rho.value,
        (rho.interval[1] - rho.interval[0]) / (2 * deciding.STANDARD_ERRORS_IN_INTERVAL),
        np.inf if rho.threshold is None else rho.threshold,
        0 if rho.relabelled is None else float(np.nanvar(rho.relabelled)),
        reliability,
        *((its.value, its.interval[0]) if its else ()),
    )
