import pytest
from playwright.sync_api import sync_playwright

from tests.support import chromium
from tests.support.admin import log_in
from tests.support.person import PAGE_CLOCK, Person
from tests.support.processes import MANAGE, Process, Server


@pytest.fixture(autouse=True)
def _committed(transactional_db):
    """The server is another process, so it sees only what is committed."""


@pytest.fixture(scope="session")
def nod_rows(rendered_rows):
    """Real renders fill the set, but a turntable has only four frames, since decoding is slow."""
    return [
        row for row in rendered_rows if row["role"] != "training" or row["azimuth_deg"] % 90 == 0
    ]


@pytest.fixture(scope="session")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="session")
def browser(playwright):
    return chromium.launch(playwright)


@pytest.fixture(scope="session")
def server(django_db_setup):
    with Server(has_workers=False) as running:
        yield running


@pytest.fixture
def workers(transactional_db):
    """The workers run for one test only, or they would take other tests' jobs."""
    with Process([*MANAGE, "run_workers"]) as running:
        yield running


@pytest.fixture
def admin(new_page, server, django_user_model):
    log_in(page := new_page(), server, django_user_model)
    return page


@pytest.fixture
def new_page(browser):
    """Open pages, each with a clean profile unless it is given another page's context.

    A study runs on the test clock unless `real_time` is set. Any error in a page fails the test.
    """
    errors, contexts = [], []

    def collect_violation(message):
        if "Content Security Policy" in message.text:
            errors.append(message.text)

    def open_page(context=None, real_time=False, **options):
        if context is None:
            contexts.append(context := browser.new_context(**options))
            if not real_time:
                context.add_init_script(PAGE_CLOCK)
        page = context.new_page()
        page.set_default_timeout(15_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", collect_violation)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def visit(server, new_page):
    def arrive(path="/s/shapes/", page=None):
        page = page or new_page()
        page.goto(server.url + path)
        return Person(page)

    return arrive
