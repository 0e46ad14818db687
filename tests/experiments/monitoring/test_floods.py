from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from experiments.models import Participation, Study
from experiments.participation.api import throttling
from tests.support.admin import STUDIES
from tests.support.api import Visitor, refusal
from tests.support.paying import words


def arrive_together(study, count):
    Study.objects.update(places_per_condition=count)
    visitors = [Visitor(study).enrol() for _ in range(count)]
    Participation.objects.update(started_at=timezone.now(), active_at=timezone.now())
    return visitors


def test_a_flood_is_noticed_and_its_places_can_be_freed(study, admin_client):
    arrive_together(study, 12)
    person, monitor = Visitor(study), f"{STUDIES}/{study.pk}/monitor/"
    assert refusal(person.try_to_enrol()) == (409, "study_full")
    assert "Check 12 arrivals that may be a flood" in words(admin_client.get("/admin/"))
    assert "12 arrivals came in a burst" in words(admin_client.get(monitor))
    assert "Places freed: 12" in words(admin_client.post(monitor, follow=True))
    person.enrol().complete()


def test_a_slow_flood_is_noticed_by_its_idleness(study, admin_client):
    arrive_together(study, 6)
    assert "flood" not in words(admin_client.get("/admin/"))
    earlier = F("started_at") - timedelta(minutes=6)
    Participation.objects.update(started_at=earlier, active_at=earlier)
    assert "Check 6 arrivals" in words(admin_client.get("/admin/"))


@pytest.mark.sqlite_only
def test_a_class_behind_one_address_gets_in_and_clears_the_notice(study, admin_client):
    for visitor in arrive_together(study, 30):
        visitor.complete()
    assert "flood" not in words(admin_client.get("/admin/"))


@pytest.mark.parametrize("limit", [throttling.ByAddress, throttling.ByParticipant])
@pytest.mark.sqlite_only
def test_a_rate_past_the_limit_is_refused_and_others_are_served(study, limit):
    hasty, other = Visitor(study).enrol(), Visitor(study).enrol()
    other.client.defaults["REMOTE_ADDR"] = "192.0.2.1"

    def ask(visitor):
        # The limit is checked before the body, so this is the cheapest request that counts.
        path = "participation/records" if limit is throttling.ByParticipant else arrivals
        return visitor.post(path, {})

    arrivals, allowed = f"studies/{study.slug}/arrivals", int(limit.rate.split("/")[0])
    answered = next(n for n in range(allowed + 1) if (reply := ask(hasty)).status_code != 400)
    assert allowed - 2 <= answered <= allowed
    assert refusal(reply) == (429, "throttled")
    assert 0 < int(reply["Retry-After"]) <= 60
    assert ask(other).status_code == 400
