"""Withdrawal, erasure, unlinking and the audit log."""

from experiments.models import Claim, Event, Participation, Payment, Study, Trial
from experiments.participation import tickets
from tests.support.admin import STUDIES
from tests.support.api import Visitor, mturk, refusal, stamp
from tests.support.paying import complete, run_jobs, visitor_at, words
from tests.support.studies import (
    THREE_CONDITIONS,
    create_study,
    everything_stored,
    export,
    let_time_pass,
)


def erase(client, person, name=None):
    url = f"{STUDIES}/{person.study_id}/participants/{person.pk}/erase/"
    return client.post(url, {"name": name or str(person)}, follow=True)


def take_part_and_be_paid(researcher):
    submission, url = researcher.fake.accept()
    visitor = visitor_at(researcher.study, url).enrol()
    researcher.fake.hand_in(submission, complete(visitor)["code"], 10)
    researcher.act("refresh")
    researcher.pay()
    run_jobs()
    assert researcher.fake.received(submission) == (True, [150])
    return visitor, submission


def test_field_failure_19_leaving_withdrawing_and_erasure_are_three_states(prolific, tmp_path):
    prolific.publish()
    study = prolific.study
    leaver, withdrawer = (visitor_at(study, prolific.fake.accept()[1]).enrol() for _ in range(2))
    leaver.send_all(leaver.script()[:9])
    queued = withdrawer.script()
    withdrawer.send_all(queued[:9])
    outcome = withdrawer.withdraw(erase=True)
    assert (outcome["status"], outcome["code"][:5]) == ("withdrawn", "HELP-")
    paid, submission = take_part_and_be_paid(prolific)
    paid.send([stamp({"kind": "comment", "response": "I live in Quillhaven"})])
    ledger, late = prolific.ledger(), paid.script()
    assert b"Quillhaven" in everything_stored()

    assert "Nothing was erased" in words(erase(prolific.client, paid.participation, "P0001"))
    erase(prolific.client, paid.participation)
    withdrawer.send_all(queued)
    paid.send_all(late)
    assert [each.finish()["status"] for each in (withdrawer, paid)] == ["withdrawn", "erased"]
    prolific.act("refresh")
    let_time_pass(study.participations, hours=1)

    tables = export(study, tmp_path)
    assert list(tables["participants"].status) == ["abandoned", "withdrawn", "erased"]
    assert list(tables["participants"].erased) == [0, 1, 1]
    assert list(tables["participants"].trials_answered.isna()) == [False, True, True]
    assert {*tables["trials"].participant, *tables["events"].participant} == {"P0001"}
    assert [row | {"note": ""} for row in prolific.ledger()] == [
        row | {"note": ""} for row in ledger
    ]
    assert prolific.spent() == "6.00"
    for trace in (b"Quillhaven", submission.encode()):
        assert trace not in everything_stored()
    assert refusal(paid.try_to_enrol()) == (409, "already_took_part")
    log = words(prolific.get("audit"))
    for line in ("(the participant) Erased The answers of P0002", "admin Erased", "admin Paid"):
        assert line in log


def test_someone_who_withdraws_and_leaves_their_answers_frees_the_place(nod):
    study = create_study(
        nod, THREE_CONDITIONS | {"curricula": ["fa1+fb1>fc1"]}, places_per_condition=1
    )
    visitor = Visitor(study).enrol()
    records = visitor.script()
    assert visitor.withdraw(erase=False)["status"] == "withdrawn"
    visitor.send_all(records)
    assert (visitor.finish()["status"], Trial.objects.count()) == ("withdrawn", 13)
    Visitor(study).enrol()
    assert visitor.withdraw(erase=True)["is_erased"]
    assert (Trial.objects.count(), Event.objects.count()) == (0, 0)


def test_a_finisher_who_has_their_answers_deleted_is_still_paid(prolific):
    prolific.publish()
    submission, url = prolific.fake.accept()
    visitor = visitor_at(prolific.study, url).enrol()
    code = complete(visitor)["code"]
    assert visitor.withdraw(erase=False)["status"] == "finished"
    assert visitor.withdraw(erase=True)["code"] == code
    assert "until they are paid" in words(erase(prolific.client, visitor.participation))
    prolific.fake.hand_in(submission, code)
    prolific.act("refresh")
    prolific.pay()
    run_jobs()
    assert prolific.fake.received(submission) == (True, [150])


def test_unlinking_waits_for_payment_then_leaves_no_id_and_no_second_claim(researcher):
    researcher.publish()
    lab = researcher.study.recruitments.create(name="lab", recruiter="lab", is_paid=False)
    tickets.issue(lab, 1)
    ticket = lab.tickets.get().code
    Visitor(researcher.study, recruitment="lab", parameters={"ticket": ticket}).enrol().complete()
    submission = researcher.take_part()
    researcher.act("refresh")
    assert "Close the study shapes first" in words(researcher.post("unlink"))
    researcher.post("state", state="closed")
    assert "1 may still finish or have payments" in words(researcher.post("unlink"))
    researcher.pay()
    run_jobs()
    person, spent = Participation.objects.last(), researcher.spent()
    traces = [ticket, submission, person.identity.person_id, person.completion_code]
    assert all(each.encode() in everything_stored() for each in traces)

    assert "Unlinked: 2" in words(researcher.post("unlink"))
    researcher.act("refresh")
    run_jobs()
    assert [each for each in traces if each.encode() in everything_stored()] == []
    assert (Claim.objects.count(), researcher.spent(), Trial.objects.count()) == (2, spent, 12)
    extra = {"extra-cents": "1", "extra-reason": "Sorry"}
    researcher.post(f"payments/{person.claim.pk}", action="extra", **extra)
    assert researcher.sections() == {"by_hand": ["P0002"]}


def test_an_unlinked_person_cannot_take_part_again(study, admin_client):
    Visitor(study, **mturk()).enrol().complete()
    Study.objects.update(state="closed")
    admin_client.post(f"{STUDIES}/{study.pk}/unlink/")
    Study.objects.update(state="open")
    again = Visitor(study, **mturk(assignment="3ANOTHER"))
    assert refusal(again.try_to_enrol()) == (409, "already_took_part")
    assert not Payment.objects.exists()


def test_every_way_of_taking_data_out_is_logged(study, admin_client, tmp_path):
    for page in ("export", "payments/ledger", "file"):
        assert admin_client.get(f"{STUDIES}/{study.pk}/{page}/").status_code == 200
    export(study, tmp_path)
    entries = study.audit.order_by("pk").values_list("username", "action")
    assert list(entries) == [("admin", "exported")] * 3 + [("(command line)", "exported")]
