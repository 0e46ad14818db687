"""This module sets people's answers in the last test beside those of one learner.

Each person is paired with one network that was taught in their order, and is asked about the same
image with the same choice of classes.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.reports.answers import comparison, naming, section, verdicts
from analysis.reports.page import Section
from core.words import counted

from .findings import Findings
from .inputs import MachineAnswers
from .sources import Source

# The learner is trained again on each order, so only those that most people had are taken.
MAX_CURRICULA = 120
CLASSES = (
    "Observers who forget the same classes agree here, even if they see nothing alike in the "
    "images. And each network shares its person's order, which most pairs of people do not, so κ "
    "is flattered beside its ceiling."
)
NEEDS = (
    "There is no comparison answer by answer, which needs a study and a stored simulation on the "
    "same stimulus set, in the class scenario."
)


def build(findings: Findings, on_progress: Callable[[], None]) -> section.Part | None:
    """Return None if there are no people or no learners. If nothing matches, the part says why."""
    learners = findings.source_set.by_kind("learner")
    if not findings.people or not learners:
        return None
    people = next((each for each in findings.people if each.answers is not None), None)
    able = [each for each in learners if each.ask and each.scenario == "class"]
    if not people or not able:
        return _only(NEEDS)
    # The rankings pick the learner, so that the pick flatters none of the measures here.
    rhos = {e.pair.b: e.pair.rho.value for e in findings.verdicts_of(people, "learner")}
    learner = max(able, key=lambda each: rhos.get(each, -np.inf))
    assert people.answers is not None
    assert learner.ask
    counts = people.answers.curriculum.value_counts().sort_index()
    orders = sorted(counts.sort_values(ascending=False, kind="stable").index[:MAX_CURRICULA])
    try:
        machine = learner.ask(orders, on_progress)
    except ValueError as error:
        return _only(f"There is no comparison answer by answer with {learner.name}. {error}")
    answers = _paired(people.answers, machine)
    if not (compared := comparison.compare(answers, machine.probabilities, findings.draws.seed)):
        return _only(
            f"There is no comparison answer by answer, since {learner.name} was tested on none of "
            f"the images that {findings.name_of(people)} were."
        )
    why = ", the learner whose ranking is closest to theirs" * (len(able) > 1 and learner in rhos)
    about = _about(findings, people, f"{learner.name}{why}", answers.seed.nunique())
    part = section.build(
        compared, learner.name, about, machine.open_image, is_simulated=people.is_simulated
    )
    paragraphs = [verdicts.summary(compared, learner.name), *part.section.paragraphs]
    shown = replace(part.section, paragraphs=paragraphs, cautions=[*part.section.cautions, CLASSES])
    return part._replace(
        section=naming.section_as_simulated(shown) if people.is_simulated else shown
    )


def _paired(answers: pd.DataFrame, machine: MachineAnswers) -> pd.DataFrame:
    """Deal the seeds out to the people, since a mean of networks would beat any one of them."""
    seeds = machine.probabilities.index.unique("seed").to_numpy()
    turns = pd.factorize(answers.participant, sort=True)[0]
    # Images are matched by their content, since two sets may use one name for different things.
    images = answers.image_sha256.map(machine.image_names).fillna(answers.image_sha256)
    return answers.assign(seed=seeds[turns % len(seeds)], image=images)


def _about(findings: Findings, people: Source, learner: str, seed_count: int) -> str:
    seeds = f", with one of {counted(seed_count, 'seed')}" * (seed_count > 1)
    return (
        f"This compares the last test of {findings.name_of(people)} with {learner}. Each person "
        f"is paired with a network that was taught in the same order{seeds}."
    )


def _only(sentence: str) -> section.Part:
    return section.Part(Section(section.TITLE, [sentence]), {}, {})
