"""This module turns a curriculum study's participants into an input to a comparison."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd
from django.db.models import QuerySet

from analysis.stats.formatting import listing
from core.words import counted
from experiments.export.runs import PARTICIPANTS_PER_READ
from experiments.models import Design, Participation, Study, Trial
from experiments.models.records import TRIAL_FLAGS, is_flagged
from experiments.paradigms.common.plans import Answer, TaskResult
from experiments.paradigms.curriculum import curricula, rankings
from experiments.paradigms.curriculum.settings import Settings
from stimuli.fribbles.catalogue import Recipe
from stimuli.models import Stimulus

from . import stages
from .curriculum.inputs import ANSWERS, CONFUSIONS, RESULTS, Input
from .curriculum.searches import CONFIRMATION
from .options import Options
from .rosters import Roster
from .studies import Mode, of_version, on_roster, select_participants, used_designs

STATE_COLUMNS = ["status", "excluded", "unusable_reason", "usable", "design_version"]
SEARCH_COLUMNS = ["stage", "confirmation_arm", "search_score"]


def read(study: Study, options: Options, roster: Roster) -> Input:
    people = select_participants(study, options, roster)
    rows, last_answers = [], []
    designs = list(used_designs(people).select_related("stimulus_set"))
    settings = {design.pk: Settings(**design.settings) for design in designs}
    for person, answers, last_test in _records(people):
        source, version = person.source_name, str(person.design.version)
        # Someone who completed no test still counts among those who began.
        results = study.paradigm.score(person.plan, answers) or [TaskResult(1, None, None, 0, 0)]
        state = roster.states[person.pk]
        is_usable = not state.unusable_reason
        state_columns = state.status, state.excluded, state.unusable_reason, is_usable
        who = source, str(person), person.condition
        stage = person.stage.number if person.stage else 0
        search = (
            stage,
            person.arm * (stage == CONFIRMATION),
            settings[person.design_id].search_score,
        )
        for each in results:
            accuracies = each.task, each.accuracy_seen, each.accuracy_first
            rows.append((*who, *accuracies, *state_columns, version, each.trials_left_out, *search))
        if is_usable and None not in (results[0].accuracy_first, results[-1].accuracy_seen):
            for true_class, response, image in last_test:
                last_answers.append((source, version, true_class, response, *who[1:], image))
    answered = pd.DataFrame(last_answers, columns=ANSWERS)
    columns = [*RESULTS, *STATE_COLUMNS, "trials_left_out", *SEARCH_COLUMNS]
    table = pd.DataFrame(rows, columns=columns)
    notes, head_starts = list(_notes(study, people, options, roster)), {}
    for design in designs:
        try:
            head_starts[str(design.version)] = rankings.read(settings[design.pk].machine_rankings)
        except ValueError as error:
            # Only a staged design has its rankings checked when it is saved.
            notes.append(f"The rankings in {design} of {study} were not used. {error}")
    return Input(
        study.slug,
        table.astype({"accuracy_seen": float, "accuracy_first": float}),
        {str(design.version): _groups(design) for design in designs},
        answered.groupby(CONFUSIONS[:-1]).size().rename("count").reset_index(),
        notes,
        " ".join(_method(study, design, people.filter(design=design)) for design in designs),
        dict(stages.read(study, people, roster)),
        head_starts,
        answered,
    )


def _records(
    people: QuerySet[Participation],
) -> Iterator[tuple[Participation, list[Answer], list[tuple[str, str, str]]]]:
    """Yield each person, their test answers, and the last test's classes, responses and images."""
    ids = list(people.order_by("pk").values_list("pk", flat=True))
    shown = Stimulus.objects.filter(stimulus_set__in=people.values("design__stimulus_set"))
    hashes = dict(shown.values_list("pk", "sha256"))
    for start in range(0, len(ids), PARTICIPANTS_PER_READ):
        batch = ids[start : start + PARTICIPANTS_PER_READ]
        persons = people.filter(pk__in=batch).select_related("stored_plan")
        tests = Trial.objects.filter(participation__in=batch, kind="test")
        columns = (
            "participation",
            "index",
            "correct",
            "task",
            "true_class",
            "response",
            "stimulus",
        )
        trials: Any = tests.with_interruptions()
        own = defaultdict(list)
        for trial in trials.values_list(*columns, *TRIAL_FLAGS, named=True):
            own[trial.participation].append(trial)
        for person in persons.prefetch_related("design", "stage"):
            last = len(curricula.parse(person.condition))
            last_test = (t for t in own[person.pk] if t.task == last and not is_flagged(t))
            yield (
                person,
                [Answer(t.index, t.correct, is_flagged(t)) for t in own[person.pk]],
                [(t.true_class, t.response, hashes[t.stimulus]) for t in last_test],
            )


