import json
import random
import re

import pytest
from django.core.management import call_command
from django.db import connection

from core.storage import images
from experiments.models import Event, Trial
from experiments.participation import saving
from experiments.urls import urlpatterns
from tests.support.api import Visitor, stamp, trials_in
from tests.support.studies import create_study, let_time_pass


@pytest.fixture
def visitor(study):
    return Visitor(study).enrol()


def everything_stored():
    return [list(model.objects.values()) for model in (Trial, Event)]


def flags():
    return [trial.flags for trial in Trial.objects.with_interruptions().order_by("index")]


def test_nothing_that_reaches_the_browser_names_a_class(nod, client):
    visitor = Visitor(create_study(nod))
    replies = [client.get("/s/shapes/").text, visitor.arrive().text, visitor.try_to_enrol().text]
    visitor.send_all(visitor.script()[:100])
    run = visitor.open_window()
    assert not re.search(r"\b(fa1|fa2|fb1|fb3|fc1)(\b|_)|\[x\]", "".join(replies) + json.dumps(run))
    assert sorted(run["progress"]["feedback"]) == ["0", "1", "2"]
    assert {key for t in run["plan"]["tasks"][0]["test"]["trials"] for key in t} == {
        "index",
        "choices",
        "solid",
    }


def test_a_bundle_holds_the_block_s_images_and_is_only_for_its_owner(study, visitor):
    name = visitor.open_window()["plan"]["tasks"][0]["test"]["bundle"]
    hashes = dict(study.current_design().stimulus_set.stimuli.values_list("pk", "sha256"))
    contents = [images.read(hashes[t.image_id]) for t in visitor.participation.plan.trials[1:]]
    response = visitor.get(f"bundles/{name}")
    assert response.content == b"".join(len(c).to_bytes(4, "big") + c for c in contents)
    assert "private" in response["Cache-Control"]
    assert Visitor(study).enrol().get(f"bundles/{name}").status_code == 404


def test_everyone_shares_the_same_cacheable_turntables(study, visitor):
    def turntables(who):
        return {each["bundle"] for each in who.open_window()["plan"]["tasks"][0]["training"]}

    assert turntables(visitor) == turntables(Visitor(study).enrol())
    assert "public" in visitor.get(f"bundles/{turntables(visitor).pop()}")["Cache-Control"]


def test_field_failure_1_records_sent_any_number_of_times_are_stored_once(visitor):
    records, rng = visitor.script(), random.Random(0)
    for _ in range(10):
        visitor.send_all(rng.choices(records, k=8))
    visitor.send_all(records)
    assert Trial.objects.count() + Event.objects.count() == len(records)
    before = everything_stored()
    visitor.send_all([record | {"at": "2030-01-01T00:00:00Z"} for record in records])
    assert everything_stored() == before


def test_field_failure_2_a_failed_write_is_not_acknowledged(visitor):
    connection.cursor().execute(
        "CREATE TRIGGER full BEFORE INSERT ON experiments_event "
        "BEGIN SELECT RAISE(FAIL, 'disk full'); END"
        if connection.vendor == "sqlite"
        else "ALTER TABLE experiments_event ADD CHECK (false)"
    )
    assert visitor.send(visitor.script()).status_code == 503
    assert everything_stored() == [[], []]
    assert visitor.finish()["code"] is None


def test_field_failure_3_missing_trials_are_named_then_resent_or_given_up(visitor):
    records = visitor.script()
    lost = trials_in(records)[2:4]
    visitor.send_all([record for record in records if record not in lost])
    outcome = visitor.finish()
    assert (outcome["status"], outcome["missing_trials"], outcome["code"]) == (
        "in_progress",
        [2, 3],
        None,
    )

    outcome, person = visitor.finish(accept_incomplete=True), visitor.participation
    assert (outcome["status"], outcome["code"]) == ("incomplete", person.claim_code)
    visitor.send_all(lost)
    assert visitor.finish()["code"] == person.completion_code != person.claim_code


def test_field_failure_6_a_trial_started_twice_is_flagged_even_if_we_hear_late(visitor):
    earlier_start = stamp({"kind": "showing", "trial_index": 1})
    visitor.send_all(visitor.script())
    visitor.send_all([stamp({"kind": "showing", "trial_index": 2})])
    assert not any(flags())
    visitor.send_all([earlier_start])
    assert flags()[:3] == [[], ["interrupted"], []]


def test_field_failure_6_a_long_break_ends_the_run_and_still_loses_no_trial(study, visitor):
    let_time_pass(study.participations, hours=1)
    assert visitor.open_window()["status"] == "in_progress"
    let_time_pass(study.participations, days=1)
    assert visitor.send(visitor.script()).json()["status"] == "timed_out"
    assert Trial.objects.count() == 6
    assert visitor.finish()["code"] == visitor.participation.claim_code


def test_work_done_in_time_and_sent_a_day_late_still_finishes(study, visitor):
    let_time_pass(study.participations, days=1)
    done_at = visitor.participation.active_at.isoformat()
    visitor.send_all([record | {"at": done_at} for record in visitor.script()])
    assert visitor.finish()["status"] == "finished"


