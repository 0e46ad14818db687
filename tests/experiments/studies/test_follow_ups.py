import csv
import io
from datetime import timedelta
from urllib.parse import parse_qsl, urlsplit

import pytest
from django.core.management import call_command
from django.db.models import F

from experiments.models import Participation, Study, Trial
from experiments.participation import arrivals
from experiments.privacy import erasure
from tests.support.admin import STUDIES
from tests.support.api import Visitor, mturk, refusal
from tests.support.paying import Researcher, complete, run_jobs, words
from tests.support.studies import (
    THREE_CONDITIONS,
    add_follow_up,
    create_study,
    export,
    redesign,
    teaching_study,
)


def wait(study, hours):
    study.participations.update(finished_at=F("finished_at") - timedelta(hours=hours))


def by_link(later, link):
    return Visitor(later, parameters=dict(parse_qsl(urlsplit(link).query)))


@pytest.fixture(params=["curriculum", "slideshow", "teaching"])
def any_study(request, trees, nod):
    if request.param == "teaching":
        return teaching_study(trees, test_share=0.5)
    if request.param == "slideshow":
        return create_study(trees, {"task_sizes": [2, 1], "test_trials_per_class": 3})
    return create_study(nod, THREE_CONDITIONS)


def test_it_is_a_test_alone_with_the_same_names_and_unseen_images(any_study, tmp_path):
    later = add_follow_up(any_study)
    links = [Visitor(any_study).enrol().complete()["invitation"]["link"] for _ in range(3)]
    redesign(any_study, names=["ash = Other"] if any_study.paradigm.preparer else ["X", "Y", "Z"])
    wait(any_study, 30)
    for link in links[:0:-1]:
        visitor = by_link(later, link).enrol()
        visitor.complete()
        second, first = visitor.participation.plan, visitor.participation.first_part.plan
        tests = [trial for trial in second.trials if trial.kind == "test"]
        buttons = [trial.choices for trial in first.trials if trial.kind == "test"][-1]
        seen = {image_id for bundle in first.bundles.values() for image_id in bundle.image_ids}
        assert len({trial.image_id for trial in tests} - seen) == len(tests) >= 4
        assert {tuple(each.choices.items()) for each in tests} == {tuple(buttons.items())}
        assert not second.exposures
        assert "teach" not in {trial.kind for trial in second.trials}

    joined, own = export(any_study, tmp_path / "first"), export(later, tmp_path / "second")
    people, retention = joined["participants"].set_index("participant"), joined["retention"]
    assert list(people.follow_up_status.fillna("")) == ["", "finished", "finished"]
    assert list(people.delay_hours[1:]) == pytest.approx([30, 30], abs=0.02)
    assert list(own["participants"].condition) == list(people.condition[1:])
    assert list(own["participants"].test_accuracy) == list(people.follow_up_accuracy[1:])
    means = retention.groupby(["part", "participant"]).correct.mean()
    assert list(means["first"]) == pytest.approx(list(people.last_test_accuracy))
    assert list(means["follow_up"]) == pytest.approx(list(people.follow_up_accuracy[1:]))
    assert own["results"].empty


def test_it_can_be_previewed_and_simulated(any_study, tmp_path):
    later = add_follow_up(any_study)
    Visitor(later, parameters={"key": arrivals.sign_key(later, "preview")}).enrol().complete()
    call_command("simulate_participants", any_study.slug, count=2)
    call_command("simulate_participants", later.slug, count=2)
    assert set(export(any_study, tmp_path, ["simulated"])["retention"].part) == {
        "first",
        "follow_up",
    }


