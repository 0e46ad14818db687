"""The rules, their review, and the monitor."""

import itertools
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from experiments.models import Flag, Participation, Trial
from experiments.participation import arrivals
from experiments.studies import places
from tests.support.admin import STUDIES
from tests.support.api import Visitor, refusal, stamp, trials_in
from tests.support.paying import run_jobs, soup, words
from tests.support.studies import THREE_CONDITIONS, create_study, export, let_time_pass, redesign

DESIGN = THREE_CONDITIONS | {"test_trials_per_class": 4}


@pytest.fixture
def study(nod):
    return create_study(nod, DESIGN)


def take_part(study, change=lambda records, plan: None, device=None, minutes=5):
    """Takes the study as an attentive person would, except for what `change` does."""
    visitor = Visitor(study)
    visitor.try_to_enrol(device=device or {"browser": "chrome"})
    visitor.open_window()
    plan, records = visitor.participation.plan, visitor.script()
    for record in trials_in(records):
        record |= {
            "input_method": "keyboard",
            "response": plan.trials[record["trial_index"]].true_label,
        }
    change(records, plan)
    visitor.send_all(records)
    same = Participation.objects.filter(token=visitor.token)
    same.update(started_at=F("started_at") - timedelta(minutes=minutes))
    assert visitor.finish()["status"] == "finished"
    return visitor.participation


def of_kind(records, plan, kind):
    pairs = ((each, plan.trials[each["trial_index"]]) for each in trials_in(records))
    return [(record, planned) for record, planned in pairs if planned.kind == kind]


def wrong_catches(count):
    def change(records, plan):
        for record, planned in of_kind(records, plan, "catch")[:count]:
            record["response"] = next(
                each for each in planned.choices if each != planned.true_label
            )

    return change


def fast(count):
    return lambda *run: [each.update(rt_ms=120.0) for each, _ in of_kind(*run, "test")[:count]]


def one_button(count):
    def change(records, plan):
        for number, (record, planned) in enumerate(of_kind(records, plan, "test")):
            record["response"] = list(planned.choices)[number >= count]

    return change


def away(duration_s):
    def change(records, plan):
        now = timezone.now()
        for start_s, back in ((0, "tab_shown"), (1000, "page_opened")):
            for kind, at_s in (("tab_hidden", start_s), (back, start_s + duration_s / 2)):
                at = (now + timedelta(seconds=at_s)).isoformat()
                records.append(stamp({"kind": kind}) | {"at": at})

    return change


def mistimed(count):
    return lambda records, _: [
        e["presentation"].update(measured_ms=250.0) for e in trials_in(records)[:count]
    ]


def every_trial(**values):
    return lambda records, _: [each.update(values) for each in trials_in(records)]


@pytest.mark.parametrize(
    ("rule", "change", "just_short", "enough", "reason"),
    [
        ("catch", wrong_catches, 1, 2, "2 of 2 catch trials were wrong."),
        ("fast", fast, 4, 5, "5 of 20 test answers took under 200 ms."),
        ("same_button", one_button, 17, 18, "18 of 20 test answers were on one button."),
        ("away", away, 118, 120, "The tab was hidden or closed for 120 s."),
        ("timing", mistimed, 4, 5, "5 of 23 images were shown for the wrong time."),
    ],
)
def test_a_rule_flags_at_its_threshold(study, rule, change, just_short, enough, reason):
    assert list(take_part(study, change(just_short)).flags.all()) == []
    flags = take_part(study, change(enough)).flags.values_list("rule", "reason")
    assert list(flags) == [(rule, reason)]


@pytest.mark.parametrize(
    ("sign", "reason"),
    [
        ({"device": {"is_automated": True}}, "remote-controlled"),
        ({"change": every_trial(input_method="script")}, "23 of 23 presses"),
        ({"change": every_trial(rt_ms=700.0)}, "Nearly every answer took 700 ms"),
        ({"minutes": 0}, "its images need 6 s"),
    ],
)
def test_each_sign_of_automation_is_flagged_unless_the_rule_is_off(study, sign, reason):
    assert reason in take_part(study, **sign).flags.get(rule="automation").reason
    redesign(study, flag_automation=False)
    assert not take_part(study, **sign).flags.exists()


def test_a_rule_changed_mid_run_does_not_reach_back(study):
    def change(records, plan):
        fast(4)(records, plan)
        redesign(study, flag_fast_percent=5)

    assert [take_part(study, change).flags.count() for _ in range(2)] == [0, 1]


