"""The curriculum experiment: learn classes task by task, with a test on all of them after each."""

from experiments.paradigms import Paradigm

from .conditions import conditions, facts
from .learner import Learner
from .planning import draw_plan
from .scoring import score
from .settings import Settings
from .texts import Texts

paradigm = Paradigm(Settings, Texts, conditions, draw_plan, facts, score, Learner)
