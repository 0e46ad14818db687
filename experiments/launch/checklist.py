"""Checks a study before it opens. Only a fault that would stop a run blocks the launch."""

from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple

from django.conf import settings
from django.urls import reverse

from core.storage import DamagedFileError, images
from core.words import counted, people
from experiments.models import Design, Study
from experiments.monitoring import milestones, stage_summaries
from experiments.paradigms.common.abilities import PERSON_SD_POINTS
from experiments.payments import budget, claims
from experiments.studies import designs, places, preparations
from jobs.models import WorkerHeartbeat
from stimuli import giveaways

Level = Literal["error", "warning", "ok"]

# The check warns of a confirmation that is likely to miss even a gain this large.
LARGE_GAIN_POINTS = 10


class Check(NamedTuple):
    subject: str
    level: Level
    text: str
    # The URL leads to the page on which to put it right.
    url: str = ""


def check(study: Study, balance: budget.Balance | None = None) -> list[Check]:
    design, pay = study.current_design(), partial(_pay, balance=balance)
    parts = (
        *(_material, _giveaways, _consent, _translation, _preview, _site, pay, _recruitments),
        *(_yoking, _stages, _bonus, _follow_up),
    )
    found = [each for part in parts for each in part(study, design)]
    return sorted(found, key=lambda each: ["error", "warning", "ok"].index(each.level))


def errors(study: Study) -> list[str]:
    return [each.text for each in _material(study, study.current_design()) if each.level == "error"]


def _material(study: Study, design: Design) -> Iterator[Check]:
    source, preparer = study.first_part.current_design(), study.paradigm.preparer
    if not source.is_ready:
        text = f"Nobody can take this study until “{source.unfinished_job}” is done."
        yield Check("Stimuli", "error", text, study.first_part.admin_url("galleries"))
        return
    material = preparations.material_of_design(source)
    hashes = {image.sha256 for image in material.images}
    try:
        for sha256 in {*hashes, *(preparer.image_hashes(material) if preparer else [])}:
            images.read(sha256)
        content = design.typed_settings(), design.typed_texts()
        designs.check(study.paradigm, design.stimulus_set, *content, study.follows)
    except DamagedFileError as error:
        yield Check("Stimuli", "error", f"{error} Restore the site's files from a backup.")
    except ValueError as error:
        yield Check("Stimuli", "error", str(error), study.admin_url("study_change"))
    else:
        yield Check("Stimuli", "ok", f"All {len(hashes):,} images are whole, and are enough.")


def _giveaways(study: Study, design: Design) -> Iterator[Check]:
    if not design.stimulus_set.is_ready:
        return
    try:
        found = giveaways.check(design.stimulus_set)
    except DamagedFileError:
        # The check of the material names the file.
        return
    url = reverse("admin:stimuli_stimulusset_change", args=[design.stimulus_set_id])
    yield Check(
        "Give-aways", "warning" if found.warnings else "ok", str(found), f"{url}#give-aways"
    )


def _consent(study: Study, design: Design) -> Iterator[Check]:
    if not milestones.has_own_consent(design):
        text = (
            "It is still psychlab's example, which no ethics board has approved, and which does "
            "not say who you are or how to reach you."
        )
        url = f"{study.admin_url('study_change')}#id_text_consent"
        yield Check("Consent", "warning", text, url)
    else:
        yield Check("Consent", "ok", "The text is your own.")


def _translation(study: Study, design: Design) -> Iterator[Check]:
    texts, fields = design.typed_texts(), study.paradigm.Texts.model_fields
    if texts.language.lower().split("-")[0] == "en":
        return
    wording = retest.wording if (retest := study.paradigm.retest) else {}
    # One word can rightly be the same in two languages.
    left = [
        name.replace("_", " ")
        for name, text in texts
        if text in (fields[name].default, wording.get(name))
        and (len(text.split()) > 1 or name.endswith("button"))
    ]
    if left:
        text = f"These texts are still in English: {', '.join(left)}."
        yield Check("Translation", "warning", text, study.admin_url("study_change"))


def _preview(study: Study, design: Design) -> Iterator[Check]:
    if milestones.is_previewed(design):
        yield Check("Preview", "ok", f"Someone has previewed {design} to its end.")
    else:
        text = f"Nobody has previewed {design} to its end."
        yield Check("Preview", "warning", text, study.admin_url("previews"))


def _site(study: Study, design: Design) -> Iterator[Check]:
    if settings.PUBLIC_URL.startswith("https://"):
        yield Check("HTTPS", "ok", f"Links begin with {settings.PUBLIC_URL}.")
    else:
        reach = (
            "Answers travel unencrypted" if settings.PUBLIC_URL else "Only this computer can come"
        )
        text = f"{reach}. Whoever runs the site must give it an https address, as PSYCHLAB_URL."
        yield Check("HTTPS", "warning", text)
    if WorkerHeartbeat.is_recent():
        yield Check("Worker", "ok", "One is running.")
    else:
        text = (
            "None has been seen in the last two minutes. People can take part, but nothing is "
            "published, paid or credited. Ask whoever runs the site to start one."
        )
        yield Check("Worker", "warning", text)