def test_the_review_hides_who_and_which_condition_and_can_be_undone(study, admin_client, tmp_path):
    person, url = take_part(study, fast(9)), f"{STUDIES}/{study.pk}/quality/"
    assert "Review the flags of 1 person" in admin_client.get("/admin/").text

    def decide(action):
        page = admin_client.post(
            url, {"case": Flag.objects.get().pk, "action": action}, follow=True
        )
        assert "9 of 20 test answers" in page.text
        # The site's menu links to the list of all participants, and is the same on every page.
        (parts := soup(page)).select_one("[aria-label=Site]").decompose()
        for telling in ("P0001", "fa1", "fb1", "participation/", "participants/"):
            assert telling not in str(parts)
        row = export(study, tmp_path)["participants"].iloc[0]
        return row.excluded, row.flags_kept, places.wanted_count(study)

    assert [decide(each) for each in ("exclude", "undo", "keep")] == [
        (1, 0, 12),
        (0, 0, 11),
        (0, 1, 11),
    ]
    assert "Review the flags" not in admin_client.get("/admin/").text
    admin_client.post(
        f"/admin/experiments/participation/{person.pk}/change/", {"exclusion_reason": "Notes"}
    )
    assert list(study.audit.filter(action="excluded").values_list("detail", flat=True)) == [
        "P0001, with the condition hidden: Answers too fast",
        "P0001, with the condition in view: Notes",
    ]


def test_field_failure_10_an_exclusion_reopens_a_paid_place_and_previews_count_for_nothing(
    prolific, tmp_path
):
    study = prolific.study
    redesign(study, curricula=["fa1+fb1>fc1"])
    study.places_per_condition = 1
    study.save()
    for _ in range(2):
        Visitor(study, parameters={"key": arrivals.sign_key(study, "preview")}).enrol().complete()
    assert (places.wanted_count(study), prolific.sections(), Flag.objects.count()) == (1, {}, 0)
    assert prolific.get("monitor").context["total"]["started"] == 0

    prolific.publish(places=1)
    prolific.take_part()
    prolific.act("refresh")
    prolific.pay()
    run_jobs()
    assert refusal(Visitor(study).arrive()) == (409, "study_full")
    prolific.post("quality", case=Flag.objects.first().pk, action="exclude")
    assert Visitor(study).try_to_enrol().status_code == 200
    tables = export(study, tmp_path)
    assert (list(tables["participants"].excluded), len(tables["trials"])) == ([1, 0], 23)
    assert (prolific.spent(), Trial.objects.count()) == ("6.00", 69)


def test_the_monitor_shows_where_people_stop_and_what_they_say(study, admin_client):
    def comment(records, plan):
        records.append(stamp({"kind": "comment", "response": "<i>Hard</i>"}))
        records.append(stamp({"kind": "error", "response": "x is undefined"}))

    take_part(study, comment, minutes=4)
    person = take_part(study, mistimed(3), {"browser": "firefox", "os": "Linux"}, minutes=8)
    Visitor(study).enrol()
    for answered in (1, 12, 12):
        records = (visitor := Visitor(study).enrol()).script()
        visitor.send_all(records[: records.index(trials_in(records)[answered - 1]) + 1])
    visitor.withdraw(erase=False)
    let_time_pass(study.participations.filter(number__gt=3), hours=1)

    response = admin_client.get(f"{STUDIES}/{study.pk}/monitor/")
    assert response["Refresh"] == "15"
    for expected in (
        "Instructions 1 0 0 0 0 Practice 0 1 0 0 0 Test 2 0 1 0 1 0",
        "Firefox, Linux 1 23 3 (13.0%)",
        "The median is 6.0 minutes",
        "The median is 100% of",
        "<i>Hard</i>",
        "x is undefined",
        "2 of 12 places filled",
    ):
        assert expected in words(response)
    timeline = soup(admin_client.get(f"{STUDIES}/{study.pk}/participants/{person.pk}/"))
    kinds = [row.select("td")[1].text for row in timeline.select(".page tbody tr")]
    assert [kind for kind, _ in itertools.groupby(kinds)][:6] == [
        *("Page opened", "Comprehension", "Trial started"),
        *("Answer (practice)", "Training", "Flash question"),
    ]
    assert len(timeline.select("tr.bad")) == 3


@pytest.mark.sqlite_only
def test_pages_make_no_more_queries_as_studies_and_participants_are_added(study, nod, admin_client):
    pages = "change monitor quality payments recruitments data audit versions launch follow-up team"
    urls = [f"{STUDIES}/{study.pk}/{page}/" for page in pages.split()]
    urls += [f"/admin/experiments/{each}/" for each in ("study", "participation", "trial", "event")]

    def count_after_adding(count):
        for number in range(count):
            create_study(nod, DESIGN, slug=f"other-{count}-{number}")
            for reason in ("", "Too fast"):
                comment = stamp({"kind": "comment", "response": "Fine"})
                person = take_part(study, lambda *run, c=comment: [fast(9)(*run), run[0].append(c)])
                Participation.objects.filter(pk=person.pk).update(exclusion_reason=reason)
        counts = {}
        for url in ["/admin/", *urls]:
            with CaptureQueriesContext(connection) as queries:
                assert admin_client.get(url).status_code == 200
            counts[url] = len(queries)
        return counts

    study.base_pay_cents, study.budget_cents, study.has_plain_link = 100, 10_000, True
    study.save()
    count_after_adding(0)
    assert count_after_adding(1) == count_after_adding(3)
