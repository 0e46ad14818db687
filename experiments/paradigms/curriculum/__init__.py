"""The curriculum experiment: learn classes task by task, with a test on all of them after each."""

from experiments.paradigms import Paradigm

from .conditions import conditions, facts, held_out
from .learner import behave
from .planning import draw_plan
from .retest import retest
from .scoring import score
from .settings import Settings
from .starting import start
from .texts import Texts

paradigm = Paradigm(
    title="In which order? People learn classes task by task, with a test after each, in every "
    "possible order (Singh et al., 2023).",
    Settings=Settings,
    Texts=Texts,
    start=start,
    conditions=conditions,
    draw_plan=draw_plan,
    facts=facts,
    simulate=lambda *design: behave,
    held_out=held_out,
    retest=retest,
    score=score,
    factors={
        "curriculum_group": "The curriculum's group in the design: best, worst or random, say."
    },
    results_page="admin:analysis_report_study",
)
