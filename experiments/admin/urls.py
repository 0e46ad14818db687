"""Lists every page of a study, with the permissions that it requires."""

from functools import partial

from core.access import Role

from . import (
    claims,
    data,
    design,
    follow_ups,
    launch,
    listings,
    monitor,
    pay,
    payments,
    previews,
    privacy,
    quality,
    recruitments,
    study_files,
    survey,
    team,
    tickets,
)
from .pages import StudyPage

# Viewers cannot open these pages, which show recruiters' ids or links that admit people.
EditorPage = partial(StudyPage, role=Role.EDITOR)
OwnerPage = partial(StudyPage, role=Role.OWNER)
PERSON, RECRUITMENT = "participants/<int:person_id>/", "recruitments/<slug:name>/"

PAGES = [
    EditorPage("estimate/", "estimate", design.estimate),
    StudyPage("galleries/", "galleries", design.galleries),
    StudyPage("picture/<slug:sha256>/", "picture", design.picture),
    StudyPage("versions/", "versions", design.versions),
    StudyPage("survey/", "survey", survey.edit),
    StudyPage("previews/", "previews", previews.overview),
    StudyPage("preview/", "preview", previews.start, error_page="previews"),
    EditorPage("recruitments/", "recruiting", recruitments.overview),
    EditorPage("add-recruitment/<slug:recruiter>/", "add_recruitment", recruitments.add),
    EditorPage(RECRUITMENT, "recruitment", recruitments.detail),
    EditorPage(RECRUITMENT + "publish/", "publish", listings.publish, "spend"),
    EditorPage(RECRUITMENT + "top-up/", "top_up", listings.top_up, "spend"),
    EditorPage(RECRUITMENT + "tickets/", "tickets", tickets.list_unused),
    EditorPage(RECRUITMENT + "extra/", "extra_for_all", claims.extra_for_all, "spend"),
    EditorPage("pay/", "pay", pay.edit, "spend"),
    StudyPage("launch/", "launch", launch.check),
    StudyPage("state/", "state", launch.set_state, error_page="launch"),
    StudyPage("protocol/", "protocol", launch.download_protocol, error_page="launch"),
    StudyPage("monitor/", "monitor", monitor.overview),
    StudyPage(PERSON, "timeline", monitor.show_timeline),
    StudyPage("quality/", "review", quality.review),
    EditorPage("payments/", "payments", payments.overview, "spend"),
    EditorPage("payments/<int:claim_id>/", "claim", claims.detail, "spend"),
    EditorPage("payments/ledger/", "ledger", payments.download_ledger),
    StudyPage("data/", "data", data.overview),
    StudyPage("export/", "export", data.export),
    StudyPage("file/", "study_file", study_files.download, error_page="data"),
    StudyPage("copy/", "copy", study_files.copy, "add"),
    OwnerPage(PERSON + "erase/", "erase", privacy.erase),
    OwnerPage("unlink/", "unlink", privacy.unlink),
    StudyPage("audit/", "audit", privacy.audit_log),
    StudyPage("follow-up/", "follow_up", follow_ups.overview),
    EditorPage("follow-up/invitations/", "invitations", follow_ups.download_invitations),
    StudyPage("team/", "team", team.members, "own"),
]
