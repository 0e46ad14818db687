"""Who reaches what. The routes are read from the URL configuration, so a new one is tested too."""

import re
from functools import partial

import pytest
from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.messages import get_messages
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver

from analysis.models import CurriculumSimulation, DesignerRun, Report, StudyPlan, TeachingSimulation
from core.access import Role
from experiments.models import Claim, Event, Participation, Study, Trial
from experiments.payments import scheduling
from experiments.studies import teams
from jobs import lifecycle
from jobs.models import Job
from psychlab import job_access
from stimuli.models import StimulusSet
from tests.support.admin import STUDIES, finish_jobs, save, submit
from tests.support.api import Visitor, mturk
from tests.support.paying import confirm, words
from tests.support.studies import add_follow_up, create_study, teaching_study

MARK = "zebra"
ACCOUNTS = ("auth/", "login", "logout", "password_change", "(?P<url>")
# These routes only redirect to another page, which is then checked.
REDIRECTS = ("r/", "<path:object_id>/")


def routes(patterns=None, prefix=""):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(each.pattern)
        if isinstance(each, URLResolver):
            yield from routes(each.url_patterns, route)
        elif route.startswith("admin/") and not route[6:].startswith(ACCOUNTS):
            yield route


@pytest.fixture
def world(trees, django_user_model):
    """Creates one of everything, all owned by another researcher."""
    owner = django_user_model.objects.create_superuser("founder")
    study = teaching_study(trees, slug=MARK, test_share=0.5, teaching_sets=1)
    Visitor(study, **mturk(worker="AZEBRA")).enrol().complete()
    add_follow_up(study)
    scheduling.schedule(study.recruitments.get())
    lifecycle.enqueue("import_upload", {}, key="upload", title="")
    features = trees.feature_sets.get()
    work = {"features": features, "origin": {}, "options": {}, "selection": {}}
    CurriculumSimulation.objects.create(**work)
    DesignerRun.objects.create(**work)
    TeachingSimulation.objects.create(features=features, options={"target_class": MARK})
    Report.objects.create(inputs={"studies": [], "stimulus_set": None, "tables": []}, options={})
    StudyPlan.objects.create(options={})
    for model in (Study, Job, CurriculumSimulation, DesignerRun, Report, StudyPlan):
        model.objects.update(title=MARK, owner=owner)
    StimulusSet.objects.update(name=MARK, owner=owner)
    TeachingSimulation.objects.update(owner=owner)
    return Study.objects.get(slug=MARK)


def filled(route, study):
    models = [Study, Participation, Trial, Event, StimulusSet, Job, Report, StudyPlan]
    models += [CurriculumSimulation, DesignerRun, TeachingSimulation]
    model = next((each for each in models if f"/{each._meta.model_name}/" in route), Study)
    row = model.objects.order_by("pk").first()
    image = study.current_design().stimulus_set.stimuli.first()
    values = {
        **dict.fromkeys(["pk", "object_id"], row.pk),
        "claim_id": Claim.objects.get().pk,
        "person_id": Participation.objects.get().pk,
        "job_id": Job.objects.get(key="upload").pk,
        "image_id": image.pk,
        "sha256": image.sha256,
        "suffix": "csv",
        "content_type_id": 1,
        **dict.fromkeys(["name", "recruiter"], "mturk"),
    }
    route = re.sub(r"\^?\(\?P<app_label>.*", "experiments/", route)
    return "/" + re.sub(r"<\w+:(\w+)>", lambda match: str(values[match[1]]), route)


def writes_of(request):
    with CaptureQueriesContext(connection) as queries:
        response = request()
    kinds = ("INSERT", "UPDATE", "DELETE")
    return response, [each["sql"] for each in queries if each["sql"].startswith(kinds)]


