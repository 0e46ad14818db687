"""Sets up the demonstration site, keeping whatever exists already."""

import importlib.util
import math
import sys
import time
from functools import partial
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import CommandError
from django.db import transaction

from experiments.models import Study
from experiments.studies import designs, study_templates
from jobs import foreground, lifecycle
from stimuli import features, rendering
from stimuli.backbones import DEFAULT_BACKBONE
from stimuli.blender import program
from stimuli.fribbles.catalogue import Recipe
from stimuli.models import StimulusSet

from . import demo_report
from .home import stored_secret

ADMIN_NAME = "admin"
HAS_TORCH = importlib.util.find_spec("timm") is not None
WITHOUT_TORCH = (
    "The teaching studies and the report are left out, since they need the `ml` extra. "
    "An Intel Mac can have that only in Docker."
)
SHORT_SETTINGS: dict[str, Any] = {
    "classes": ["fa1", "fa2", "fc1"],
    "task_sizes": [2, 1],
    "training_s": 8,
    "test_trials_per_class": 3,
    "practice_trials": 2,
    "fixation_ms": 800,
}
ALTA_SETTINGS: dict[str, Any] = {"target_class": "fa1", "names": ["fa1 = Miller"]}
# A yoked place needs a finisher to follow, so the first newcomer meets the adaptive teacher.
ADAPTIVE_SETTINGS: dict[str, Any] = {
    "conditions": ["tracking", "tracking+yoked"],
    "classes": ["fa1", "fb1", "fc1"],
    "teaching_trials": 12,
    "test_trials": 6,
}


def set_up(weights: bytes | None = None, timeout_s: float = math.inf) -> str | None:
    """Create the demo, and return the admin's password unless it has been changed.

    If the teaching sets are not ready after `timeout_s`, they are left to the workers.
    """
    deadline_s = time.monotonic() + timeout_s
    password = stored_secret(settings.HOME / "demo-password", 12)
    admin = User.objects.filter(username=ADMIN_NAME).first()
    admin = admin or User.objects.create_superuser(ADMIN_NAME, password=password)

    stimuli = StimulusSet.objects.filter(name="nod").first()
    if not (stimuli and stimuli.is_ready):
        program.find()
    stimuli = stimuli or rendering.create_set("nod", Recipe(), admin)
    if not stimuli.is_ready:
        foreground.run_with_progress_bar(rendering.start(stimuli))
        stimuli.refresh_from_db()

    create = partial(_get_or_create_study, stimuli, admin)
    open_study = partial(create, state=Study.State.OPEN)
    open_study("nod", "Novel objects (NOD)", {}, places_per_condition=4)
    open_study("nod-short", "Novel objects, shortened", SHORT_SETTINGS, places_per_condition=100)
    if HAS_TORCH:
        fields = {"paradigm_name": "teaching", "places_per_condition": 30}
        alta = open_study("alta", "Teaching (ALTA)", ALTA_SETTINGS, **fields)
        _prepare(alta, weights, deadline_s)
        fields |= {"template_name": "adaptive-teaching"}
        adaptive = open_study("adaptive", "Adaptive teaching", ADAPTIVE_SETTINGS, **fields)
        _prepare(adaptive, weights, deadline_s)
        # The server's workers build the report. Its study stays a draft, so nobody can take it.
        draft = create("nod-simulated", "Novel objects, simulated people", {})
        demo_report.start(draft, alta.current_design().settings["features"])
    return password if admin.check_password(password) else None


def _prepare(study: Study, weights: bytes | None, deadline_s: float) -> None:
    """Choose the teaching sets. A failure is only reported, so that the other studies still run."""
    design = study.current_design()
    if weights and not design.is_ready:
        local = features.get_or_create(design.stimulus_set, DEFAULT_BACKBONE, weights)
        chosen = design.typed_settings().model_copy(update={"features": local.name})
        design = designs.save(study, design.stimulus_set, chosen, design.typed_texts())
    if job := design.unfinished_job:
        # A job that an earlier demo left to the workers stays with them, for a quick restart.
        is_left_to_workers = job.is_unfinished and job.attempts and math.isfinite(deadline_s)
        try:
            if not is_left_to_workers:
                lifecycle.retry(job)
                foreground.run_with_progress_bar(job, deadline_s=deadline_s)
        except CommandError as error:
            print(f"The study {study} cannot be taken yet. {error}", file=sys.stderr)
        if job.is_unfinished:
            print(f"The study {study} will open once the server has finished its teaching sets.")


@transaction.atomic
def _get_or_create_study(
    stimuli: StimulusSet,
    owner: User,
    slug: str,
    title: str,
    changes: dict[str, Any],
    template_name: str = "",
    **fields: Any,
) -> Study:
    fields |= {"owner": owner, "title": title}
    study, is_new = Study.objects.get_or_create(slug=slug, defaults=fields)
    if is_new:
        if template_name:
            chosen, texts, _ = study_templates.find(template_name).start(stimuli, changes)
        else:
            chosen, texts = study.paradigm.Settings(**changes), study.paradigm.Texts()
        designs.save(study, stimuli, chosen, texts)
        if study.state == Study.State.OPEN:
            study.recruitments.create(name="mturk", recruiter="mturk", is_example=True)
    return study


def format_links(base_url: str, password: str | None) -> str:
    with_torch = f"""\
Teaching study (ALTA)     {base_url}/s/alta/
Adaptive teacher          {base_url}/s/adaptive/
Report (simulated data)   {base_url}/admin/analysis/report/ (a few minutes after the server starts)\
"""
    return f"""
Short study (3 minutes)   {base_url}/s/nod-short/
Full study (144 trials)   {base_url}/s/nod/
{with_torch if HAS_TORCH else WITHOUT_TORCH}
Admin                     {base_url}/admin/
  username: {ADMIN_NAME}
  password: {password or "the one you chose (the `changepassword` command resets it)"}
"""
