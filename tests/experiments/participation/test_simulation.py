import pytest
from django.core.management import call_command

from experiments.models import Participation
from tests.support.processes import Server
from tests.support.studies import create_study, export

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.sqlite_only
def test_simulated_people_learn_and_forget_and_take_no_place(nod, tmp_path):
    study = create_study(nod, state="draft")
    call_command("simulate_participants", "shapes", count=20)
    tables = export(study, tmp_path, ["simulated"])
    assert set(tables["participants"].status) == {"finished"}
    assert tables["participants"].condition.nunique() == 20
    last_test = tables["trials"].query("kind == 'test' and task == 4")
    accuracy = last_test.groupby("taught_in_task").correct.mean()
    assert 0.4 < accuracy[1] < accuracy[4] - 0.1
    assert export(study, tmp_path)["participants"].empty


@pytest.mark.slow
def test_a_seed_gives_the_same_answers_in_process_and_over_http(study, tmp_path):
    def answers(**options):
        Participation.objects.all().delete()
        call_command("simulate_participants", "shapes", count=3, **options)
        trials = export(study, tmp_path, ["simulated"])["trials"]
        return trials[["participant", "stimulus", "response", "rt_ms"]].to_csv()

    with Server(has_workers=False) as server:
        assert answers() == answers(url=server.url) != answers(seed=1)


def test_some_can_give_up(study):
    call_command("simulate_participants", "shapes", count=10, dropout=0.5)
    assert 0 < study.participations.filter(status="finished").count() < 10