def _pay(study: Study, design: Design, balance: budget.Balance | None) -> Iterator[Check]:
    url, recruitments = study.admin_url("pay"), list(study.recruitments.all())
    if not study.terms.most_cents:
        is_credited = recruitments and all(
            e.kind.credit_client or not e.is_paid for e in recruitments
        )
        text = "None is set, so nobody is owed money. That suits only volunteers and course credit."
        yield Check("Pay", "ok" if is_credited else "warning", text, url)
        return
    minutes = design.minutes
    hourly_cents = study.base_pay_cents * 60 // minutes
    rate = f"{study.money(hourly_cents)} an hour, by the estimate of {counted(minutes, 'minute')}."
    minima = [each.kind.min_hourly_cents.get(study.currency, 0) for each in recruitments]
    if hourly_cents < (least_cents := max(minima, default=0)):
        yield Check("Pay", "warning", f"{rate} The recruiter asks {study.money(least_cents)}.", url)
    else:
        yield Check("Pay", "ok", rate)
    balance, wanted = balance or budget.balance(study), places.wanted_count(study)
    most_cents = max(claims.terms_for(study, each).most_cents for each in [None, *recruitments])
    if balance.free_cents + balance.reserved_cents < wanted * most_cents:
        text = (
            f"{counted(wanted, 'more finisher')} could cost {study.money(wanted * most_cents)}, "
            "before any fees not yet quoted. That is more than is left."
        )
        yield Check("Budget", "warning", text, url)


def _bonus(study: Study, design: Design) -> Iterator[Check]:
    if study.max_bonus_cents and study.first_part.current_design().is_ready:
        plan = designs.sample_plan(design)
        kinds = {*plan.undecided, *(trial.kind for trial in plan.trials)}
        if kinds.isdisjoint(study.paradigm.scored_kinds):
            text = "It is for accuracy in the test. This design has none, so nobody can earn it."
            yield Check("Bonus", "warning", text, study.admin_url("pay"))


def _yoking(study: Study, design: Design) -> Iterator[Check]:
    yoked = [name for name in design.conditions if study.paradigm.donor_condition(name)]
    if yoked and not study.follows_id:
        others = (len(design.conditions) - len(yoked)) * study.places_per_condition
        text = (
            f"Each place in {', '.join(yoked)} opens only when its donor has finished. A listing "
            "that psychlab publishes allows for that. If you send out a link yourself, invite "
            f"{people(others)} first, and the rest when those are done."
        )
        yield Check("Yoking", "ok", text)


def _stages(study: Study, design: Design) -> Iterator[Check]:
    if not design.stage_sizes:
        return
    text = (
        f"{stage_summaries.describe_sizes(design.stage_sizes)} Each opens when the one before has "
        "its finishers. The rule, the conditions and the stimuli are fixed once someone has begun."
    )
    yield Check("Stages", "ok", text)
    gain_points = round(_detectable_gain_points(design.stage_sizes[-1]))
    text = (
        f"Its {design.stage_sizes[-1]:,} people have an 80% chance of detecting a gain of about "
        f"{counted(gain_points, 'point')} of accuracy, if people's scores have a "
        f"standard deviation of {PERSON_SD_POINTS} points, as in three published teaching "
        "experiments."
    )
    if gain_points > LARGE_GAIN_POINTS:
        text += (
            " They may well miss a smaller one. Halving that gain takes four times the people. "
            "Plan a sample size, on the home page, gives the gain to expect and the cost."
        )
        yield Check("Confirmation", "warning", text, study.admin_url("study_change"))
    else:
        yield Check("Confirmation", "ok", text)


def _detectable_gain_points(count: int) -> float:
    """Gives the difference between two equal arms at which a 5% test has a power of 80%."""
    # The late import keeps scipy out of the server's start-up.
    from scipy.special import stdtrit

    standard_error = 2 * PERSON_SD_POINTS / count**0.5
    return float(standard_error * (stdtrit(count - 2, 0.975) + stdtrit(count - 2, 0.8)))


def _recruitments(study: Study, design: Design) -> Iterator[Check]:
    if study.follows_id:
        return
    if not (study.is_plain_link_on or study.recruitments.exists()):
        text = "The plain link is off and there is no recruitment, so nobody can come."
        yield Check("Links", "warning", text, study.admin_url("recruiting"))
    elif study.is_plain_link_on and study.terms.most_cents:
        text = "The plain link is on, so anyone who finds it can take a place and be owed pay."
        yield Check("Links", "warning", text, study.admin_url("study_change"))


def _follow_up(study: Study, design: Design) -> Iterator[Check]:
    if later := study.second_part:
        for each in _material(later, later.current_design()):
            if each.level == "error" and design.is_ready:
                yield Check("Follow-up", "warning", each.text, later.admin_url("study_change"))
        if later.state == Study.State.DRAFT:
            text = "Finishers will be invited to it, but it is still a draft."
            yield Check("Follow-up", "warning", text, later.admin_url("launch"))