def test_field_failure_7_the_first_answer_stands_and_the_older_window_is_told(study, visitor):
    newer = Visitor(study, **visitor.link).enrol()
    first = trials_in(visitor.script())[0] | {"response": "Cube"}
    assert not visitor.send([first]).json()["is_current_window"]
    assert newer.send([first | {"id": "another-id", "response": "Ring"}]).json()[
        "is_current_window"
    ]
    assert Trial.objects.get().response == "cube"
    assert Event.objects.get(kind="second_answer").response == "Ring"


def test_two_wrong_answers_to_one_check_screen_someone_out(visitor):
    def answer(step, response):
        record = stamp({"kind": "comprehension", "step": step, "response": response})
        return visitor.send([record]).json()["status"]

    assert answer("comprehension-1", "Its colours") == "in_progress"
    assert answer("comprehension-2", "Reload the page") == "in_progress"
    assert answer("comprehension-1", "The way it faces") == "screened_out"
    visitor.send_all(visitor.script())
    assert visitor.finish()["status"] == "screened_out"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"response": "Smith"}, "not on offer"),
        ({"response": "Miller"}, "not on offer"),
        ({"trial_index": 6}, "no trial 6"),
        ({"trial_index": -1}, "trial_index"),
        ({"trial_index": "0"}, "trial_index"),
        ({"rt_ms": -5}, "rt_ms"),
        ({"rt_ms": float("nan")}, "rt_ms"),
        ({"at": "yesterday"}, "at"),
        ({"at": "0001-01-01T00:00:00+12:00"}, "at"),
        ({"correct": True}, "correct"),
        ({"presentation": {}}, "measured_ms"),
        ({"kind": "payment"}, "payment"),
    ],
)
def test_a_bad_trial_is_explained_and_its_whole_batch_changes_nothing(visitor, change, cause):
    good, other = trials_in(visitor.script())[1::-1]
    response = visitor.send([good, other | change])
    assert response.status_code == 400
    assert cause in response.json()["detail"]
    assert everything_stored() == [[], []]


@pytest.mark.parametrize(
    "event",
    [
        {"kind": "rating", "step": "rating", "response": "11"},
        {"kind": "rating", "step": "flash-1", "response": "Star"},
        {"kind": "exposure", "step": "training-9", "duration_ms": 5},
        {"kind": "exposure", "step": "training-1"},
        {"kind": "showing"},
        {"kind": "comment", "response": "nul\0"},
        {"kind": "comment", "response": "\ud83d"},
        {"kind": "comment", "response": "x" * 5001},
    ],
)
def test_a_bad_event_changes_nothing(visitor, event):
    assert visitor.send([stamp(event)]).status_code == 400
    assert everything_stored() == [[], []]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"", 400),
        (b"{", 400),
        (b"[]", 400),
        (b"\xff", 400),
        (b"[" * 100_000, 400),
        (b" " * 2**21, 413),
    ],
    ids=["empty", "cut", "list", "bytes", "nested", "huge"],
)
@pytest.mark.parametrize("path", ["participation/records", "studies/shapes/enrolments"])
def test_a_malformed_or_oversized_body_gets_a_clear_error(visitor, path, body, status):
    response = visitor.post(path, body)
    assert (response.status_code, sorted(response.json())) == (status, ["code", "detail"])


def test_there_are_limits_on_a_batch_and_on_a_participant_s_events(visitor, monkeypatch):
    events = [stamp({"kind": "tab_hidden"}) for _ in range(201)]
    assert "200" in visitor.send(events).json()["detail"]
    monkeypatch.setattr(saving, "MAX_EVENTS", 10)
    assert visitor.send(events[:11]).status_code == 413
    assert visitor.send(trials_in(visitor.script())).status_code == 200


@pytest.mark.parametrize("token", ["", "wrong", "a b", "é"])
def test_a_wrong_token_is_refused(visitor, token):
    records, visitor.token = visitor.script(), token
    assert visitor.send(records).status_code == visitor.get("progress").status_code == 401
    assert everything_stored() == [[], []]


def test_an_unknown_study_is_a_clear_404(visitor, client):
    assert visitor.post("studies/none/arrivals", visitor.link).json()["code"] == "unknown_study"
    for path, words in {"/s/none/": "no study at", "/s/shapes/none/": "does not work"}.items():
        assert client.get(path).status_code == 404
        assert words in client.get(path).text


@pytest.mark.parametrize("path", ["progress", "records", "bundles/none"])
def test_the_api_has_the_security_headers_of_any_page_and_checks_the_host(visitor, client, path):
    def own(response):
        others = ("Content-Type", "Content-Length", "Cache-Control", "Allow")
        return {name: value for name, value in response.items() if name not in others}

    assert own(visitor.get(path)) == own(client.get("/healthz"))
    assert "Content-Security-Policy" in visitor.get(path)
    visitor.client.defaults["HTTP_HOST"] = "example.org"
    assert visitor.get(path).status_code == 400


def test_the_schema_is_valid_and_covers_every_route(db, client, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", file=tmp_path / "schema.yaml")
    schema = json.loads(client.get("/api/schema/?format=json").content)
    routes = {re.sub(r"<\w+:(\w+)>", r"{\1}", f"/{each.pattern}") for each in urlpatterns}
    assert set(schema["paths"]) == {r for r in routes if r.startswith("/api/")} | {"/api/schema/"}
    assert "rt_ms" in schema["components"]["schemas"]["TrialRecord"]["properties"]
