"""The pages about money survive a repeated form, and ask before a step that cannot be undone."""

import pytest

from experiments.models import Listing, Payment, Station, Study, Ticket
from experiments.participation import tickets
from tests.support.admin import save
from tests.support.api import Visitor, mturk, refusal
from tests.support.paying import SITE, complete, confirm, run_jobs, soup, visitor_at, words

pytestmark = pytest.mark.sqlite_only


@pytest.fixture
def lab(sona):
    sona.add("lab")
    sona.post("recruitments/lab", action="add_station", name="Booth 1")
    sona.post("recruitments/lab", action="issue", count=2)
    return sona


def as_shown(form):
    return {each["name"]: each.get("value", "") for each in form.select("input[name]")}


def test_an_extra_payment_is_owed_once_when_its_page_is_fetched_again(prolific):
    prolific.publish()
    for _ in range(2):
        prolific.take_part()
    run_jobs()
    path, extras = "recruitments/prolific/extra", Payment.objects.filter(purpose="extra")
    for reason in ("It took longer.", "It took longer.", "it took longer"):
        fresh = as_shown(soup(prolific.get(path)).select_one(".page form"))
        response = prolific.post(path, **fresh | {"cents": "0.50", "reason": reason})
    assert "not added again for the 2" in words(response)
    assert "Already added, for 2 of them: 0.50 USD" in words(prolific.get(path))
    one = {"extra-cents": "0.50", "extra-reason": "A second try"}
    for _ in range(2):
        account = f"payments/{extras.first().claim_id}"
        fresh = as_shown(soup(prolific.get(account)).select_one("details form"))
        prolific.post(account, action="extra", **fresh | one)
    assert extras.count() == 3


def test_places_are_added_once_when_their_page_is_fetched_again(prolific):
    prolific.publish()
    quote = prolific.get("recruitments/prolific/top-up", places=3)
    address = f"{quote.request['PATH_INFO']}?{quote.request['QUERY_STRING']}"
    prolific.client.post(address, {"places": quote.context["total"]})
    run_jobs()
    assert "Nothing more was added" in words(prolific.client.get(address, follow=True))
    prolific.act("paused")
    prolific.client.post(address, {"places": quote.context["total"]})
    run_jobs()
    assert Listing.objects.values_list("availability", "places").get() == ("paused", 7)


def test_tickets_and_stations_are_made_once(lab):
    form = soup(lab.get("recruitments/lab")).select_one("form:has([value=issue])")
    for _ in range(2):
        lab.post("recruitments/lab", action="issue", **as_shown(form))
        lab.post("recruitments/lab", action="add_station", name="Booth 2")
    assert (Ticket.objects.count(), Station.objects.count()) == (22, 2)


def test_the_plain_link_goes_off_with_pay_or_a_recruitment_unless_it_is_turned_on(sona):
    study, refused = sona.study, (400, "missing_id")
    Study.objects.update(has_plain_link=None, base_pay_cents=0, max_bonus_cents=0)
    under_way = Visitor(study).enrol()
    assert "The plain link is now off" in words(sona.add("connect"))
    assert refusal(Visitor(study).try_to_enrol()) == refused
    sona.post("recruitments/connect", action="remove")
    assert Visitor(study).arrive().status_code == 200

    assert "The plain link is now off" in words(sona.set_pay())
    assert refusal(Visitor(study).try_to_enrol()) == refused
    under_way.enrol().complete()
    study.recruitments.all().delete()
    assert "the plain link is off and there is no recruitment" in words(sona.client.get("/admin/"))
    save(sona.client, study, has_plain_link="True")
    Visitor(study).enrol()


def test_a_budget_that_is_used_up_is_named_with_its_remedy(lab):
    Study.objects.update(places_per_condition=300)
    lab.set_pay(budget_cents="20")
    for _ in range(4):
        complete(Visitor(lab.study).enrol())
    newcomer = visitor_at(lab.study, Ticket.objects.first().link)
    assert refusal(newcomer.arrive()) == (409, "no_budget")

    def pages():
        return [lab.client.get("/admin/"), lab.get("monitor"), lab.get("recruitments/lab")]

    for page in pages():
        assert "The budget is used up, so newcomers by “mturk” or “lab” or the plain" in words(page)
        assert "2.00 USD of 20.00 USD is free. Filling the study could take 1,350.00" in words(page)
        assert soup(page).find("a", string="Raise the budget")["href"].endswith("/pay/")
    lab.set_pay(budget_cents="1350")
    assert not any("used up" in page.text for page in pages())
    newcomer.enrol()


