"""Follows the admin's links and times one page of each kind, so that no new page is left out."""

import re
import signal
import time
from collections.abc import Iterator
from statistics import median
from typing import Any, NamedTuple, NoReturn
from urllib.parse import parse_qs, urljoin, urlsplit

from bs4 import BeautifulSoup
from django.contrib import admin
from django.db import connection
from django.test import Client
from django.urls import resolve

from experiments.admin.urls import PAGES
from experiments.models import Study

TARGET_MS, QUICK_MS, GIVE_UP_S, SLOW_QUERY_MS = 300, 100, 3, 10
# These addresses give files, or change something.
NOT_PAGES = re.compile(r"/(export|file|ledger|invitations|protocol|preview|logout)/$|\.\w+$")
# A list's filters are timed with each of their values, and other parameters with only one.
FILTERS = ("study", "mode", "status", "kind")
PAYMENT_BOXES = "#owed [name=payments], #by_hand [name=payments]"


class Timing(NamedTuple):
    wall_ms: float
    # Other work on the host hardly alters the time for which the web process computes.
    processor_ms: float
    queries: list[tuple[float, str]]


class GaveUpError(BaseException):
    """Django would turn an ordinary exception into an error page."""


def report(client: Client, only: list[str], runs: int, shows_queries: bool) -> None:
    signal.signal(signal.SIGALRM, _give_up)
    waiting, seen, times_ms = [*only] or ["/admin/", *_study_pages()], set(), []
    forms: dict[str, Any] = {}
    print(f"{'ms':>6}{'in Python':>10}{'in SQL':>7}{'queries':>8}")
    while waiting:
        url = waiting.pop(0)
        if (kind := url if only else _kind(url)) in seen:
            continue
        seen.add(kind)
        try:
            response, first = _get(client, url, forms.get(url))
            if response.status_code != 200 or "text/html" not in response["Content-Type"]:
                assert response.status_code < 500, url
                continue
            timings = [first]
            # The first request imports modules and compiles templates, so a slow one is repeated.
            if first.wall_ms > QUICK_MS:
                timings = sorted(_get(client, url, forms.get(url))[1] for _ in range(runs))
        except GaveUpError:
            connection.close()
            print(f"{'':24}over {GIVE_UP_S} s {url}", flush=True)
            times_ms.append(1000.0 * GIVE_UP_S)
            continue
        wall_ms, processor_ms, queries = timings[len(timings) // 2]
        times_ms.append(wall_ms)
        sql_ms, mark = sum(ms for ms, _ in queries), "!" if wall_ms >= TARGET_MS else " "
        print(f"{wall_ms:6.0f}{processor_ms:10.0f}{sql_ms:7.0f}{len(queries):8} {mark} {url}")
        for ms, sql in queries if shows_queries else ():
            if ms >= SLOW_QUERY_MS:
                print(f"{ms:23.0f}", re.sub('experiments_|"', "", sql)[-700:])
        page = BeautifulSoup(response.text, "html.parser")
        waiting += [] if only else _links(url, page)
        # Reviewing a whole batch of payments needs a form, but changes nothing.
        if url.endswith("/payments/") and (boxes := page.select(PAYMENT_BOXES)):
            waiting.append(review_url := f"{url}?review=all")
            forms[review_url] = {"payments": [box["value"] for box in boxes]}
    slow_count = sum(each >= TARGET_MS for each in times_ms)
    print(
        f"{len(times_ms)} pages: the median takes {median(times_ms):.0f} ms, and {slow_count} take "
        f"{TARGET_MS} ms or more."
    )
    if not only:
        names = {each.name for each in _patterns(admin.site.get_urls())}
        print("Not reached:", *sorted(filter(None, names - {each[0] for each in seen})))


def _get(client: Client, url: str, form: Any) -> tuple[Any, Timing]:
    queries = []

    def time_query(execute: Any, sql: str, *arguments: Any) -> Any:
        began_s = time.perf_counter()
        result = execute(sql, *arguments)
        queries.append((1000 * (time.perf_counter() - began_s), sql))
        return result

    signal.alarm(GIVE_UP_S)
    started_s, processor_s = time.perf_counter(), time.process_time()
    with connection.execute_wrapper(time_query):
        response = client.post(url, form) if form else client.get(url)
    elapsed_s, processor_s = time.perf_counter() - started_s, time.process_time() - processor_s
    signal.alarm(0)
    return response, Timing(1000 * elapsed_s, 1000 * processor_s, queries)


def _give_up(*_: object) -> NoReturn:
    raise GaveUpError


def _study_pages() -> Iterator[str]:
    """Some of a study's pages are reached only by a form or a script."""
    for study in Study.objects.order_by("pk"):
        plain = [each.route for each in PAGES if "<" not in each.route]
        urls = [urljoin(study.admin_url("study_change"), f"../{route}") for route in plain]
        yield from (url for url in urls if not NOT_PAGES.search(url))
        yield study.admin_url("payments") + "?code=NOBODY00"
        for name in ("participation", "trial", "event"):
            yield f"/admin/experiments/{name}/?study={study.slug}"
    yield "/admin/experiments/participation/?q=NOBODY00"


def _links(url: str, page: BeautifulSoup) -> list[str]:
    links = [urljoin(url, str(a["href"])) for a in page("a", href=True)]
    inside = [each.partition("#")[0] for each in links if each.startswith("/admin/")]
    inside = [each for each in inside if not NOT_PAGES.search(urlsplit(each).path)]
    # Combinations of a list's filters are too many to visit.
    return [each for each in inside if "/?" not in url or urlsplit(each).path != urlsplit(url).path]


def _kind(url: str) -> tuple[Any, ...]:
    """Pages are of one kind if they have the same view, study and parameters."""
    path, query = urlsplit(url).path, parse_qs(urlsplit(url).query)
    study = re.search(r"/study/(\d+)/", path)
    filters = frozenset((k, v[0] if k in (*FILTERS, "o") else "") for k, v in query.items())
    return resolve(path).url_name, study and study[1], filters - {("_changelist_filters", "")}


def _patterns(urls: list[Any]) -> Iterator[Any]:
    for each in urls:
        yield from _patterns(each.url_patterns) if hasattr(each, "url_patterns") else [each]
