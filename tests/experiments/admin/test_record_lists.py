"""The lists of trials and events page through every row without counting them."""

import pytest

from experiments.admin.participants import TrialAdmin
from experiments.models import Trial
from tests.support.api import Visitor
from tests.support.paying import soup, words
from tests.support.studies import TINY, create_study

pytestmark = pytest.mark.sqlite_only
TRIALS = "/admin/experiments/trial/"


def test_next_leads_through_a_study_s_trials_and_no_total_is_made_up(
    study, admin_client, monkeypatch
):
    for each in (study, study, create_study(study.current_design().stimulus_set, TINY, slug="new")):
        Visitor(each).enrol().complete()
    assert "12 trials" in words(admin_client.get(TRIALS, {"study": study.slug}))

    monkeypatch.setattr(TrialAdmin, "list_per_page", 4)
    query, shown = f"?study={study.slug}&all=", []
    while query:
        page = admin_client.get(TRIALS + query)
        shown.append(page.context["cl"].result_list)
        paginator = soup(page).select_one(".paginator")
        assert "trials" not in paginator.text
        query = (paginator.find("a", string="Next") or {}).get("href")
    expected = Trial.objects.filter(participation__study=study).order_by("-participation", "index")
    assert shown == [list(expected[start : start + 4]) for start in (0, 4, 8)]
    for number in (0, -1, 10**30):
        assert admin_client.get(TRIALS, {"p": number}).status_code == 302
