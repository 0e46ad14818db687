import pytest
from django.core.management import call_command

import psychlab
from experiments.export import dataset
from experiments.models import Event, Participation
from tests.support.studies import SURVEY, redesign


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("text", ["007", "NA", "1e3", "=1+1", "TRUE", "'quoted'", "-0.50"])
def test_text_comes_back_as_it_was_typed_and_numbers_as_numbers(study, tmp_path, text):
    redesign(study, survey=SURVEY)
    call_command("simulate_participants", "shapes", count=1)
    Event.objects.filter(step="survey-method").update(response=text)
    Participation.objects.update(condition=text)
    dataset.write(study, tmp_path, ["simulated"])

    export = psychlab.read_export(tmp_path)
    [person] = export.participants.itertuples()
    assert (person.survey_method, person.condition, person.survey_age) == (text, text, 0)
    assert set(export.results.curriculum) == {text}
    assert export.trials.correct.isin([0, 1]).all()
    assert export.trials.rt_ms.dtype == float
    assert "trials (6 rows)" in repr(export)


def test_an_export_with_nobody_in_it_has_its_columns(study, tmp_path):
    dataset.write(study, tmp_path)
    export = psychlab.read_export(str(tmp_path))
    assert (len(export.trials), "rt_ms" in export.trials) == (0, True)


def test_another_folder_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"not the folder of a whole export.*description"):
        psychlab.read_export(tmp_path)