@pytest.mark.sqlite_only
def test_a_stranger_reaches_nothing_by_any_route(world, client, colleague):
    everything = list(routes())
    assert len(everything) > 120
    keys = {
        str(pk)
        for model in (Study, Job, DesignerRun)
        for pk in model.objects.values_list("pk", flat=True)
    }
    forms = [
        {"post": "yes", "state": "closed", "user": "colleague", "role": 3, "name": "P0001"},
        *(
            {"action": action, "_selected_action": keys, "select_across": 1, "post": "yes"}
            for action in ("delete_selected", "cancel", "retry", "make_study")
        ),
    ]
    query = {"q": "", "app_label": "experiments", "model_name": "design", "field_name": "study"}
    for route in everything:
        url = filled(route, world)
        is_ones = re.search(r"<\w+:(pk|object_id|job_id)>", route) and not route.endswith(REDIRECTS)
        given = query if "autocomplete" in url else {}
        requests = [partial(client.get, url, given), *(partial(client.post, url, f) for f in forms)]
        for request in requests:
            response, writes = writes_of(request)
            shown = [response.getvalue().decode(), *map(str, get_messages(response.wsgi_request))]
            client.cookies.pop("messages", None)
            assert writes == [], url
            assert MARK not in " ".join(shown).lower(), url
            # Redirects are not followed, since each leads to a route that is checked in its turn.
            target = response.get("Location", "")
            is_sent_home = target == "/admin/"
            assert not is_ones or is_sent_home or response.status_code in (403, 404, 405), url


def test_a_viewer_sees_the_study_but_no_ids_and_changes_nothing(world, client, colleague):
    teams.set_role(world, colleague, Role.VIEWER, "founder")
    seen = set()
    for route in routes():
        url = filled(route, world)
        response = client.get(url, follow=True)
        assert b"AZEBRA" not in response.getvalue(), url
        if response.status_code == 200 and response.redirect_chain[-1:] != [("/admin/", 302)]:
            seen.add(url.removeprefix(f"{STUDIES}/{world.pk}/"))
        if "/copy/" not in url:
            form = {"post": "yes", "state": "closed", "exclusion_reason": "No", "retry": ""}
            response, writes = writes_of(lambda url=url, form=form: client.post(url, form))
            assert writes == [], url
            is_ours = url.startswith(f"{STUDIES}/{world.pk}/") and "/history/" not in url
            assert response.status_code != 200 or not is_ours, url
    assert {"change/", "monitor/", "export/", "preview/", "protocol/", "file/", "audit/"} <= seen
    assert f"/admin/stimuli/stimulusset/{StimulusSet.objects.get().pk}/change/" in seen
    assert not any(re.search(r"analysis/\w+/\d", url) for url in seen)

    people = "/admin/experiments/participation/"
    assert client.get(people, {"q": "AZEBRA"}).context["cl"].result_count == 0
    assert client.get(people, {"token__startswith": "a"}).status_code == 400
    job = world.recruitments.get().job
    client.post("/admin/jobs/job/", {"action": "cancel", "_selected_action": job.pk})
    assert Job.objects.get(pk=job.pk).state == "queued"


def test_an_editor_runs_the_study_and_only_an_owner_erases_or_changes_the_team(
    world, client, colleague
):
    teams.set_role(world, colleague, Role.EDITOR, "founder")
    person, url = Participation.objects.get(), f"{STUDIES}/{world.pk}"
    assert "AZEBRA" in client.get(f"/admin/experiments/participation/{person.pk}/change/").text
    for study in (world, world.follow_up):
        assert save(client, study, setting_blank_ms=10).status_code == 302
        assert study.current_design().saved_by == "colleague"
    owners_own = ["team/", "unlink/", "delete/", f"participants/{person.pk}/erase/"]
    assert {client.post(f"{url}/{page}").status_code for page in owners_own} == {403}
    teams.set_role(world, colleague, Role.OWNER, "founder")
    assert 403 not in {client.post(f"{url}/{page}").status_code for page in owners_own}


