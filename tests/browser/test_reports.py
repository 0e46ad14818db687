"""A researcher uploads tables and reads the report, then plans a study."""

from tests.support.admin import finish_jobs
from tests.support.reports import as_file, made_up

ALL_DRAWN = "[...document.images].every(image => image.naturalWidth > 0) && document.images.length"


def wait_for_job(page):
    """Run the job here, once its page is up. That page must then refresh by itself."""
    page.wait_for_url(lambda url: not url.endswith("/add/"))
    finish_jobs()


def test_several_uploads_become_a_report_whose_figures_show(admin, server):
    admin.goto(f"{server.url}/admin/analysis/report/add/")
    uploads = [
        {"name": f"{number}.csv", "mimeType": "text/csv", "buffer": as_file(table)}
        for number, table in enumerate(made_up())
    ]
    admin.get_by_label("Other tables").set_input_files(uploads)
    admin.get_by_role("button", name="Compare rankings").click()
    wait_for_job(admin)
    link = admin.get_by_role("link", name="Open the report")
    button, title = link.bounding_box(), admin.locator("#content h1").bounding_box()
    assert button["y"] >= title["y"] + title["height"]
    link.click()
    admin.get_by_text("People agree with").wait_for()
    assert admin.wait_for_function(f"() => {ALL_DRAWN}").json_value() == 8


def test_the_untouched_form_plans_the_papers_study(admin, server):
    admin.goto(f"{server.url}/admin/analysis/studyplan/add/")
    admin.get_by_role("button", name="Plan a study").click()
    wait_for_job(admin)
    admin.get_by_role("row", name="all 60 curricula").wait_for()
    assert admin.locator("img.column").evaluate("image => image.decode().then(() => image.width)")
