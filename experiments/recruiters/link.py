"""An ordinary link: nobody is named, and the completion code is only shown."""

from . import Recruiter

recruiter = Recruiter(
    title="A link",
    advice="Anyone with the link can take part, and gets a completion code of their own. "
    "The export says who came by it.",
)
