"""A study of a third paradigm is never analysed as a curriculum or a teaching study."""

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from experiments import paradigms
from tests.support.admin import submit
from tests.support.studies import create_study


@pytest.fixture
def study(trees, monkeypatch):
    path = "tests.support.third_paradigm:Interleaving"
    monkeypatch.setitem(paradigms.PARADIGMS, "interleaving", path)
    made = create_study(trees, paradigm_name="interleaving")
    call_command("simulate_participants", made.slug, count=1)
    return made


def test_it_is_refused_as_a_pilot(admin_client, study):
    cause = "Only curriculum and teaching studies can be planned"
    with pytest.raises(CommandError, match=cause):
        call_command("plan_study", "--pilot", study.slug, "--simulated-pilot")
    chosen = {"pilot": study.pk, "simulated_pilot": "on"}
    assert cause in submit(admin_client, "/admin/analysis/studyplan/add/", **chosen).text


def test_it_is_in_neither_kind_of_report(admin_client, study, tmp_path):
    with pytest.raises(CommandError, match="not a curriculum study"):
        call_command("compare_rankings", "--study", study.slug, output=tmp_path / "report")
    form = admin_client.get("/admin/analysis/report/add/").context["form"]
    assert not form.fields["studies"].queryset.exists()
    for page in ("admin:analysis_report_study", "admin:analysis_teaching_results"):
        assert admin_client.get(reverse(page, args=[study.pk])).status_code == 404