def test_only_usable_finishers_get_in_once_and_within_their_window(study):
    later = add_follow_up(study)
    anonymous, worker = Visitor(study).enrol(), Visitor(study, **mturk()).enrol()
    link, excluded = anonymous.complete()["invitation"]["link"], Visitor(study).enrol()
    assert worker.complete()["invitation"] is None
    excluded.complete()
    study.participations.filter(number=3).update(exclusion_reason="Took notes")
    unfinished = Visitor(study).enrol()
    later.recruitments.create(name="mturk", recruiter="mturk")

    early = by_link(later, link).arrive()
    assert refusal(early) == (409, "too_early")
    assert early.json()["opens_at"] > anonymous.participation.finished_at.isoformat()
    wait(study, 25)
    strangers = [
        Visitor(later),
        Visitor(later, **mturk("ASTRANGER")),
        by_link(later, link[:-1] + "x"),
    ]
    for visitor in [*strangers, *(Visitor(later, **each.link) for each in (excluded, unfinished))]:
        assert refusal(visitor.try_to_enrol()) == (403, "not_invited")

    same_browser = Visitor(later, **anonymous.link).enrol()
    assert by_link(later, link).enrol().token == same_browser.token
    twice = mturk("ASTRANGER", **dict(parse_qsl(urlsplit(link).query)))
    assert refusal(Visitor(later, **twice).try_to_enrol()) == (409, "already_took_part")
    returning = Visitor(later, **mturk(assignment="3SECOND"))
    assert returning.arrive().status_code == 200
    wait(study, 24)
    assert refusal(returning.try_to_enrol()) == (409, "too_late")
    same_browser.complete()


def test_it_is_offered_only_to_those_who_are_due_and_paid_on_its_own(researcher):
    researcher.publish()
    researcher.take_part()
    wait(researcher.study, 12)
    researcher.take_part()
    later = Researcher(researcher.client, add_follow_up(researcher.study), researcher.fake)
    later.set_pay(base_pay_cents="1.00", max_bonus_cents="0", budget_cents="10")
    later.add(later.name, **later.fake.settings)
    assert "Nobody from this recruiter is due" in words(later.quote())
    wait(researcher.study, 13)
    assert "Invite 1 person whose follow-up is due" in researcher.client.get("/admin/").text
    later.publish_in_admin(places=1)

    due, early = (
        each.identity.person_id for each in researcher.study.participations.order_by("pk")
    )
    with pytest.raises(AssertionError, match="not invited"):
        later.fake.accept(early)
    submission = later.take_part(person=due)
    later.act("refresh")
    later.pay()
    run_jobs()
    assert later.fake.received(submission) == (True, [])
    assert (later.ledger()[-1]["amount"], researcher.spent()) == ("1.00", "0.00")
    [row] = csv.DictReader(io.StringIO(researcher.get("follow-up/invitations").text))
    assert (row["participant"], row["recruiters_id"]) == ("P0002", early)


def test_erasing_either_part_erases_both(study):
    later = add_follow_up(study, 0, 1)
    link = Visitor(study).enrol().complete()["invitation"]["link"]
    complete(visitor := by_link(later, link).enrol())
    erasure.erase(visitor.participation, "admin")
    assert list(Participation.objects.values_list("status", flat=True)) == ["erased"] * 2
    assert not Trial.objects.exists()


def test_too_few_unseen_images_are_noticed_before_anyone_comes(trees, admin_client):
    study = create_study(trees, {"task_sizes": [2, 1], "test_trials_per_class": 5})
    url, delays = f"{STUDIES}/{study.pk}", {"min_delay_hours": 1, "max_delay_hours": 2}
    assert "the first part leaves 0" in words(admin_client.post(f"{url}/follow-up/", delays))
    redesign(study, test_trials_per_class=3)
    backwards = delays | {"min_delay_hours": 3}
    assert "close later than it opens" in words(admin_client.post(f"{url}/follow-up/", backwards))
    admin_client.post(f"{url}/follow-up/", delays)
    redesign(study, test_trials_per_class=4)
    assert "needs 3 unseen test images" in words(admin_client.get(f"{url}/launch/"))
    later = Study.objects.get(follows=study)
    admin_client.post(f"{STUDIES}/{later.pk}/state/", {"state": "open"})
    assert Study.objects.get(follows=study).state == "draft"


def test_a_paradigm_without_a_retest_has_no_follow_up(study, admin_client, monkeypatch):
    monkeypatch.setattr(type(study.paradigm), "retest", None)
    delays = {"min_delay_hours": 1, "max_delay_hours": 2}
    assert (
        "cannot have a follow-up"
        in admin_client.post(f"{STUDIES}/{study.pk}/follow-up/", delays).text
    )
    assert not Study.objects.filter(follows=study).exists()
