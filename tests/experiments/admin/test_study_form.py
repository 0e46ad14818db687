import re

import pytest
from django.contrib.auth.models import Permission

from experiments.models import Event, Study, Trial
from jobs import lifecycle
from stimuli.models import StimulusSet
from tests.support.admin import STUDIES, save
from tests.support.api import Visitor, mturk, stamp
from tests.support.paying import words
from tests.support.studies import THREE_CONDITIONS, create_study, let_time_pass


def test_every_setting_and_text_has_a_field_and_saving_untouched_changes_nothing(
    admin_client, study
):
    design, page = study.current_design(), admin_client.get(f"{STUDIES}/{study.pk}/change/").text
    assert set(re.findall(r'name="setting_(\w+)"', page)) == set(design.settings)
    assert set(re.findall(r'name="text_(\w+)"', page)) == set(design.texts)
    assert save(admin_client, study).status_code == 302
    assert study.current_design() == design


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"setting_image_ms": "0"}, "greater than or equal to 16"),
        ({"setting_task_sizes": "2, one"}, "Enter a whole number"),
        ({"setting_task_sizes": "2; 2"}, "add up to 4"),
        ({"text_consent": ""}, "It cannot be empty."),
        ({"text_language": "en_GB"}, "is not written in the way that is expected. The texts"),
        ({"text_debrief": "{nothing}"}, "which nothing fills"),
        ({"text_cube": "Ball"}, "must all be different"),
        ({"text_comprehension_questions": "Why?"}, "two or more answers"),
        ({"edited_version": "0"}, "changed elsewhere"),
    ],
)
def test_a_bad_edit_is_explained_and_keeps_what_was_typed(admin_client, study, changes, message):
    response = save(admin_client, study, title="Typed title", **changes)
    assert message in response.text
    assert 'value="Typed title"' in response.text
    assert (Study.objects.get().title, study.current_design().version) == ("Shapes", 1)


def test_data_cannot_be_deleted_or_edited_and_comments_stay_text(admin_client, study):
    visitor = Visitor(study, **mturk()).enrol()
    code = visitor.complete()["code"]
    visitor.send([stamp({"kind": "comment", "response": "<script>x</script>"})])
    admin_client.post(f"{STUDIES}/{study.pk}/delete/", {"post": "yes"})
    assert Study.objects.exists()
    trial_url = f"/admin/experiments/trial/{Trial.objects.first().pk}"
    assert admin_client.get(f"{trial_url}/change/").status_code == 200
    assert admin_client.post(f"{trial_url}/change/").status_code == 403
    assert admin_client.post(f"{trial_url}/delete/").status_code == 403
    assert "&lt;script&gt;x" in admin_client.get("/admin/experiments/event/").text
    for search in [code.lower(), "A1WORKER"]:
        assert "P0001" in admin_client.get("/admin/experiments/participation/", {"q": search}).text


def test_a_set_in_use_cannot_be_deleted_and_an_unused_one_can(admin_client, study, nod):
    delete = f"/admin/stimuli/stimulusset/{nod.pk}/delete/"
    admin_client.post(delete, {"post": "yes"})
    assert StimulusSet.objects.exists()
    admin_client.post(f"{STUDIES}/{study.pk}/delete/", {"post": "yes"})
    admin_client.post(delete, {"post": "yes"})
    assert not StimulusSet.objects.exists()


def test_a_researcher_reaches_only_their_own(client, colleague, study, nod):
    visitor = Visitor(study).enrol()
    visitor.complete()
    job = lifecycle.enqueue("count", {}, key="key", title="Count shapes")
    pages = [
        *(f"{STUDIES}/{study.pk}/{page}/" for page in ["change", "export", "history"]),
        f"/admin/experiments/participation/{visitor.participation.pk}/change/",
        f"/admin/experiments/trial/{Trial.objects.first().pk}/change/",
        f"/admin/experiments/event/{Event.objects.first().pk}/change/",
        f"/admin/stimuli/stimulusset/{nod.pk}/change/",
        f"/admin/stimuli/stimulusset/{nod.pk}/images/",
        f"/admin/stimuli/stimulusset/{nod.pk}/images/{nod.stimuli.first().pk}/",
        f"/admin/jobs/job/{job.pk}/change/",
    ]
    assert all(client.get(page).status_code in (302, 404) for page in pages)
    assert client.get(f"{STUDIES}/{study.pk}/preview/").status_code == 404
    assert client.post(f"{STUDIES}/{study.pk}/state/", {"state": "closed"}).status_code == 404
    assert client.post(f"/admin/jobs/job/{job.pk}/control/").status_code == 404
    for listing in ["study", "study/add", "participation", "trial", "event"]:
        assert not re.search(
            r">(shapes|nod|P0001)<", client.get(f"/admin/experiments/{listing}/").text
        )

    for owned in (study, nod, job):
        owned.owner = colleague
        owned.save()
    assert [client.get(page).status_code for page in pages] == [200] * len(pages)


def test_someone_who_may_only_look_cannot_open_or_close(client, colleague, study):
    colleague.user_permissions.set(Permission.objects.filter(codename="view_study"))
    Study.objects.update(owner=colleague)
    assert client.get(f"{STUDIES}/{study.pk}/change/").status_code == 200
    assert client.post(f"{STUDIES}/{study.pk}/state/", {"state": "closed"}).status_code == 403


def test_a_surplus_in_one_condition_does_not_pass_for_progress(admin_client, nod):
    study = create_study(nod, THREE_CONDITIONS, places_per_condition=1)
    for _ in range(2):
        Visitor(study).enrol().complete()
    Visitor(study).enrol()
    study.participations.update(condition=study.current_design().conditions[0])
    let_time_pass(study.participations, hours=1)
    page = admin_client.get(f"{STUDIES}/{study.pk}/change/").text
    assert "1 of 3 places filled" in page
    assert "1 over the target" in page
    listing = "/admin/experiments/participation/"
    assert "P0003" in admin_client.get(listing, {"status": "abandoned"}).text
    assert "P0003" not in admin_client.get(listing, {"status": "in_progress"}).text


def test_a_bad_short_name_is_refused_in_a_researcher_s_words(admin_client, study):
    for url, field in [
        (f"{STUDIES}/add/", "slug"),
        (study.admin_url("add_recruitment", "link"), "name"),
        ("/admin/stimuli/stimulusset/import/", "name"),
    ]:
        shown = words(admin_client.post(url, {field: "two words"}))
        assert "Use only letters" in shown
        assert "slug" not in shown
