"""Fakes Prolific's API, as its OpenAPI document describes it."""

import re
import secrets
import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from urllib.parse import parse_qsl, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from .site import Site

TOKEN, WORKSPACE, PROJECT = "prolific-token-5f0c1e", "a" * 24, "b" * 24
KEY = rsa.generate_private_key(65537, 2048)
FEE_RATE = 1 / 3
REQUIRED = (
    "name description external_study_url prolific_id_option total_available_places "
    "estimated_completion_time reward completion_codes"
)
TRANSITIONS = {
    ("UNPUBLISHED", "PUBLISH"): "ACTIVE",
    ("ACTIVE", "PAUSE"): "PAUSED",
    ("PAUSED", "START"): "ACTIVE",
    ("AWAITING REVIEW", "START"): "ACTIVE",
    ("ACTIVE", "STOP"): "AWAITING REVIEW",
    ("PAUSED", "STOP"): "AWAITING REVIEW",
}


def problem(status, detail):
    return status, {"error": {"status": status, "error_code": 1, "title": "No", "detail": detail}}


class Prolific(Site):
    FAULTS = {
        "busy": problem(429, "Request was throttled."),
        "error": (500, "<h1>Server Error</h1>"),
        # Some endpoints leave out the outer key.
        "refuse": (400, {"status": 400, "detail": {"funds": ["Not enough in the workspace."]}}),
    }
    settings = {"workspace_id": WORKSPACE, "project_id": PROJECT}
    APPROVE, BONUS = r"POST .*submissions/\w+/transition", "bulk-bonus-payments"

    def __init__(self):
        super().__init__()
        self.studies, self.submissions, self.batches = {}, {}, {}
        # While `is_slow` is set, a bonus shows in the records only after `settle`.
        self.is_slow, self.pending = False, []
        self.currency = "USD"
        # Each filter set's id maps to a list with the filters of each version.
        self.filter_sets = {}
        # Studies are charged this rate, which may differ from the cost calculator's.
        self.fee_rate = FEE_RATE
        # The specification does not say whether the API approves a submission that timed out.
        self.approves_timed_out = True
        # This is false for a valid token whose account is not in the studies' workspace.
        self.shows_studies = True
        self.stopped = set()
        self.environment = {"PROLIFIC_API_URL": self.url, "PROLIFIC_API_TOKEN": TOKEN}

    @property
    def study(self):
        return [each for each in self.studies.values() if each["status"] != "UNPUBLISHED"][-1]

    def places(self, listing_id):
        return self.studies[listing_id]["total_available_places"]

    def on_offer(self, listing_id):
        """Count the places that newcomers could take now."""
        own = [e["status"] for e in self.submissions.values() if e["study_id"] == listing_id]
        taken = sum(status not in ("RETURNED", "TIMED-OUT", "REJECTED") for status in own)
        is_active = self.studies[listing_id]["status"] == "ACTIVE"
        return self.places(listing_id) - taken if is_active else 0

    def rush(self, listing_id):
        """A crowd takes every place on offer, which leaves the study awaiting review."""
        with self.lock:
            crowd = [self.accept(None, listing_id) for _ in range(self.on_offer(listing_id))]
            if crowd:
                self.studies[listing_id]["status"] = "AWAITING REVIEW"
        return crowd

    def give_up(self, submission, status="RETURNED"):
        self.submissions[submission]["status"] = status

    def accept(self, person=None, listing_id=None):
        """Give someone a place, and return their submission's id and their link."""
        study = self.studies[listing_id] if listing_id else self.study
        person = person or secrets.token_hex(12)
        assert study["status"] == "ACTIVE"
        for each in study.get("filters", ()):
            if each["filter_id"] == "custom_allowlist":
                assert person in each["selected_values"], "not invited"
        submission = secrets.token_hex(12)
        self.submissions[submission] = {
            "id": submission,
            "study_id": study["id"],
            "participant": person,
            "status": "ACTIVE",
            "started_at": datetime.now(UTC).isoformat(),
            "completed_at": None,
            "entered_code": None,
            "return_requested": None,
            "bonus_payments": [],
        }
        url = study["external_study_url"]
        values = {"PROLIFIC_PID": person, "STUDY_ID": study["id"], "SESSION_ID": submission}
        for name, value in values.items():
            url = url.replace(f"{{{{%{name}%}}}}", value)
        if study.get("is_external_study_url_secure"):
            url += f"&prolific_token={self.sign(url)}"
        return submission, url

    def sign(self, url, key=KEY, **changes):
        values = {**dict(parse_qsl(urlsplit(url).query)), "workspace_id": WORKSPACE}
        claims = {"iss": "https://www.prolific.com", "sub": values["SESSION_ID"], "aud": url}
        claims |= {"iat": int(time.time()), "exp": int(time.time()) + 120, "prolific": values}
        return jwt.encode(claims | changes, key, "RS256", headers={"kid": "first"})

    def hand_in(self, submission, code="NOCODE", minutes=10):
        found, now = self.submissions[submission], datetime.now(UTC)
        found |= {"status": "AWAITING REVIEW", "entered_code": code}
        found["started_at"] = (now - timedelta(minutes=minutes)).isoformat()
        found["completed_at"] = now.isoformat()
        for each in self.studies[found["study_id"]]["completion_codes"]:
            if each["code"] == code and each["actions"][0]["action"] == "REQUEST_RETURN":
                found["return_requested"] = now.isoformat()

    def settle(self):
        for submission, cents in self.pending:
            self.submissions[submission]["bonus_payments"].append(cents)
        self.pending.clear()

    def received(self, submission):
        """Return whether a submission is approved, and each of its bonuses in cents."""
        found = self.submissions[submission]
        coming = [cents for whose, cents in self.pending if whose == submission]
        return found["status"] == "APPROVED", found["bonus_payments"] + coming

    def answer(self, request):
        if request.path == "/.well-known/study/jwks.json":
            key = jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key(), as_dict=True)
            return 200, {"keys": [{**key, "kid": "first", "use": "sig", "alg": "RS256"}]}
        if (given := request.headers["Authorization"]) != f"Token {TOKEN}":
            return problem(401, f"Invalid credentials: {given}")
        routes = {
            rf"GET workspaces/{WORKSPACE}/balance": self.balance,
            r"POST study-cost-calculator": self.calculate,
            r"POST studies": self.create,
            r"GET studies/(\w+)": lambda _, study: (200, self.priced(self.studies[study])),
            r"GET filter-sets/(\w+)": self.read_filter_set,
            r"PATCH studies/(\w+)": self.top_up,
            r"POST studies/(\w+)/transition": self.move_study,
            r"GET submissions": self.list_submissions,
            r"GET submissions/(\w+)": lambda _, each: (200, self.submissions[each]),
            r"POST submissions/(\w+)/transition": self.decide,
            r"POST submissions/(\w+)/request-return": self.request_return,
            r"POST submissions/bonus-payments": self.set_up_bonus,
            r"POST bulk-bonus-payments/(\w+)/pay": self.pay_bonus,
        }
        known = {*self.studies, *self.submissions, *self.batches, *self.filter_sets}
        for pattern, handler in routes.items():
            match = re.fullmatch(pattern.replace(" ", " /api/v1/") + "/", request.name)
            if match and set(match.groups()) <= (known if self.shows_studies else set()):
                return handler(request, *match.groups())
        return problem(404, "Not found.")

    def balance(self, request):
        return 200, {"currency_code": self.currency, "available_balance": 1_000_000}

    def calculate(self, request):
        cents = request.body["reward"] * request.body["total_available_places"]
        return 200, {"total_cost": cents * (1 + FEE_RATE)}

    def priced(self, study):
        cents = study["reward"] * study["total_available_places"]
        return {**study, "total_cost": round(cents * (1 + self.fee_rate))}

    def read_filter_set(self, request, set_id):
        versions = self.filter_sets[set_id]
        version = int(request.query.get("version_number", len(versions)))
        return 200, {"id": set_id, "version": version, "filters": versions[version - 1]}

    def create(self, request):
        body = request.body
        if "filter_set_id" in body and "filters" in body:
            return problem(400, "A filter set cannot be combined with filters.")
        if missing := set(REQUIRED.split()) - set(body):
            return problem(400, {name: ["This field is required."] for name in missing})
        codes = [each["code"] for each in body["completion_codes"]]
        assert len(set(codes)) == len(codes)
        assert isinstance(body["reward"], int)
        study = {**body, "id": secrets.token_hex(12), "status": "UNPUBLISHED"}
        self.studies[study["id"]] = study
        return 201, study

    def top_up(self, request, study_id):
        study = self.studies[study_id]
        if request.body["total_available_places"] < study["total_available_places"]:
            return problem(400, ["Places can only be increased."])
        study |= request.body
        if study["status"] in ("COMPLETED", "AWAITING REVIEW"):
            study["status"] = "ACTIVE"
            self.stopped.discard(study_id)
        return 200, study

    def move_study(self, request, study_id):
        study, action = self.studies[study_id], request.body["action"]
        status = TRANSITIONS.get((study["status"], action))
        if not status or (action == "START" and study_id in self.stopped):
            return problem(400, "That transition is not allowed.")
        if action == "STOP":
            self.stopped.add(study_id)
        study["status"] = status
        return 200, study

    def list_submissions(self, request):
        page = int(request.query.get("page", 1))
        # Pages are shorter than was asked for, so that a test needs few submissions to fill one.
        size = min(int(request.query.get("page_size", 20)), 40)
        found = [e for e in self.submissions.values() if e["study_id"] == request.query["study"]]
        if page > 1 and (page - 1) * size >= len(found):
            return problem(404, "Invalid page.")
        kept = ("id", "status", "started_at", "completed_at", "return_requested")
        results = [
            {"participant_id": each["participant"], "study_code": each["entered_code"]}
            | {name: each[name] for name in kept}
            for each in found[(page - 1) * size : page * size]
        ]
        href = f"{self.url}{request.path}?page={page + 1}" if page * size < len(found) else None
        return 200, {"results": results, "_links": {"next": {"href": href}}}

    def decide(self, request, submission):
        found, body = self.submissions[submission], request.body
        status = {"APPROVE": "APPROVED", "REJECT": "REJECTED"}[body["action"]]
        late = ["TIMED-OUT"] if self.approves_timed_out and status == "APPROVED" else []
        if found["status"] not in ("AWAITING REVIEW", status, *late):
            return problem(400, f"Submission {submission} is not awaiting review.")
        if status == "REJECTED" and not (
            len(body["message"]) >= 100 and body["rejection_category"]
        ):
            return problem(400, {"message": ["At least 100 characters."]})
        found["status"] = status
        return 200, found

    def request_return(self, request, submission):
        assert isinstance(request.body["request_return_reasons"], list)
        self.submissions[submission]["return_requested"] = datetime.now(UTC).isoformat()
        return 200, self.submissions[submission]

    def set_up_bonus(self, request):
        lines = [line.split(",") for line in request.body["csv_bonuses"].splitlines()]
        assert all(self.submissions[s]["study_id"] == request.body["study_id"] for s, _ in lines)
        batch = secrets.token_hex(12)
        self.batches[batch] = [(each, float(Decimal(units) * 100)) for each, units in lines]
        amount = sum(cents for _, cents in self.batches[batch])
        fees = round(amount * FEE_RATE, 2)
        return 201, {
            "id": batch,
            "amount": amount,
            "fees": fees,
            "vat": 0,
            "total_amount": amount + fees,
        }

    def pay_bonus(self, request, batch):
        # Every repeat pays again.
        self.pending += self.batches[batch]
        if not self.is_slow:
            self.settle()
        return 202, "The request to bulk pay bonuses has been made."
