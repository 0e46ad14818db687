"""A study goes from the admin, through a fake recruiter and a browser, to the payment."""

import re
from urllib.parse import parse_qsl, urlsplit

import pytest

from experiments.models import Participation, Payment, Station
from tests.support.admin import STUDIES, follow, log_in, open_tab, press
from tests.support.fakes.mturk import MTurk
from tests.support.fakes.prolific import Prolific
from tests.support.paying import SITE
from tests.support.person import CONSENT, FINISHED, Person
from tests.support.processes import Server

RECRUITERS_SITES = re.compile(r"https://(app\.prolific\.com|www\.mturk\.com)/")


def reload_until(page, text):
    """This is only for a page that does not refresh itself, or the two would race."""

    def is_shown():
        page.goto(page.url)
        return text in page.inner_text("body")

    Person(page).wait_until(is_shown)


def catch_return(page):
    """Collect what the recruiter's site is given when the participant returns to it."""
    given = {}

    def receive(route):
        given.update(parse_qsl(route.request.post_data or urlsplit(route.request.url).query))
        route.fulfill(body="Thank you")

    page.route(RECRUITERS_SITES, receive)
    return given


@pytest.mark.parametrize("kind", [Prolific, MTurk])
def test_a_study_goes_from_the_admin_through_a_recruiter_to_approval_and_bonus(
    kind, study, serve_fake, new_page, django_user_model
):
    fake, admin = serve_fake(kind), new_page()
    study.recruitments.all().delete()
    with Server(PSYCHLAB_URL=SITE) as server:
        log_in(admin, server, django_user_model)
        admin.goto(f"{server.url}{STUDIES}/{study.pk}/change/")
        open_tab(admin, "Recruit")
        press(admin, "Set pay and budget")
        # The participant presses at random, so the bonus is for any accuracy.
        pay = {
            "Base pay": "3",
            "Largest bonus": "2",
            "Bonus begins": "0",
            "Whole bonus": "0",
            "Budget": "50",
        }
        for label, value in pay.items():
            admin.get_by_label(label).fill(value)
        press(admin, "Save")
        press(admin, kind.__name__)
        for name, value in fake.settings.items():
            admin.get_by_label(name.replace("_", " ")).fill(value)
        if kind is Prolific:
            admin.get_by_label("Use the secure URL").check()
        press(admin, "Save")
        press(admin, "Publish")
        press(admin, "Work out the cost")
        press(admin, "Publish now")
        admin.get_by_text("Submissions, as of").wait_for()

        submission, link = fake.accept()
        person = Person(new_page())
        given = catch_return(person.page)
        person.page.goto(link.replace(SITE, server.url))
        person.go_until(FINISHED)
        shown_code = person.code()
        press(person.page, "Return to Prolific" if kind is Prolific else "Submit your work")
        person.wait_until(lambda: given)
        assert shown_code == (given.get("cc") or given["code"])
        fake.hand_in(submission, shown_code)

        follow(admin, "Sync now")
        admin.goto(f"{server.url}{STUDIES}/{study.pk}/payments/")
        reload_until(admin, "Owed: 1")
        assert fake.received(submission) == (False, [])
        press(admin, "Review the ticked")
        with admin.expect_navigation():
            admin.get_by_role("button", name="Pay").click()
        reload_until(admin, "Nobody is waiting to be paid")

        if kind is Prolific:
            decliner = Person(new_page())
            given = catch_return(decliner.page)
            decliner.page.goto(fake.accept()[1].replace(SITE, server.url))
            decliner.go_until(CONSENT).click("No, thank you")
            press(decliner.page, "Return to Prolific")
            decliner.wait_until(lambda: given)
            [code] = [
                each for each in fake.study["completion_codes"] if each["code"] == given["cc"]
            ]
            assert code["code_type"] == "NO_CONSENT"

    assert fake.received(submission) == (True, [200])
    assert set(Payment.objects.values_list("state", flat=True)) == {"done"}


def test_a_station_serves_two_people_and_a_printed_ticket_can_be_typed(study, visit):
    lab = study.recruitments.create(name="lab", recruiter="lab")
    person = visit(Station.objects.create(recruitment=lab, name="Booth").link)
    for _ in range(2):
        person.click("Begin as a new participant")
        person.page.wait_for_url("**/s/**")
        person.go_until(FINISHED)
        follow(person.page, "Next participant")
    person = visit(lab.link, person.page)
    person.page.get_by_label("type it here").fill(str(lab.tickets.create()).lower())
    person.click("Continue")
    person.page.wait_for_url("**ticket=*")
    person.wait_for(CONSENT)
    assert [each.trials.count() for each in Participation.objects.all()] == [6, 6]
