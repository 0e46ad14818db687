import pytest
from playwright.sync_api import sync_playwright

from tests.support import chromium
from tests.support.admin import log_in
from tests.support.person import Person
from tests.support.processes import MANAGE, Process, Server


@pytest.fixture(autouse=True)
def _committed(transactional_db):
    """The server is another process, so it sees only what is committed."""


@pytest.fixture(scope="session")
def nod_rows(rendered_rows):
    return rendered_rows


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
    """For one test, or they would take other tests' jobs."""
    with Process([*MANAGE, "run_workers"]) as running:
        yield running


@pytest.fixture
def admin(new_page, server, django_user_model):
    log_in(page := new_page(), server, django_user_model)
    return page


@pytest.fixture
def new_page(browser):
    """Each page has a clean profile, unless given another page's context. Errors fail the test."""
    errors, contexts = [], []

    def note(message):
        if "Content Security Policy" in message.text:
            errors.append(message.text)

    def open_page(context=None, **options):
        contexts.append(context or browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(15_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", note)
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