def _groups(design: Design) -> dict[str, str]:
    groups = Settings(**design.settings).group_of
    return {text: groups.get(text, "") for text in design.conditions}


def _notes(
    study: Study, people: QuerySet[Participation], options: Options, roster: Roster
) -> Iterator[str]:
    # A staged study's report says for itself how far the study has got.
    if study.state == Study.State.OPEN and people.filter(mode=Mode.LIVE, stage=None).exists():
        yield (
            f"The study {study} is still open. Stopping it because a test looks good makes that "
            "test's p too small."
        )
    others = on_roster(study, roster).filter(mode__in=people.values("mode"))
    asked = of_version(others, study, options.design_version)
    if outdated := asked.count() - people.count():
        yield (
            f"The rule of {study} was edited, which leaves out "
            f"{counted(outdated, 'simulated participant')} from before that."
        )
    if left_out := others.count() - asked.count():
        yield (
            f"Only version {options.design_version} of {study} was asked for, which leaves out "
            f"{counted(left_out, 'participant')}."
        )


def _method(study: Study, design: Design, people: QuerySet[Participation]) -> str:
    settings, stimuli = design.typed_settings().model_dump(), design.stimulus_set
    mask = f", a mask for {settings['mask_ms']} ms" if settings["mask_ms"] else ""
    modes = Counter(people.values_list("mode", flat=True))
    nouns = {"live": "participant", "simulated": "simulated participant"}
    who = listing([counted(modes[mode], noun) for mode, noun in nouns.items() if modes[mode]])
    days = people.filter(mode=Mode.LIVE).dates("started_at", "day")
    period = f" between {days.first()} and {days.last()}" if modes["live"] else ""
    sizes = sorted({"-".join(str(len(t)) for t in curricula.parse(c)) for c in design.conditions})
    if stimuli.source == stimuli.Source.IMPORTED:
        made = "imported images"
        training = (
            f"a slideshow of {counted(settings['slideshow_images'], 'image')} (chosen with the "
            f"seed {settings['split_seed']})"
        )
    else:
        made = f"{stimuli.source} rendered with the seed {Recipe(**stimuli.recipe).seed}"
        training = counted(settings["training_instances"], "rotating instance")
    untested = ", except a first task of one class," * any(s.split("-")[0] == "1" for s in sizes)
    conditions = counted(len(design.conditions), "curriculum", "curricula")
    assignment = f"Each was assigned at random to a least-filled one of {conditions}."
    if design.stage_sizes:
        assignment = stages.describe(design)
    return (
        f"In version {design.version} of the study {study}, {who} began{period}. {assignment} "
        f"The curricula had {listing(sizes)} new classes in their tasks. The stimuli were the set "
        f"{stimuli} ({made}; SHA-256 "
        f"{design.stimuli_sha256[:12]}…). Each class was studied for {settings['training_s']:g} s, "
        f"as {training}. After each task{untested} came a test without feedback, with "
        f"{counted(settings['test_trials_per_class'], 'trial')} for each class learnt so far and "
        f"{counted(settings['catch_trials_per_task'], 'catch trial')}. A trial showed a fixation "
        f"cross for {settings['fixation_ms']} ms, the image for {settings['image_ms']} ms{mask} "
        f"and a blank for {settings['blank_ms']} ms, and then asked for the class. "
        "Accuracy is the mean over classes, without practice, catch, interrupted or mistimed "
        "trials."
    )
