"""The Storage page shows people their own files, and lets only a superuser free any."""

import pytest
from django.test import Client

from core.storage import images
from jobs.models import Job
from psychlab.storage import lock, sweep
from stimuli.models import StimulusSet
from tests.support.admin import finish_jobs
from tests.support.paying import run_jobs, soup, words
from tests.support.races import at_once
from tests.support.sweeping import make_old, paths

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.sqlite_only]
URL = "/admin/storage/"


@pytest.fixture(autouse=True)
def _files(_own_files, colleague, admin_user, monkeypatch):
    shared = images.store(b"s" * 1024)
    for name, owner, size in (("mine", colleague, 2048), ("secret", admin_user, 4096)):
        made = StimulusSet.objects.create(name=name, owner=owner)
        made.stimuli.create(name="a", sha256=images.store(b"x" * size), explanation_sha256=shared)
    images.store(b"unused" * 1024)
    make_old()
    # The test's database is newer than files that have been backdated.
    monkeypatch.setattr(sweep, "_require_own", lambda files: None)


def measured(client):
    assert client.post(URL, {"measure": ""}, follow=True)["Refresh"]
    finish_jobs()
    return client.get(URL)


def free_form(response):
    return {
        "free": "",
        "measurement_id": soup(response).find(attrs={"name": "measurement_id"})["value"],
    }


def test_a_researcher_sees_only_their_own_and_frees_nothing(client):
    said = words(measured(client))
    assert "mine Stimulus set colleague 3.0 KB Delete" in said
    assert not any(each in said for each in ("secret", "whole site", "Free unused", "database"))
    assert client.post(URL, {"free": "", "measurement_id": 1}).status_code == 403
    assert Client().get(URL).status_code == 302
    finish_jobs()
    assert len(paths()) == 4


def test_freeing_twice_frees_once_and_says_what_it_did(admin_client):
    page = measured(admin_client)
    assert "Images 7.0 KB – – 6.0 KB" in words(page)
    assert "secret Stimulus set admin 5.0 KB 4.0 KB mine" in words(page)
    for _ in range(2):
        admin_client.post(URL, free_form(page))
        admin_client.post(URL, free_form(page))
        finish_jobs()
    assert Job.objects.get(kind="free_storage").attempts == 1
    assert "Freed 6.0 KB in 1 file." in words(admin_client.get(URL))
    assert len(paths()) == 3

    StimulusSet.objects.get(name="secret").delete()
    assert "secret" not in words(admin_client.get(URL))
    assert "Images 3.0 KB – – 4.0 KB" in words(measured(admin_client))


def test_freeing_waits_for_a_backup_and_needs_a_superuser_to_the_end(admin_client, admin_user):
    admin_client.post(URL, free_form(measured(admin_client)))
    with lock.hold(waits=False):
        at_once(run_jobs, 1)
    assert "waiting for a backup" in words(admin_client.get(URL))
    admin_user.is_superuser = False
    admin_user.save()
    Job.objects.update(due_at=None)
    finish_jobs()
    assert "no longer a superuser" in Job.objects.get(kind="free_storage").error
    assert len(paths()) == 4
