"""Takes participants whom the researcher invites. Each has a ticket that admits one run."""

from . import Identity, Parameters, Recruiter, RecruiterSettings, read_id

TICKET_LENGTH = 10


def identify(settings: RecruiterSettings, parameters: Parameters) -> Identity:
    typed = "".join(parameters.get("ticket", "").upper().replace("-", " ").split())
    ticket = read_id({"ticket": typed}, "ticket", rf"[A-Z0-9]{{{TICKET_LENGTH}}}")
    return Identity(ticket, ticket)


recruiter = Recruiter(
    title="The lab",
    help_text="Make single-use links to send or print, or a station for a computer that one "
    "participant after another will use.",
    identify=identify,
    typed_parameter="ticket",
    uses_tickets=True,
)
