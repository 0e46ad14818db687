"""Gives a new participant a place, a condition and a plan."""

import dataclasses
import secrets
from datetime import timedelta
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import Max
from django.utils import timezone
from django.utils.crypto import get_random_string

from . import arrivals, designs, places, preparing
from .arrivals import Arrival
from .models import Design, Participation, RecruiterIdentity, StoredPlan, Study, Ticket
from .models.recruitments import CODE_ALPHABET
from .payments import budget, claims
from .refusals import Refusal

# Small enough for R and JavaScript to hold exactly.
SEED_BITS = 48


def open_conditions(arrival: Arrival, browser_key: str, design: Design) -> list[str]:
    """The conditions that a newcomer could get now. Refuses if there are none."""
    study = arrival.study
    if arrival.mode == Participation.Mode.LIVE:
        if study.state != Study.State.OPEN:
            raise Refusal("not_open", "The study is not taking new participants.")
        if arrival.recruitment is None and not study.has_plain_link:
            raise Refusal("missing_id", "The study takes people only through a recruitment.", 400)
        if arrivals.took_part_in(study.sister_studies.all(), arrival, browser_key):
            raise Refusal("took_related_study", "This person has begun a related study.")
        # A listing's places were all reserved when it was published.
        is_listed = arrival.recruitment and arrival.recruitment.published
        most_cents = 0 if is_listed else claims.terms_for(study, arrival.recruitment).most_cents
        if most_cents and budget.position(study).free < most_cents:
            raise Refusal("study_full", "The study's budget has no room for another participant.")
    if not design.is_ready:
        raise Refusal("not_open", "The study's material is not ready yet.")
    if conditions := places.least_filled(study, design.conditions, arrival.mode):
        return conditions
    raise Refusal("study_full", "Every place is taken.")


def enrol(
    arrival: Arrival, browser_key: str, consented_version: int, device: dict[str, Any]
) -> Participation:
    """Enrolling twice returns the same participation."""
    study = arrival.study
    design = study.current_design()
    # Read before the lock, which every other arrival waits for.
    material = preparing.material_of_design(design)
    with transaction.atomic():
        study.lock()
        if earlier := arrivals.earlier_participation(arrival, browser_key):
            return earlier
        if not design.version == consented_version == study.current_design().version:
            raise Refusal("design_changed", "The study has changed since this page was loaded.")
        conditions = open_conditions(arrival, browser_key, design)

        peers = study.participations.filter(mode=arrival.mode)
        number = peers.aggregate(last=Max("number", default=0))["last"] + 1
        seed = _draw_seed(arrival, number)
        condition = conditions[np.random.default_rng([seed, 1]).integers(len(conditions))]
        turn = places.turn(study, design, condition, arrival.mode)
        participation = study.participations.create(
            design=design,
            recruitment=arrival.recruitment,
            mode=arrival.mode,
            number=number,
            condition=condition,
            seed=seed,
            token=secrets.token_urlsafe(32),
            browser_hash=None if arrival.identity else arrival.browser_hash(browser_key),
            device=device,
            completion_code=get_random_string(8, CODE_ALPHABET),
            claim_code=f"HELP-{get_random_string(6, CODE_ALPHABET)}",
            reserved_until=timezone.now() + timedelta(minutes=study.reservation_minutes),
        )
        plan = designs.draw_plan(design, condition, turn, material, np.random.default_rng(seed))
        StoredPlan.objects.create(participation=participation, json=plan.model_dump_json())
        if arrival.identity:
            RecruiterIdentity.objects.create(
                participation=participation,
                study=study,
                person_hash=arrival.person_hash(),
                browser_hash=arrival.browser_hash(browser_key),
                **dataclasses.asdict(arrival.identity),
            )
        if arrival.ticket:
            Ticket.objects.filter(pk=arrival.ticket.pk).update(participation=participation)
        if arrival.mode == Participation.Mode.LIVE:
            claims.open_for(participation)
    return participation


def _draw_seed(arrival: Arrival, number: int) -> int:
    if arrival.seed is None:
        return secrets.randbits(SEED_BITS)
    return int(np.random.default_rng([arrival.seed, number]).integers(2**SEED_BITS))
