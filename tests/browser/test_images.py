"""A bad download of images is retried, and no trial depends on the network."""

from collections import Counter

from experiments.models import Trial
from tests.support.person import FINISHED, NO_CONNECTION
from tests.support.studies import THREE_CONDITIONS, create_study

BUNDLES = "**/api/participation/bundles/**"
LOG_REQUESTS = """window.phasesAtRequests = [];
const realFetch = fetch;
window.fetch = (url, options) => {
  if (url.includes("/bundles/"))
    phasesAtRequests.push(document.querySelector(".timed-trial")?.dataset.phase ?? "none");
  return realFetch(url, options);
};"""


def test_field_failure_12_truncated_missing_garbled_and_uncacheable_images(nod, visit, new_page):
    create_study(nod, THREE_CONDITIONS)
    attempts, page = Counter(), new_page()

    def deliver(route):
        body = route.fetch().body()
        attempts[route.request.url] += 1
        # Each bundle meets two of the faults, and is never allowed into a cache.
        faults = [
            lambda: route.fulfill(body=body[:-100]),
            lambda: route.fulfill(status=404, body="Not found"),
            lambda: route.fulfill(body=body.replace(b"WEBPVP8", b"garbled")),
            lambda: route.abort(),
        ]
        if attempts[route.request.url] <= 2:
            faults[(list(attempts).index(route.request.url) + attempts[route.request.url]) % 4]()
        else:
            route.fulfill(body=body, headers={"Cache-Control": "no-store"})

    page.route(BUNDLES, deliver)
    page.add_init_script(LOG_REQUESTS)
    image_requests = []
    page.on("request", lambda r: r.resource_type == "image" and image_requests.append(r.url))
    person = visit(page=page).go_until(FINISHED)
    assert list(attempts.values()) == [3] * 6
    assert set(page.evaluate("phasesAtRequests")) == {"none"}
    assert image_requests == []
    assert Trial.objects.count() == len(person.pressed)


def test_field_failure_12_no_trial_starts_until_its_image_is_whole(study, visit, new_page):
    page = new_page()
    page.route(BUNDLES, lambda route: route.fulfill(body=route.fetch().body()[:-1]))
    person = visit(page=page).go_until("page: Practice").go_until(NO_CONNECTION)
    assert page.locator(".timed-trial").count() == 0
    page.unroute(BUNDLES)
    person.wait_for("start")
