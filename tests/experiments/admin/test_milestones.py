from experiments.launch import states
from experiments.models import Flag, Participation, Study
from experiments.monitoring.milestones import Progress
from experiments.participation import arrivals
from tests.support.admin import STAGES
from tests.support.api import Visitor
from tests.support.paying import STORED_PAY, soup
from tests.support.studies import TINY, create_study, export, redesign, teaching_study


def standing():
    progress = Progress(Study.objects.get())
    done = [each.title for each in progress.milestones if not each.step]
    return done, progress.next_step and progress.next_step.text


def test_each_step_that_is_taken_leads_to_the_next(nod, tmp_path):
    study = create_study(nod, TINY, state="draft", places_per_condition=1)
    assert standing() == ([], "Write the consent")
    redesign(study, texts={"consent": "Ours"})
    assert standing() == (["Design"], "Preview it")
    Visitor(study, parameters={"key": arrivals.sign_key(study, "preview")}).enrol().complete()
    assert standing() == (["Design", "Try"], "Find people")
    prolific = study.recruitments.create(name="prolific", recruiter="prolific")
    assert standing() == (["Design", "Try"], "Launch it")
    states.set_state(study, "open", "")
    assert standing() == (["Design", "Try"], "List it on Prolific")
    prolific.delete()
    opened = ["Design", "Try", "Recruit"]
    assert standing() == (opened, "Watch people arrive")

    visitor = Visitor(study).enrol()
    export(study, tmp_path / "early")
    visitor.complete()
    Flag.objects.get_or_create(participation=visitor.participation, rule="fast")
    assert standing() == (opened, "Review the flags")
    Participation.objects.update(is_kept=True)
    assert standing() == (opened, "Close the study")
    states.set_state(study, "closed", "")
    assert standing() == ([*opened, "Monitor"], "Get the data")
    export(study, tmp_path / "whole")
    assert standing() == (list(STAGES), None)


def test_a_closed_study_is_not_done_while_someone_is_owed(nod):
    study = create_study(nod, TINY, has_plain_link=True, **STORED_PAY)
    Visitor(study).enrol().complete()
    Participation.objects.update(is_kept=True)
    states.set_state(study, "closed", "")
    assert standing() == (["Recruit"], "Pay people")


def test_every_tab_lies_beneath_its_stage(trees, admin_client):
    study, found = teaching_study(trees, "random"), {}
    for stage in soup(admin_client.get(study.admin_url("versions"))).select(".stages a"):
        tabs = soup(admin_client.get(stage["href"])).select(".tabs a")
        found[stage.strong.text] = [tab.text for tab in tabs]
    assert found == STAGES
    page = soup(admin_client.get(study.admin_url("pay")))
    assert page.select_one(".stages [aria-current] strong").text == "Recruit"
    assert page.select_one(".tabs [aria-current]").text == "Pay and recruitments"
