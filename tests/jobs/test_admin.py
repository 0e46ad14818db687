import pytest

from jobs import lifecycle
from jobs.models import Job


@pytest.fixture
def job(db):
    return lifecycle.enqueue("count", {}, key="key", title="Count", total=8)


def test_the_page_shows_progress_and_refreshes_until_the_job_ends(admin_client, job):
    lifecycle.record_heartbeat(lifecycle.claim(job.pk), 3)
    response = admin_client.get(f"/admin/jobs/job/{job.pk}/change/")
    assert "3 of 8" in response.text
    assert response["Refresh"]


def test_an_error_shows_as_text_and_the_job_can_be_retried_then_cancelled(admin_client, job):
    lifecycle.end_attempt(lifecycle.claim(job.pk), Job.State.FAILED, error="No <b>disk</b>")
    assert "No &lt;b&gt;disk" in admin_client.get("/admin/jobs/job/").text

    control = f"/admin/jobs/job/{job.pk}/control/"
    assert admin_client.get(control).status_code == 405
    admin_client.post(control, {"retry": "Retry"})
    assert Job.objects.get().state == "queued"
    admin_client.post(control, {"cancel": "Cancel"})
    assert Job.objects.get().state == "cancelled"
