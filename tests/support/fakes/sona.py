"""Fakes SONA's server-side completion URL."""

from .site import Site

TOKEN = "sona-credit-token-77d1"
COMPLETION_URL = (
    "https://school.sona-systems.com/webstudy_credit.aspx"
    f"?experiment_id=123&credit_token={TOKEN}&survey_code=XXXX"
)


def reply(errors, result):
    return 200, (
        '<WebstudyCreditResponse xmlns="urn:outer"><WebstudyCreditResult xmlns:a="urn:inner">'
        f"<a:Errors>{errors}</a:Errors><a:Result>{result}</a:Result>"
        "</WebstudyCreditResult></WebstudyCreditResponse>"
    )


class Sona(Site):
    FAULTS = {
        "busy": (429, ""),
        "error": (500, "Runtime Error"),
        "refuse": reply(f"<string>Invalid experiment_id or token {TOKEN}.</string>", ""),
    }

    def __init__(self):
        super().__init__()
        self.credited, self.environment = [], {"SONA_URL": self.url}

    def answer(self, request):
        assert request.name == "GET /services/SonaAPI.svc/WebstudyCredit"
        if (request.query["experiment_id"], request.query["credit_token"]) != ("123", TOKEN):
            return self.FAULTS["refuse"]
        self.credited.append(request.query["survey_code"])
        return reply("", "<a:credit_status>G</a:credit_status>")
