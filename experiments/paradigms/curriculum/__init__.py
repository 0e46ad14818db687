"""The curriculum experiment: learn classes task by task, with a test on all of them after each."""

from experiments.paradigms import Paradigm

from .conditions import conditions, facts
from .learner import behave
from .planning import draw_plan
from .scoring import score
from .settings import Settings
from .starting import start
from .texts import Texts

paradigm = Paradigm(
    Settings,
    Texts,
    start,
    conditions,
    draw_plan,
    facts,
    lambda *design: behave,
    score,
    factors={
        "curriculum_group": "The curriculum's group in the design: best, worst or random, say."
    },
    results_page="admin:analysis_report_study",
)