def test_a_study_can_change_hands_but_keeps_an_owner(world, client, colleague):
    Study.objects.update(owner=colleague)
    Job.objects.update(owner=colleague)
    team = f"{STUDIES}/{world.pk}/team/"
    assert "only owner" in words(client.post(team, {"user": "colleague"}, follow=True))
    assert "no account of that name" in words(client.post(team, {"user": "nobody", "role": 1}))
    client.post(team, {"user": "founder", "role": Role.OWNER.value})
    confirm(client, client.post(team, {"user": "colleague"}))
    job = world.recruitments.get().job
    assert {client.get(f"{STUDIES}/{each.pk}/monitor/").status_code for each in world.parts} == {
        404
    }
    assert client.post(f"/admin/jobs/job/{job.pk}/control/").status_code == 404
    assert world.audit.latest("pk").detail == "colleague is now off the team."


def test_a_sister_study_that_an_editor_cannot_see_is_neither_shown_nor_dropped(
    study, nod, client, colleague
):
    study.sister_studies.add(create_study(nod, slug=MARK))
    teams.set_role(study, colleague, Role.EDITOR, "")
    assert MARK not in client.get(f"{STUDIES}/{study.pk}/change/").text
    assert save(client, study).status_code == 302
    assert study.sister_studies.get().slug == MARK


def log_in(password, username="new"):
    client = Client()
    return client, client.post("/admin/login/", {"username": username, "password": password})


def test_a_new_account_can_work_at_once_and_cannot_spend(admin_client):
    account = {"username": "new", "password1": "long enough", "password2": "long enough"}
    admin_client.post("/admin/auth/user/add/", account)
    client, _ = log_in("long enough")
    assert "Start a study" in client.get("/admin/").text
    assert client.get("/admin/auth/user/").status_code == 403
    assert not User.objects.get(username="new").has_perm("experiments.spend")


def test_a_viewer_sees_no_code_and_no_link_that_admits_people(study, client, colleague):
    visitor = Visitor(study, **mturk()).enrol()
    code, person = visitor.complete()["code"], visitor.participation
    secrets = [code, person.claim_code, "/s/shapes/mturk/"]
    people = "/admin/experiments/participation/"
    pages = [people, f"{people}{person.pk}/change/", *map(study.admin_url, ["monitor", "launch"])]
    for role, shown in ((Role.EDITOR, secrets), (Role.VIEWER, [])):
        teams.set_role(study, colleague, role, "")
        text = "".join(client.get(page).text for page in pages)
        assert [each for each in secrets if each in text] == shown


def test_a_removed_member_can_neither_read_nor_retry_a_report(
    transactional_db, study, client, colleague, admin_client
):
    Visitor(study).enrol().complete()
    teams.set_role(study, colleague, Role.VIEWER, "")
    submit(client, "/admin/analysis/report/add/", studies=study.pk)
    report = Report.objects.get()
    lifecycle.cancel(report.job)
    teams.set_role(study, colleague, None, "")
    for who in (client, admin_client):
        who.post(f"/admin/jobs/job/{report.job_id}/control/", {"retry": "Retry"})
        finish_jobs()
        assert "colleague no longer has access to “shapes”" in Job.objects.get().error
    assert Report.objects.get().results is None
    assert client.get(f"/admin/analysis/report/{report.pk}/change/").status_code == 403


def test_a_team_s_job_stops_for_one_who_has_left_and_passes_to_whoever_retries_it(
    transactional_db, study, client, colleague, admin_client
):
    teams.set_role(study, colleague, Role.EDITOR, "")
    client.post(study.admin_url("previews"), {"count": 1})
    teams.set_role(study, colleague, Role.VIEWER, "")
    finish_jobs()
    assert (Job.objects.get().state, Participation.objects.count()) == ("failed", 0)
    admin_client.post(f"/admin/jobs/job/{Job.objects.get().pk}/control/", {"retry": "Retry"})
    finish_jobs()
    assert Participation.objects.count() == 1


def test_every_kind_of_job_that_can_have_an_owner_says_what_it_needs():
    product = {kind for kind, (path, _) in settings.JOB_KINDS.items() if path[:6] != "tests."}
    parts, ownerless = {"render_chunk", "simulate_chunk"}, {"renew_reports", "compact_database"}
    assert product - parts - ownerless == job_access.REQUIREMENTS.keys()
