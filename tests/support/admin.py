"""Helpers that use the admin, through Django's test client or in a browser."""

from jobs import running
from jobs.models import Job, is_due

STUDIES = "/admin/experiments/study"
# A stage opens at its first tab.
STAGES = {
    "Design": ["Settings", "Survey", "Follow-up", "Versions", "Team"],
    "Try": ["Preview", "Teaching sets"],
    "Recruit": ["Pay and recruitments", "Launch"],
    "Monitor": ["Progress", "Quality", "Payments"],
    "Results": ["Data", "Analysis", "Audit log"],
}


def form_data(client, study):
    """Return what a browser would post for the study's form if nothing were edited."""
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
    follow(page, "Log in")


def press(page, name):
    """Press a button or link of the page itself, and none of the admin's menus."""
    own = page.locator("#content, body:not(:has(#content))")
    own.get_by_role("button", name=name).or_(own.get_by_role("link", name=name)).first.click()


def follow(page, name):
    """Press a link or button and wait for its page. Back and reload fail while that is loading."""
    with page.expect_navigation():
        press(page, name)


def open_tab(page, name):
    """Open one of a study's stages, or a tab beneath one."""
    stage = next((stage for stage, tabs in STAGES.items() if name in tabs), name)
    with page.expect_navigation():
        page.locator(".stages strong").get_by_text(stage, exact=True).click()
    if name in STAGES[stage][1:]:
        with page.expect_navigation():
            page.locator(".tabs").get_by_role("link", name=name, exact=True).click()


def edit_design(page, texts=None, **settings):
    page.wait_for_url("**/change/")
    page.locator("fieldset details").evaluate_all("all => all.forEach(each => each.open = true)")
    for prefix, values in (("setting", settings), ("text", texts or {})):
        for name, value in values.items():
            page.fill(f"[name={prefix}_{name}]", str(value))
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_text("Saved.", exact=True).wait_for()


def launch(page):
    open_tab(page, "Launch")
    press(page, "Open the study")
    page.get_by_text("The study is open.").wait_for()


def submit(client, url, **changes):
    form = client.get(url).context["form"]
    untouched = {field.name: field.value() for field in form if field.value() is not None}
    return client.post(url, untouched | changes, follow=True)


def finish_jobs():
    while job := Job.objects.filter(is_due()).first():
        running.run(job.pk)
