from .participations import Participation, RecruiterIdentity, StoredPlan
from .records import Event, Trial
from .studies import Design, Recruitment, Study

__all__ = [
    "Design",
    "Event",
    "Participation",
    "RecruiterIdentity",
    "Recruitment",
    "StoredPlan",
    "Study",
    "Trial",
]
