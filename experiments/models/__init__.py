from .participations import (
    ConsentText,
    Flag,
    Participation,
    PlanExtension,
    RecruiterIdentity,
    Resumption,
    StoredPlan,
)
from .payments import Claim, LedgerEntry, Payment
from .records import Event, Trial
from .recruitments import Listing, Recruitment, Station, Ticket
from .stages import Stage, StageInput
from .studies import Design, Preparation, Study
from .teams import AuditEntry, Membership

__all__ = [
    "AuditEntry",
    "Claim",
    "ConsentText",
    "Design",
    "Event",
    "Flag",
    "LedgerEntry",
    "Listing",
    "Membership",
    "Participation",
    "Payment",
    "PlanExtension",
    "Preparation",
    "RecruiterIdentity",
    "Recruitment",
    "Resumption",
    "Stage",
    "StageInput",
    "Station",
    "StoredPlan",
    "Study",
    "Ticket",
    "Trial",
]