def test_whatever_code_someone_holds_finds_them(lab, client):
    at_station = visitor_at(lab.study, client.post(Station.objects.get().link).url).enrol()
    code, ended = complete(at_station)["code"], at_station.participation.finished_at
    assert f"P0001 {code} Booth 1 Ended {ended:%Y-%m-%d %H:%M}" in words(lab.get("payments"))
    printed, unused = tickets.unused(lab.study.recruitments.get(name="lab"))
    claim_code = visitor_at(lab.study, printed.link).try_to_enrol().json()["claim_code"]
    Visitor(lab.study, **mturk()).enrol()

    held = {
        "P0001": [code, f" {code[:4]} {code[4:]} ".lower(), "p1"],
        "P0002": [str(printed), printed.code.lower(), claim_code, claim_code[5:]],
        "P0003": ["a1worker", "3ASSIGNMENT"],
    }
    for name, codes in held.items():
        for each in codes:
            assert lab.get("payments", code=each).context["title"] == f"Payments to {name}"
            found = lab.client.get("/admin/experiments/participation/", {"q": each})
            assert list(map(str, found.context["cl"].result_list)) == [name]
    lab.add("prolific")
    shared = lab.study.recruitments.get(name="prolific").shared_codes()["finished"]
    misses = {"AAAA4444": "It is wrong", str(unused): "nobody has taken part", shared: "is shared"}
    for typed, said in misses.items():
        assert said in words(lab.get("payments", code=typed))


def test_a_printed_ticket_s_address_asks_for_it_and_a_wrong_one_is_called_wrong(lab, client):
    address, ticket = soup(lab.get("recruitments/lab/tickets")).div.stripped_strings
    address = address.removeprefix(SITE)
    page = client.get(address)
    assert (page.status_code, soup(page).h1.text) == (200, "Welcome")
    for wrong in (ticket[:-1], "AAAAA-AAAAA"):
        page = soup(client.get(address, {"ticket": wrong}))
        assert (page.h1.text, page.input["name"]) == ("That code is not right", "ticket")
    assert client.get(address, {"ticket": ticket}).status_code == 200


def asks_first(researcher, path, state, **data):
    before = state()
    question = researcher.post(path, confirms=False, **data)
    run_jobs()
    assert "This cannot be undone" in words(question)
    assert state() == before
    confirm(researcher.client, question)
    run_jobs()
    assert state() != before
    return words(question)


def test_the_lab_s_steps_that_cannot_be_undone_ask_first(lab):
    path, ticket, station = "recruitments/lab", Ticket.objects.first(), Station.objects.get()
    cancelled, retired = (
        Ticket.objects.filter(is_cancelled=True),
        Station.objects.filter(is_retired=True),
    )
    asks_first(lab, path, cancelled.count, action="cancel", key=ticket.code)
    lab.post(path, action="add_station", name="Booth 2")
    asks_first(lab, path, retired.count, action="retire", key=station.key)
    assert "Tickets, printed or not: 2" in words(lab.get("delete"))
    said = asks_first(lab, path, Ticket.objects.count, action="remove")
    assert "tickets (1), printed or not, and its stations (1)" in said


def test_a_recruiter_s_steps_that_cannot_be_undone_ask_first(prolific):
    prolific.publish()
    submission = prolific.fake.submissions[prolific.take_part()]
    run_jobs()
    account = f"payments/{Payment.objects.first().claim_id}"
    asking = {"action": "return", "return-message": "Please return it."}
    asks_first(prolific, account, submission.copy, **asking)
    rejection = {"rejection-message": "No answers. " * 10, "rejection-category": "OTHER"}
    asks_first(prolific, account, submission.copy, action="rejection", **rejection)
    asks_first(prolific, "recruitments/prolific", prolific.fake.study.copy, action="ended")

    held = Payment.objects.filter(purpose="bonus")
    held.update(state="held", route="bonus")
    named = {"payment": held.get().pk, "revision": held.get().revision}
    asks_first(prolific, account, lambda: held.get().state, action="did_not", **named)
