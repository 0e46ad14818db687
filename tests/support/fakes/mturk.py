"""Fakes MTurk's requester API, in the HTTP protocol that boto3 speaks."""

import re
import secrets
import time
from decimal import Decimal
from urllib.parse import urlencode
from xml.etree import ElementTree

from .site import Site

KEY_ID, SECRET = "AKIAFAKEKEYID1234", "fake-aws-secret-9c2f"


def refusal(message, code="AWS.MechanicalTurk.InvalidParameterValue"):
    return 400, {"__type": "RequestError", "Message": message, "TurkErrorCode": code}


def new_id(first):
    return first + secrets.token_hex(10).upper()


def page_of(items, key, body):
    # Pages may be shorter than was asked for.
    start, size = int(body.get("NextToken", 0)), min(body.get("MaxResults", 10), 40)
    more = {"NextToken": str(start + size)} if start + size < len(items) else {}
    return 200, {key: items[start : start + size], **more}


class MTurk(Site):
    FAULTS = {
        "busy": (400, {"__type": "ThrottlingException", "message": "Rate exceeded"}),
        "error": (500, {"__type": "ServiceFault", "Message": "Please try again."}),
        "refuse": refusal("Not enough in the account.", "AWS.MechanicalTurk.InsufficientFunds"),
    }
    settings = {}
    APPROVE, BONUS = "ApproveAssignment", "SendBonus"

    def __init__(self):
        super().__init__()
        self.hits, self.submissions, self.qualifications = {}, {}, {}
        self.bonuses, self.tokens = [], set()
        self.environment = {
            "MTURK_API_URL": self.url,
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }

    @property
    def hit(self):
        return list(self.hits.values())[-1]

    def places(self, hit_id):
        return self.hits[hit_id]["MaxAssignments"]

    def on_offer(self, hit_id):
        taken = sum(each["HITId"] == hit_id for each in self.submissions.values())
        return self.places(hit_id) - taken if self.hits[hit_id]["Expiration"] > time.time() else 0

    def rush(self, hit_id):
        return [self.accept(None, hit_id) for _ in range(self.on_offer(hit_id))]

    def give_up(self, assignment):
        """MTurk keeps no record of an assignment that is returned."""
        del self.submissions[assignment]

    def accept(self, person=None, hit_id=None):
        hit = self.hits[hit_id] if hit_id else self.hit
        person, assignment = person or new_id("A"), new_id("3")
        assert hit["Expiration"] > time.time()
        for each in hit["QualificationRequirements"]:
            if each["Comparator"] == "DoesNotExist":
                assert person not in self.qualifications[each["QualificationTypeId"]]["workers"]
            elif each["Comparator"] == "Exists":
                workers = self.qualifications[each["QualificationTypeId"]]["workers"]
                assert person in workers, "not invited"
        self.submissions[assignment] = {
            "AssignmentId": assignment,
            "WorkerId": person,
            "HITId": hit["HITId"],
        }
        url = ElementTree.fromstring(hit["Question"]).findtext("{*}ExternalURL")
        assert url.startswith("https://")
        query = {"assignmentId": assignment, "hitId": hit["HITId"], "workerId": person}
        return assignment, f"{url}?{urlencode(query | {'turkSubmitTo': 'https://www.mturk.com'})}"

    def hand_in(self, assignment, code="", minutes=10):
        self.submissions[assignment]["AssignmentStatus"] = "Submitted"

    def settle(self):
        pass

    def received(self, assignment):
        bonuses = [each for each in self.bonuses if each["AssignmentId"] == assignment]
        is_approved = self.submissions[assignment].get("AssignmentStatus") == "Approved"
        return is_approved, [Decimal(each["BonusAmount"]) * 100 for each in bonuses]

    def name_of(self, request):
        return request.headers["X-Amz-Target"].split(".")[-1]

    def answer(self, request):
        body, signature = request.body, request.headers["Authorization"]
        if KEY_ID not in signature:
            return 400, {"__type": "UnrecognizedClientException", "message": signature}
        for name in {"Reward", "BonusAmount"} & set(body):
            assert re.fullmatch(r"\d+(\.\d{1,2})?", body[name])
        # A repeat is an error, and does not replay the first reply.
        if token := body.get("UniqueRequestToken"):
            assert len(token) <= 64
            if token in self.tokens:
                is_hit = request.name == "CreateHIT"
                kind = "HitAlreadyExists" if is_hit else "DuplicateCall"
                return refusal("The token has been used.", f"AWS.MechanicalTurk.{kind}")
        status, reply = getattr(self, request.name)(body)
        if status == 200:
            self.tokens.add(token)
        return status, reply

    def GetAccountBalance(self, body):
        return 200, {"AvailableBalance": "10000.00"}

    def CreateHIT(self, body):
        hit = {**body, "HITId": new_id("3"), "Expiration": time.time() + body["LifetimeInSeconds"]}
        self.hits[hit["HITId"]] = hit
        return 200, {"HIT": hit}

    def GetHIT(self, body):
        own = [each for each in self.submissions.values() if each["HITId"] == body["HITId"]]
        pending = sum("AssignmentStatus" not in each for each in own)
        return 200, {"HIT": self.hits[body["HITId"]] | {"NumberOfAssignmentsPending": pending}}

    def ListHITs(self, body):
        return page_of(list(self.hits.values()), "HITs", body)

    def UpdateExpirationForHIT(self, body):
        self.hits[body["HITId"]]["Expiration"] = body["ExpireAt"]
        return 200, {}

    def CreateAdditionalAssignmentsForHIT(self, body):
        hit = self.hits[body["HITId"]]
        total = hit["MaxAssignments"] + body["NumberOfAdditionalAssignments"]
        if hit["MaxAssignments"] < 10 <= total:
            code = "AWS.MechanicalTurk.InvalidMaximumAssignmentsIncrease"
            return refusal("A HIT with fewer than 10 assignments cannot reach 10.", code)
        hit["MaxAssignments"] = total
        return 200, {}

    def ListAssignmentsForHIT(self, body):
        listed = [each for each in self.submissions.values() if "AssignmentStatus" in each]
        return page_of([e for e in listed if e["HITId"] == body["HITId"]], "Assignments", body)

    def GetAssignment(self, body):
        found = self.submissions.get(body["AssignmentId"], {})
        return (200, {"Assignment": found}) if "AssignmentStatus" in found else refusal("Unknown.")

    def ApproveAssignment(self, body, status="Approved"):
        found = self.submissions[body["AssignmentId"]]
        if found["AssignmentStatus"] != "Submitted":
            return refusal(f"Assignment {body['AssignmentId']} must have the status Submitted.")
        found["AssignmentStatus"] = status
        return 200, {}

    def RejectAssignment(self, body):
        assert body["RequesterFeedback"]
        return self.ApproveAssignment(body, "Rejected")

    def SendBonus(self, body):
        assert self.submissions[body["AssignmentId"]]["WorkerId"] == body["WorkerId"]
        assert body["Reason"]
        self.bonuses.append(body)
        return 200, {}

    def ListBonusPayments(self, body):
        found = [each for each in self.bonuses if each["AssignmentId"] == body["AssignmentId"]]
        return page_of(found, "BonusPayments", body)

    def CreateQualificationType(self, body):
        if any(each["Name"] == body["Name"] for each in self.qualifications.values()):
            return refusal("You already have a qualification of this name.")
        kind = {**body, "QualificationTypeId": new_id("3"), "workers": []}
        self.qualifications[kind["QualificationTypeId"]] = kind
        return 200, {"QualificationType": kind}

    def ListQualificationTypes(self, body):
        return page_of(list(self.qualifications.values()), "QualificationTypes", body)

    def ListWorkersWithQualificationType(self, body):
        workers = self.qualifications[body["QualificationTypeId"]]["workers"]
        return page_of([{"WorkerId": each} for each in workers], "Qualifications", body)

    def AssociateQualificationWithWorker(self, body):
        # By default the worker is sent an email.
        assert body["SendNotification"] is False
        self.qualifications[body["QualificationTypeId"]]["workers"].append(body["WorkerId"])
        return 200, {}
