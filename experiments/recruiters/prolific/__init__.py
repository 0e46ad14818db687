from .. import Departure, HandBack, Recruiter
from ..services import SubmissionStatus
from . import arrival
from .client import Prolific
from .settings import Settings

COMPLETION_URL = "https://app.prolific.com/submissions/complete"
REJECTION_CATEGORIES = (
    "FAILED_CHECK",
    "LOW_EFFORT",
    "NO_DATA",
    "TOO_QUICKLY",
    "FAILED_INSTRUCTIONS",
    "OTHER",
)


def hand_back(settings: Settings, departure: Departure) -> HandBack:
    code = departure.shared_code
    return HandBack(url=f"{COMPLETION_URL}?cc={code}", site="Prolific", code=code)


recruiter = Recruiter(
    title="Prolific",
    help_text="If you publish from here, psychlab creates the study, tracks submissions and pays. "
    "Or make the study on Prolific yourself, with this link and these codes, and pay there.",
    Settings=Settings,
    query="&".join(f"{name}={{{{%{name}%}}}}" for name in arrival.PARAMETERS),
    identify=arrival.identify,
    verify=arrival.verify,
    uses_shared_codes=True,
    hand_back=hand_back,
    client=Prolific,
    rejection_categories=REJECTION_CATEGORIES,
    min_rejection_length=100,
    can_ask_for_return=True,
    has_drafts=True,
    freeing_statuses=(
        SubmissionStatus.RETURNED,
        SubmissionStatus.TIMED_OUT,
        SubmissionStatus.REJECTED,
    ),
    min_hourly_cents={"GBP": 600, "USD": 800},
)
