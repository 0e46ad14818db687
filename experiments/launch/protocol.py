"""One page that says all that a study will do, for an ethics board or a preregistration."""

import base64
import hashlib
import json
from importlib.metadata import version
from typing import Any

from django.template.loader import render_to_string
from django.utils import timezone

from core.settings_forms import field_label
from core.storage import images
from experiments.models import Study
from experiments.paradigms.common.material import Image
from experiments.privacy import audit
from experiments.studies import design_changes, designs, places, preparations
from experiments.study_files import writing

MAX_SAMPLES = 20
# A fingerprint may have been preregistered before these existed. So that an upgrade does not
# change it, each of them counts only once it has been edited.
LATER_TEXTS = (
    *("enter_code", "wrong_code", "run_closed", "no_budget", "cannot_resume_here"),
    *("reference_code", "erases_both_parts", "erases_follow_up_only", "cannot_erase"),
    *("withdrawal_waiting", "site_busy", "erased_without_code", "ended_without_code"),
)


def fingerprint(study: Study) -> str:
    """Hashes the design, so that equal designs match whatever their names and dates."""
    # A set's own hash covers its images, and `prepared` all that the features decide.
    left_out: Any = {"made_by": True, "title": True, "name": True, "features": True}
    content = writing.build_manifest(study).model_dump(exclude=left_out | {"stimuli": {"name"}})
    paradigm = study.paradigm
    if study.first_part.current_design().stage_sizes:
        # These play no part in a staged study, whose settings hold its sample size.
        for part in filter(None, [content["design"], content["follow_up"]]):
            del part["places"]["places_per_condition"]
    models: Any = {"settings": paradigm.Settings, "texts": paradigm.Texts}
    for stage in filter(None, [content["design"], content["follow_up"]]):
        for kind, model in models.items():
            for name in {*LATER_TEXTS, *paradigm.later_fields} & stage[kind].keys():
                if stage[kind][name] == model.model_fields[name].default:
                    del stage[kind][name]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def make(study: Study, username: str) -> tuple[str, bytes]:
    """Returns the protocol's file name and content, and puts its hash in the audit log."""
    study, now = study.first_part, timezone.now()
    context = {
        "study": study,
        "now": now,
        "username": username,
        "version": version("psychlab"),
        "fingerprint": fingerprint(study),
        "samples": _samples(study),
        "parts": [_describe(part) for part in study.parts],
    }
    content = render_to_string("experiments/protocol.html", context).encode()
    sha256 = hashlib.sha256(content).hexdigest()
    detail = f"Of {study.current_design()}. The file's SHA-256 is {sha256}."
    audit.record(study, username, audit.Action.MADE_PROTOCOL, detail)
    return f"{study.slug}-protocol-{now:%Y-%m-%d}-{sha256[:12]}.html", content


def _describe(study: Study) -> dict[str, Any]:
    design = study.current_design()
    settings, plan, texts = (
        design.typed_settings(),
        designs.decide_all(design, designs.sample_plan(design)),
        dict(design.html_texts()),
    )
    rule, unused = [], set()
    if (staging := study.paradigm.staging) and design.stage_sizes:
        rule = staging.describe_rule(settings, design.conditions)
    elif staging:
        # Listing a search's sample size would mislead the reader of a balanced study's protocol.
        unused = {field_label(name, type(settings).model_fields[name]) for name in staging.inputs}
    return {
        "study": study,
        "design": design,
        "settings": settings,
        "minutes": design.minutes,
        "begun": study.live.count(),
        "target": sum(places.targets(study).values()),
        "stage_rule": rule,
        "phases": study.paradigm.phases(plan),
        "rules": study.paradigm.describe_quality_rules(settings),
        "checks": [each for each in plan.questions.values() if each.kind == "comprehension"],
        "survey": list(map(design_changes.question_in_words, design.typed_survey())),
        "bonus": study.terms.describe_bonus(study.currency),
        "main_texts": {name: texts.pop(name) for name in ("consent", "instructions", "debrief")},
        "other_texts": {name.replace("_", " "): html for name, html in texts.items()},
        "all_settings": _without(unused, design_changes.settings_in_words(design)),
        "tables": _without(unused, design_changes.tables(design)),
    }


def _without(labels: set[str], texts: dict[str, str]) -> dict[str, str]:
    return {label: text for label, text in texts.items() if label not in labels}


def _samples(study: Study) -> list[tuple[str, str]]:
    """Returns an image of each class that is shown in a trial, as a data URL."""
    design = study.current_design()
    plan = designs.decide_all(design, designs.sample_plan(design))
    tested = {trial.image_id for trial in plan.trials}
    chosen: dict[str, Image] = {}
    for image in preparations.material_of_design(design).examples:
        if image.id in tested:
            chosen.setdefault(image.class_name, image)
    return [
        (name, f"data:image/webp;base64,{base64.b64encode(images.read(image.sha256)).decode()}")
        for name, image in list(chosen.items())[:MAX_SAMPLES]
    ]
