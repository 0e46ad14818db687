"""This module decides which studies, and which of their participants, go into a report."""

from django.db.models import QuerySet

from experiments.models import Design, Participation, Study

from .options import Options
from .rosters import Roster

Mode = Participation.Mode


def is_comparable(study: Study) -> bool:
    return study.paradigm_name == "curriculum" and not study.follows_id


def select_participants(
    study: Study, options: Options, roster: Roster | None = None
) -> QuerySet[Participation]:
    """Return the participants that a report covers, or raise ValueError if there are none."""
    if study.follows_id:
        raise ValueError(
            f"The study {study} is a follow-up. Its first part's export joins the two."
        )
    if not is_comparable(study):
        raise ValueError(f"The study {study} has no curricula, since it is not a curriculum study.")
    people = on_roster(study, roster).filter(mode__in=[Mode.LIVE, Mode.SIMULATED])
    where = f"The study {study}"
    if options.design_version:
        people = people.filter(design__version=options.design_version)
        where = f"Version {options.design_version} of the study {study}"
    wanted = people if options.include_simulated else people.filter(mode=Mode.LIVE)
    if not wanted.exists():
        if people.exists():
            raise ValueError(
                f"{where} has only simulated participants. Include them (--include simulated)."
            )
        raise ValueError(f"{where} has no participants yet.")
    return wanted


def on_roster(study: Study, roster: Roster | None) -> QuerySet[Participation]:
    """Leave out later participants, who have higher ids since a study enrols one at a time."""
    if roster is None:
        return study.participations.all()
    own = study.participations.values_list("pk", flat=True)
    return study.participations.filter(pk__lte=max(roster.states.keys() & own, default=0))


def used_designs(people: QuerySet[Participation]) -> QuerySet[Design]:
    return Design.objects.filter(pk__in=people.values("design")).order_by("version")
