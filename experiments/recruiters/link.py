from . import Recruiter

recruiter = Recruiter(
    title="A link",
    help_text="Anyone with the link can take part, and gets a completion code of their own. "
    "The export shows who used this link.",
)
