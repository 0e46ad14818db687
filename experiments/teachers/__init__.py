"""Each machine teacher picks the examples that best teach a model of a learner.

This package takes arrays and a random generator, and no Django.
docs/analysis/teachers.md has the equations.
"""

TEACHERS = {
    "random": "experiments.teachers.random:teacher",
    "strict": "experiments.teachers.strict:teacher",
    "explain": "experiments.teachers.explain:teacher",
    "alta": "experiments.teachers.alta:teacher",
    "alta-printed": "experiments.teachers.alta_printed:teacher",
    "refined": "experiments.teachers.refined:teacher",
}
