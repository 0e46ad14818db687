import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlencode

import pytest

from experiments.models import Participation, Study, Trial
from tests.support import chromium
from tests.support.api import Visitor
from tests.support.person import CONSENT, FINISHED, NO_CONNECTION, PAGE_CLOCK, Person

SUBMIT_URL = "https://www.mturk.com/mturk/externalSubmit"
DENY_STORAGE = """for (const name of ["localStorage", "indexedDB"])
  Object.defineProperty(window, name, { get() { throw new DOMException("Denied"); } });"""


@pytest.fixture
def fake_mturk(server):
    """Serve another site, which shows the study in a sandboxed frame and passes its query on."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            frame = f"""<iframe src="{server.url}/s/shapes/mturk{self.path}" width="1100"
                height="650" sandbox="allow-scripts allow-forms allow-same-origin"></iframe>"""
            self.wfile.write(frame.encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}/?"
        site.shutdown()


@pytest.mark.parametrize("storage", ["partitioned", "denied"])
def test_field_failure_8_preview_accept_and_submit_in_a_frame_without_cookies(
    study, playwright, fake_mturk, storage
):
    submitted = []

    def submit(route):
        submitted.append(parse_qs(route.request.post_data))
        route.fulfill(body="Submitted")

    flags = ["--test-third-party-cookie-phaseout"]
    with chromium.ordinary_tab(playwright, *flags) as tab:
        page = tab.page
        page.route(SUBMIT_URL, submit)
        page.add_init_script(PAGE_CLOCK)
        if storage == "denied":
            page.add_init_script(DENY_STORAGE)
        page.goto(fake_mturk + "assignmentId=ASSIGNMENT_ID_NOT_AVAILABLE&hitId=3HIT")
        assert "Accept this task" in page.frames[1].inner_text("body")
        assert not Participation.objects.exists()

        accepted = {"assignmentId": "3ABC", "hitId": "3HIT", "workerId": "A1"}
        page.goto(fake_mturk + urlencode(accepted | {"turkSubmitTo": "https://www.mturk.com"}))
        person = Person(page, page.frames[1]).go_until("start", answers=3)
        cookie = "document.cookie = 'a=b; SameSite=None; Secure', document.cookie"
        assert person.frame.evaluate(cookie) == ""
        page.reload()
        person.frame = page.frames[1]
        person.go_until(FINISHED).click("Submit your work")
        person.wait_until(lambda: submitted)
        assert page.url.startswith(fake_mturk)

    participation = Participation.objects.get()
    assert submitted == [{"assignmentId": ["3ABC"], "code": [participation.completion_code]}]
    assert participation.device["durable_outbox"] == (storage == "partitioned")
    assert Trial.objects.count() == len(person.pressed) == 6


def test_without_storage_each_answer_waits_for_the_server_and_a_reload_resumes(
    study, visit, new_page
):
    page = new_page()
    page.add_init_script(DENY_STORAGE)
    person = visit(page=page).go_until("choice", answers=2)
    page.context.set_offline(True)
    person.choose()
    person.wait_for(NO_CONNECTION)
    page.context.set_offline(False)
    person.wait_for("start")
    page.reload()
    person.go_until(FINISHED)
    assert Participation.objects.get().trials.count() == len(person.pressed)


def test_a_small_window_waits_and_a_phone_is_turned_away(study, visit, new_page, playwright):
    person = visit(page=new_page(viewport={"width": 600, "height": 500}))
    person.wait_for("page: Please make this window larger")
    person.page.set_viewport_size({"width": 900, "height": 600})
    person.wait_for(CONSENT)
    phone = new_page(user_agent=playwright.devices["Pixel 7"]["user_agent"])
    visit(page=phone).wait_for("notice: This device will not do")
    assert not Participation.objects.exists()


def test_declining_stores_nothing(study, visit):
    person = visit().go_until(CONSENT)
    person.click("No, thank you")
    person.wait_for("notice: Thank you anyway")
    assert not Participation.objects.exists()


def test_losing_the_last_place_is_learnt_before_any_work(study, visit):
    Study.objects.update(places_per_condition=1)
    person = visit().go_until(CONSENT)
    Visitor(study).enrol()
    person.click("I agree to take part")
    person.wait_for("notice: This study is full")


def test_a_failed_check_offers_the_instructions_and_a_second_failure_ends_it(study, visit):
    person = visit().go_until("check")
    person.page.get_by_label("Its colours").check()
    person.page.get_by_label("Make my best guess").check()
    person.click("Continue")
    person.page.get_by_text("Not quite").wait_for()
    assert person.page.get_by_text("Their colours mean nothing").is_visible()
    assert person.page.locator("fieldset").count() == 1
    person.page.get_by_label("The way it faces").check()
    person.click("Continue")
    person.wait_for("notice: The study ends here")
    assert Participation.objects.get().status == "screened_out"
