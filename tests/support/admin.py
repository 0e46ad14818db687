"""A researcher in the admin, through Django's test client or in a browser."""

from jobs import running
from jobs.models import Job, is_due

STUDIES = "/admin/experiments/study"


def form_data(client, study):
    """What a browser would post for the study's page, untouched."""
    form = client.get(f"{STUDIES}/{study.pk}/change/").context["adminform"].form
    values = {field.name: field.value() for field in form if field.name != "sister_studies"}
    return {
        k: str(v).replace("\n", "\r\n")
        for k, v in values.items()
        if v is not False and v is not None
    }


def save(client, study, **changes):
    return client.post(f"{STUDIES}/{study.pk}/change/", form_data(client, study) | changes)


def log_in(page, server, django_user_model):
    django_user_model.objects.create_superuser("researcher", password="long enough")
    page.goto(f"{server.url}/admin/")
    page.get_by_label("Username").fill("researcher")
    page.get_by_label("Password").fill("long enough")
    page.get_by_role("button", name="Log in").click()


def submit(client, url, **changes):
    form = client.get(url).context["form"]
    untouched = {field.name: field.value() for field in form if field.value() is not None}
    return client.post(url, untouched | changes, follow=True)


def finish_jobs():
    while job := Job.objects.filter(is_due()).first():
        running.run(job.pk)
