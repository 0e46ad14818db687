from .participations import Participation, RecruiterIdentity, StoredPlan
from .records import Event, Trial
from .studies import Design, Preparation, Recruitment, Study

__all__ = [
    "Design",
    "Event",
    "Participation",
    "Preparation",
    "RecruiterIdentity",
    "Recruitment",
    "StoredPlan",
    "Study",
    "Trial",
]
