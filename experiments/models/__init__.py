from .participations import Participation, RecruiterIdentity, StoredPlan
from .payments import Claim, LedgerEntry, Payment
from .records import Event, Trial
from .recruitments import Listing, Recruitment, Station, Ticket
from .studies import Design, Preparation, Study

__all__ = [
    "Claim",
    "Design",
    "Event",
    "LedgerEntry",
    "Listing",
    "Participation",
    "Payment",
    "Preparation",
    "RecruiterIdentity",
    "Recruitment",
    "Station",
    "StoredPlan",
    "Study",
    "Ticket",
    "Trial",
]
