"""Says how far a study has come from its design to its results, and what to do next.

The admin calls these five milestones stages. In the code, a stage is a round of a staged search.
"""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

from django.db.models import Max

from core.words import counted
from experiments.models import AuditEntry, Design, Participation, Payment, Study
from experiments.studies import places

from . import quality

State, Mode, Status = Study.State, Participation.Mode, Participation.Status


class NextStep(NamedTuple):
    text: str
    url: str


class Milestone(NamedTuple):
    title: str
    status: str
    # A milestone is done once it asks for no further step.
    step: NextStep | None = None


def has_own_consent(design: Design) -> bool:
    return design.typed_texts().consent != design.study.paradigm.Texts().consent


def is_previewed(design: Design) -> bool:
    return design.participations.filter(mode=Mode.PREVIEW, status=Status.FINISHED).exists()


class Progress:
    """Every page of a study shows this, so it counts the participants only once."""

    def __init__(self, study: Study) -> None:
        self.study, self.design = study, study.current_design()

    @cached_property
    def conditions(self) -> dict[str, Counter[str]]:
        return places.by_condition(self.study)

    @cached_property
    def total(self) -> Counter[str]:
        return places.totals(self.conditions)

    @cached_property
    def milestones(self) -> list[Milestone]:
        return [self._design(), self._try(), self._recruit(), self._monitor(), self._results()]

    @property
    def next_step(self) -> NextStep | None:
        """Once a study has been opened, the researcher has chosen to do without what is undone."""
        ahead = self.milestones[0 if self.study.state == State.DRAFT else 2 :]
        return next((each.step for each in ahead if each.step), None)

    def _step(self, text: str, page: str, *arguments: str) -> NextStep:
        return NextStep(text, self.study.admin_url(page, *arguments))

    def _design(self) -> Milestone:
        if has_own_consent(self.design):
            return Milestone("Design", f"Version {self.design.version}")
        url = f"{self.study.admin_url('study_change')}#id_text_consent"
        return Milestone("Design", "Needs its consent", NextStep("Write the consent", url))

    def _try(self) -> Milestone:
        if job := self.design.unfinished_job:
            status = "Being prepared" if job.is_unfinished else "Its preparation stopped"
            return Milestone("Try", status, self._step("See the preparation", "galleries"))
        if is_previewed(self.design):
            return Milestone("Try", "Previewed to its end")
        status = "This version is untried" if self.design.version > 1 else "Not previewed yet"
        return Milestone("Try", status, self._step("Preview it", "previews"))

    def _recruit(self) -> Milestone:
        study = self.study
        ways_in = list(study.recruitments.filter(is_example=False).select_related("listing"))
        if study.state == State.DRAFT:
            if ways_in or study.has_plain_link or study.follows_id:
                return Milestone("Recruit", "Not open yet", self._step("Launch it", "launch"))
            return Milestone("Recruit", "Not open yet", self._step("Find people", "recruiting"))
        # A recruitment's link may have been published by hand, which only an arrival would show.
        if study.state == State.OPEN and not self.total["started"]:
            if not (ways_in or study.is_plain_link_on or study.follows_id):
                return Milestone("Recruit", "No way in", self._step("Find people", "recruiting"))
            for each in ways_in:
                if each.kind.can_publish and not each.published:
                    step = self._step(f"List it on {each.kind.title}", "recruitment", each.name)
                    return Milestone("Recruit", "Open, but not listed", step)
        return Milestone(
            "Recruit", counted(len(ways_in), "recruitment") if ways_in else "Has been opened"
        )

    @property
    def _is_over(self) -> bool:
        """A follow-up's target grows with its first part, so reaching it proves nothing."""
        is_full = self.total["filled"] >= self.total["target"] and not self.study.follows_id
        return is_full or self.study.state == State.CLOSED

    def _monitor(self) -> Milestone:
        total = self.total
        status = f"{total['filled']:,} of {counted(total['target'], 'place')} filled"
        if total["surplus"]:
            status += f", and {total['surplus']:,} over the target"
        return Milestone("Monitor", status, self._monitoring_step())

    def _monitoring_step(self) -> NextStep | None:
        study = self.study
        if quality.flagged(study.live).filter(quality.UNDECIDED).exists():
            return self._step("Review the flags", "review")
        unpaid = [*Payment.OWED, Payment.State.HELD]
        if Payment.objects.filter(claim__study=study, state__in=unpaid).exists():
            return self._step("Pay people", "payments")
        if study.state == State.PAUSED and not self._is_over:
            return self._step("Reopen it", "launch")
        if self.total["under_way"] or not self._is_over:
            return self._step("Watch people arrive", "monitor")
        return None if study.state == State.CLOSED else self._step("Close the study", "monitor")

    def _results(self) -> Milestone:
        step = self._step("Get the data", "data")
        if not self.total["started"]:
            return Milestone("Results", "No data yet", step)
        exports = self.study.audit.filter(
            action=AuditEntry.Action.EXPORTED, detail__startswith="The data."
        )
        if (last := exports.aggregate(at=Max("at"))["at"]) is None:
            return Milestone("Results", "Data to download", step)
        if self.study.live.filter(active_at__gt=last).exists():
            return Milestone("Results", "New data to download", step)
        return Milestone("Results", "Data downloaded")
