"""The joint learner starts afresh after each task, on all the classes so far shuffled together.

It has nothing to forget, so it shows what any order could reach with as many steps.
"""

from dataclasses import dataclass

from .vanilla import Vanilla


@dataclass(frozen=True)
class Joint(Vanilla):
    ignores_order = True
