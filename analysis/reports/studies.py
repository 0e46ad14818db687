"""This module decides which studies, and which of their participants, go into a report."""

from django.db.models import Q, QuerySet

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
        people = of_version(people, study, options.design_version)
        where = f"Version {options.design_version} of the study {study}"
    wanted = people if options.include_simulated else people.filter(mode=Mode.LIVE)
    if not wanted.exists():
        if people.exists():
            raise ValueError(
                f"{where} has only simulated participants. Include them (--include simulated)."
            )
        raise ValueError(f"{where} has no participants yet.")
    return _under_latest_rule(wanted)


def of_version(
    people: QuerySet[Participation], study: Study, version: int
) -> QuerySet[Participation]:
    """Version 0 stands for all. A staged version brings the others that share its stages."""
    if not version:
        return people
    rule = study.designs.filter(version=version).exclude(rule_sha256="").values("rule_sha256")
    return people.filter(Q(design__version=version) | Q(design__rule_sha256__in=rule))


def _under_latest_rule(people: QuerySet[Participation]) -> QuerySet[Participation]:
    """Simulated participants start their stages again whenever the study's rule is edited."""
    simulated = people.filter(mode=Mode.SIMULATED).order_by("pk")
    rule = simulated.values_list("design__rule_sha256", flat=True).last()
    return (
        people if rule is None else people.filter(Q(mode=Mode.LIVE) | Q(design__rule_sha256=rule))
    )


def on_roster(study: Study, roster: Roster | None) -> QuerySet[Participation]:
    """Leave out later participants, who have higher ids since a study enrols one at a time."""
    if roster is None:
        return study.participations.all()
    own = study.participations.values_list("pk", flat=True)
    return study.participations.filter(pk__lte=max(roster.states.keys() & own, default=0))


def used_designs(people: QuerySet[Participation]) -> QuerySet[Design]:
    return Design.objects.filter(pk__in=people.values("design")).order_by("version")
