"""A staged study is created, edited, checked, described and watched in the admin."""

import io
import json

import pytest
from django.core.management import CommandError, call_command

from experiments.launch import checklist, protocol
from experiments.models import Flag, Study
from experiments.paradigms.curriculum import curricula, rankings
from tests.support.admin import STUDIES, form_data, save
from tests.support.api import Visitor
from tests.support.studies import THREE_CONDITIONS, add_follow_up, create_study, redesign

STAGED = THREE_CONDITIONS | {"allocation": "staged", "participants": 12}
SIZES = "120 people in all: stages of 20, 20, 20 and 20, and a confirmation of 40."


@pytest.fixture
def create(nod, tmp_path):
    def run(changes, template="find-the-best-order"):
        (path := tmp_path / "config.json").write_text(json.dumps(changes))
        arguments = ["new", "--stimuli", nod.name, "--template", template, "--config", path]
        call_command("create_study", *arguments, stdout=(output := io.StringIO()))
        return output.getvalue()

    return run


def page_of(client, study, name):
    return client.get(study.admin_url(name)).text


def protocol_of(study):
    return protocol.make(study, "")[1].decode()


def test_the_template_is_the_papers_design_in_stages(create):
    assert SIZES in create({})
    output = create({"allocation": "staged", "places_per_condition": 4}, "curriculum")
    assert "exists already" in output
    assert "makes no use of places_per_condition" in output
    assert "places each" not in output


def test_a_search_setting_in_a_balanced_study_is_pointed_out(create):
    assert "makes no use of participants" in create({"participants": 90}, "curriculum")


def test_two_classes_are_searched_in_their_two_orders(create):
    assert "Conditions: fa1>fc1, fc1>fa1" in create({"classes": ["fa1", "fc1"]})


@pytest.mark.django_db(transaction=True)
def test_a_designers_table_sets_the_tasks_and_gives_the_head_start(create, tmp_path):
    """The command's job runs in a thread, which sees only what is committed."""
    distances, scores = tmp_path / "distances.csv", tmp_path / "scores.csv"
    distances.write_text(",fa1,fb1,fc1\nfa1,0,1,2\nfb1,1,0,4\nfc1,2,4,0\n")
    call_command("design_curricula", "--distances", distances, "--output", scores)
    with pytest.raises(CommandError, match="names none of the study's curricula"):
        create({"machine_rankings": "scores.csv", "task_sizes": [2, 1]})
    assert "The tasks have 1, 1, 1 classes" in create({"machine_rankings": "scores.csv"})
    design = Study.objects.get().current_design()
    assert rankings.read(design.settings["machine_rankings"]) == rankings.read(scores.read_text())
    assert set(map(len, map(curricula.parse, design.conditions))) == {3}


def test_only_an_unedited_primary_outcome_follows_the_design(nod):
    study = create_study(nod, THREE_CONDITIONS)
    balanced = study.current_design().settings["primary_outcome"]
    for changes, words in [
        ({"allocation": "staged"}, "last test, compared between the winner and the control"),
        ({"search_score": "mean"}, "all the tests, compared between the winner"),
        ({"allocation": "balanced"}, balanced),
        ({"allocation": "staged", "primary_outcome": "Ours"}, "Ours"),
    ]:
        assert words in redesign(study, **changes).settings["primary_outcome"]


def test_the_design_tab_has_stages_in_place_of_places(admin_client, nod):
    study = create_study(nod, THREE_CONDITIONS, places_per_condition=7)
    edited = form_data(admin_client, study) | {"setting_allocation": "staged"}
    assert SIZES in admin_client.post(study.admin_url("estimate"), edited).json()["text"]
    save(admin_client, study, setting_allocation="staged")
    page = page_of(admin_client, study, "study_change")
    assert SIZES in page
    assert "0 of 120 places" in page
    assert 'name="places_per_condition"' not in page
    assert save(admin_client, study, setting_allocation="balanced").status_code == 302
    assert "0 of 21 places" in page_of(admin_client, study, "study_change")


def test_a_copy_and_a_study_file_keep_the_rule(admin_client, transactional_db, nod, tmp_path):
    nod.mark_complete()
    table = "curriculum,score\nfa1+fb1>fc1,2\nfa1+fc1>fb1,1"
    study = create_study(nod, STAGED | {"machine_rankings": table, "control": "fb1+fc1>fa1"})
    add_follow_up(study)
    Visitor(study).enrol()
    admin_client.post(f"{STUDIES}/{study.pk}/copy/", {"title": "Copy", "slug": "copy"})
    call_command("export_study", study.slug, "--output", tmp_path / "study.zip")
    call_command("import_study", tmp_path / "study.zip", "--name", "imported")
    Study.objects.exclude(pk=study.pk).update(places_per_condition=9)
    for other in map(Study.objects.get, [("slug", "copy"), ("slug", "imported")]):
        assert other.current_design().rule_sha256 == study.current_design().rule_sha256
        assert protocol.fingerprint(other) == protocol.fingerprint(study)
        assert not other.stages.exists()


@pytest.mark.parametrize(("people", "points", "level"), [(40, 20, "warning"), (284, 7, "ok")])
def test_the_launch_check_says_what_the_confirmation_can_detect(nod, people, points, level):
    study = create_study(nod, STAGED | {"participants": 400, "confirmation_participants": people})
    [found] = [each for each in checklist.check(study) if each.subject == "Confirmation"]
    assert found.level == level
    assert f"about {points} points" in found.text


def test_the_protocol_states_the_rule_of_its_own_allocation(nod):
    study = create_study(nod, STAGED)
    assert "in stages of 2, 2, 2 and 2 people" in protocol_of(study)
    assert "in each of 3 conditions" not in protocol_of(study)
    redesign(study, allocation="balanced")
    assert "4 in each of 3 conditions" in protocol_of(study)
    assert "Participants in all" not in protocol_of(study)


def test_the_monitor_follows_the_stages_and_nothing_gives_away_an_arm(
    admin_client, transactional_db, nod
):
    study = create_study(nod, STAGED)
    page = page_of(admin_client, study, "monitor")
    assert ("Stage 1 (now)" in page, page.count("Not yet")) == (True, 4)
    assert all(name.replace(">", "&gt;") in page for name in study.current_design().conditions)
    for _ in range(10):
        Visitor(study).enrol().complete()
    page, last = page_of(admin_client, study, "monitor"), study.stages.get(number=5)
    assert "Confirmation (now)" in page
    assert f"{last.decided_at:%H:%M:%S}, on 8 scores" in page
    assert f"<strong>{last.decision.still_in[0].replace('>', '&gt;')}</strong>" in page

    def stages_after_excluding(arm):
        last.participations.update(exclusion_reason="")
        last.participations.filter(arm=arm).update(exclusion_reason="Asleep")
        page = page_of(admin_client, study, "monitor")
        return page[page.index("<h2>Stages") : page.index('class="panels"')]

    assert stages_after_excluding("winner") == stages_after_excluding("control")
    person = last.participations.get(arm="winner")
    Flag.objects.create(participation=person, rule="fast", reason="Quick.")
    review = page_of(admin_client, study, "review")
    assert "Quick." in review
    assert not any(word in review for word in ("winner", "Confirmation", "&gt;f", str(person)))
    own_page = admin_client.get(f"/admin/experiments/participation/{person.pk}/change/").text
    assert "Confirmation, in the winner" in own_page
