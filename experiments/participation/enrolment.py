"""Gives a new participant a place, a condition and a plan."""

import dataclasses
import secrets
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
from django.db import transaction
from django.db.models import Max
from django.utils import timezone
from django.utils.crypto import get_random_string

from experiments.errors import ApiError
from experiments.models import (
    ConsentText,
    Design,
    Participation,
    RecruiterIdentity,
    Stage,
    StoredPlan,
    Study,
    Ticket,
)
from experiments.models.recruitments import CODE_ALPHABET
from experiments.paradigms.common.phases import Phase
from experiments.paradigms.common.plans import Plan
from experiments.payments import affordability, claims
from experiments.privacy import browser_access
from experiments.privacy.browser_access import Access
from experiments.studies import designs, invitations, places, preparations, stages

from . import arrivals
from .arrivals import Arrival

# R and JavaScript can hold a number of this size exactly.
SEED_BITS = 48
Mode = Participation.Mode


class Opening(NamedTuple):
    # A newcomer could get any of these conditions now.
    conditions: list[str]
    # Anyone in a follow-up has a first part, except in a preview.
    first_part: Participation | None = None
    # In a staged study, `conditions` holds this stage's arms.
    stage: Stage | None = None


def find_opening(arrival: Arrival, browser_key: str, design: Design) -> Opening:
    """Finds the conditions that have room for this person, or refuses them with the reason."""
    study, first_part = arrival.study, None
    if arrival.mode == Mode.LIVE:
        if study.follows_id:
            first_part = invitations.admit(arrivals.first_part(arrival, browser_key), study)
        _require_room(arrival, browser_key)
    elif arrival.recruitment:
        # Anyone can make a link say that it is from a sandbox, so it is no key to a closed study.
        _require_open(study)
    elif arrival.mode == Mode.SIMULATED and study.follows_id:
        first_part = invitations.finishers(study, arrival.mode).filter(follow_up=None).first()
        if first_part is None:
            raise ApiError("not_invited", "The first part has no more simulated finishers.")
    if first_part:
        return Opening([first_part.condition], first_part)
    if study.follows:
        design = study.follows.current_design()
    if not design.is_ready:
        raise ApiError("not_open", "The study's material is not ready yet.")
    if arrival.condition in design.conditions:
        return Opening([arrival.condition])
    if not study.follows_id and stages.is_staged(design, arrival.mode):
        stage = stages.advance(study, arrival.mode)
        if stage and (arms := places.open_arms(stage)):
            return Opening(arms, stage=stage)
    elif conditions := places.least_filled(study, design, arrival.mode):
        return Opening(conditions)
    raise ApiError("study_full", "Every place is taken.")


def enrol(
    arrival: Arrival, browser_key: str, consented_version: int, device: dict[str, Any]
) -> Access:
    """Enrolling twice returns the same participation."""
    study = arrival.study
    design = study.current_design()
    # These are read before taking the lock, which every other arrival waits for.
    source = study.first_part.current_design() if study.follows_id else design
    material, consent = preparations.material_of_design(source), ConsentText.for_design(design)
    with transaction.atomic():
        study.lock()
        if earlier := arrivals.earlier_run(arrival, browser_key):
            return earlier
        if consented_version != design.version or study.designs.filter(pk__gt=design.pk).exists():
            raise ApiError("design_changed", "The study has changed since this page was loaded.")
        conditions, first_part, stage = find_opening(arrival, browser_key, design)
        if first_part and first_part.design_id != source.pk:
            material = preparations.material_of_design(first_part.design)

        peers = study.participations.filter(mode=arrival.mode)
        last_number = peers.aggregate(last=Max("number", default=0))["last"]
        number = first_part.number if first_part else last_number + 1
        seed = _draw_seed(arrival, number)
        allocating = np.random.default_rng([seed, 1])
        arm = condition = conditions[allocating.integers(len(conditions))]
        if stage:
            condition = stage.decision.draw_condition(arm, design.conditions, allocating)
            # The first stage is stored with its first participant.
            if stage.pk is None:
                stage.save()
        turn = places.turn(study, design, condition, arrival.mode)
        rng = np.random.default_rng(seed)
        donor = (
            None if study.follows_id else places.next_donor(study, design, condition, arrival.mode)
        )
        plan = designs.draw_plan(design, condition, turn, material, rng, first_part, donor)
        phases = study.paradigm.phases(plan)
        plan = _start_at(arrival.first_phase, phases, design, plan)
        is_known = arrival.identity or (first_part and arrival.mode == Mode.LIVE)
        participation = study.participations.create(
            design=design,
            consent=consent,
            first_part=first_part,
            donor=donor,
            may_erase_first_part=bool(
                first_part and arrivals.proves_first_part(arrival, first_part, browser_key)
            ),
            recruitment=arrival.recruitment,
            mode=arrival.mode,
            number=number,
            condition=condition,
            stage=stage,
            arm=arm if stage else "",
            seed=seed,
            is_tutored=bool(plan.undecided),
            token=secrets.token_urlsafe(32),
            browser_hash=None if is_known else arrival.browser_hash(browser_key),
            device=device,
            phase=phases[0].name,
            completion_code=get_random_string(8, CODE_ALPHABET),
            claim_code=f"HELP-{get_random_string(6, CODE_ALPHABET)}",
            reserved_until=timezone.now() + timedelta(minutes=study.reservation_minutes),
        )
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
            browser_access.hand_over_browser(arrival.ticket, arrival.browser_hash(browser_key))
        listing = arrival.recruitment and arrival.recruitment.published
        # A sandbox listing's previews are paid in its play money, so that paying can be tried too.
        if arrival.mode == Mode.LIVE or (listing and listing.is_sandbox):
            claims.create_for(participation)
    return Access(participation)


def _start_at(name: str, phases: list[Phase], design: Design, plan: Plan) -> Plan:
    """Starts a preview at a later phase, and decides the trials that depend on skipped ones."""
    if name in (names := [each.name for each in phases]):
        if not any(each.trial_indices for each in phases[names.index(name) :]):
            plan = designs.decide_all(design, plan)
        plan.first_phase = name
    return plan


def _require_open(study: Study) -> None:
    if study.state != Study.State.OPEN:
        raise ApiError("not_open", "The study is not taking new participants.")


def _require_room(arrival: Arrival, browser_key: str) -> None:
    study = arrival.study
    _require_open(study)
    if not (arrival.recruitment or arrival.invited or study.is_plain_link_on):
        raise ApiError("missing_id", "The study takes people only through a recruitment.", 400)
    if arrivals.took_part_in(study.sister_studies.all(), arrival, browser_key):
        raise ApiError("took_related_study", "This person has begun a related study.")
    cents = claims.cents_needed_to_enrol(study, arrival.recruitment)
    if cents and not affordability.can_afford(study, cents):
        raise ApiError("no_budget", "The study's budget has no room for another participant.")


def _draw_seed(arrival: Arrival, number: int) -> int:
    if arrival.seed is None:
        return secrets.randbits(SEED_BITS)
    return int(np.random.default_rng([arrival.seed, number]).integers(2**SEED_BITS))
