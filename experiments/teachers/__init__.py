"""A teacher picks the examples from which someone learns, and their order.

This package takes arrays and a random generator, and no Django.
docs/analysis/teachers.md has the equations.
"""

# These choose a set in advance, for a model of a learner who weighs hypotheses.
TEACHERS = {
    "random": "experiments.teachers.random:teacher",
    "strict": "experiments.teachers.strict:teacher",
    "explain": "experiments.teachers.explain:teacher",
    "alta": "experiments.teachers.alta:teacher",
    "alta-printed": "experiments.teachers.alta_printed:teacher",
    "refined": "experiments.teachers.refined:teacher",
}

# These choose each example from the answers so far.
ADAPTIVE_TEACHERS = {
    "leitner": "experiments.teachers.adaptive.leitner:Leitner",
    "confusions": "experiments.teachers.adaptive.confusions:Confusions",
    "tracking": "experiments.teachers.adaptive.tracking:Tracking",
    "tracking-blind": "experiments.teachers.adaptive.tracking_blind:BlindTracking",
}
