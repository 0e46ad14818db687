import json
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import pydantic
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.views import View
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.views import APIView

from core.options import describe_errors
from experiments.errors import ApiError
from experiments.models import Participation
from experiments.paradigms.common.records import Payload
from experiments.participation import (
    arrivals,
    departures,
    enrolment,
    history_pool,
    image_bundles,
    progress,
    saving,
    token_cache,
    waiting_room,
)
from experiments.privacy import erasure
from experiments.privacy.browser_access import Access

from . import errors, payloads, throttling
from .authentication import TokenAuthentication

Handler = TypeVar("Handler", bound=Callable[..., Any])
P = TypeVar("P", bound=Payload)


def documented(
    request: type[Payload] | None, reply: type[pydantic.BaseModel]
) -> Callable[[Handler], Handler]:
    problems = dict.fromkeys(["4XX", "503"], payloads.Problem)
    return extend_schema(request=request, responses={"200": reply, **problems})


def read(request: HttpRequest, payload: type[P]) -> P:
    try:
        return payload.model_validate_json(request.body)
    except pydantic.ValidationError as error:
        raise ApiError("malformed", describe_errors(error), 400) from error


def reply(model: pydantic.BaseModel) -> HttpResponse:
    content = model.model_dump_json()
    return HttpResponse(content, "application/json", headers={"Cache-Control": "no-store"})


def credentials(access: Access) -> payloads.Enrolment:
    return payloads.Enrolment(
        token=access.token,
        claim_code=access.participation.claim_code,
        erasure_scope=access.erasure_scope,
    )


class ApiView(APIView):
    """REST framework describes the routes. Its own dispatch is slower than storing a trial."""

    def dispatch(self, request: Any, *arguments: Any, **parts: Any) -> HttpResponseBase:
        try:
            self.admit(request)
            self.check_throttles(request)
            return View.dispatch(self, request, **parts)
        except Exception as error:
            if (response := errors.handle(error)) is None:
                raise
            response["Allow"] = ", ".join(self.allowed_methods)
            return response

    def admit(self, request: HttpRequest) -> None:
        """A request that this refuses does not count towards a limit on rates."""

    def options(self, request: Any, *arguments: Any, **parts: Any) -> Any:
        return View.options(self, request)


class Arrivals(ApiView):
    """Say whether a visitor can take part, or has begun already. This takes no place."""

    throttle_classes = [throttling.ByAddress]

    @documented(payloads.ArrivalRequest, payloads.Welcome)
    def post(self, request: HttpRequest, study: str) -> HttpResponse:
        body = read(request, payloads.ArrivalRequest)
        arrival = arrivals.read(arrivals.find_study(study), body.recruitment, body.parameters)
        earlier = arrivals.earlier_run(arrival, body.browser_key)
        design = earlier.participation.design if earlier else arrival.study.current_design()
        if not earlier:
            enrolment.find_opening(arrival, body.browser_key, design)
        return reply(
            payloads.Welcome(
                enrolment=credentials(earlier) if earlier else None,
                design_version=design.version,
                requirements=payloads.DeviceRequirements(**design.settings),
                texts=design.html_texts(),
                exits={} if earlier else departures.before_enrolment(arrival),
                skips_consent=bool(arrival.first_phase),
            )
        )


class Enrolments(ApiView):
    """Take a place, after consent. A repeat returns the same token.

    While the site is full, the answer is 429 with the code `site_busy`. Ask again later.
    """

    throttle_classes = [throttling.ByAddress]

    def admit(self, request: HttpRequest) -> None:
        self.body = read(request, payloads.EnrolmentRequest)
        # A key is for previews and simulated participants, which a researcher starts.
        if self.body.recruitment is not None or "key" not in self.body.parameters:
            waiting_room.require_room(request)

    @documented(payloads.EnrolmentRequest, payloads.Enrolment)
    def post(self, request: HttpRequest, study: str) -> HttpResponse:
        body = self.body
        arrival = arrivals.read(arrivals.find_study(study), body.recruitment, body.parameters)
        access = enrolment.enrol(
            arrival, body.browser_key, body.consented_version, body.device.model_dump()
        )
        return reply(credentials(access))


class ParticipantView(ApiView):
    authentication_classes = [TokenAuthentication]
    throttle_classes = [throttling.ByParticipant]

    def admit(self, request: HttpRequest) -> None:
        _, self.run = TokenAuthentication().authenticate(request)

    @cached_property
    def access(self) -> Access:
        """Refuses a closed run. Records and images skip this, so a late answer is never lost."""
        run = self.run
        try:
            person = Participation.objects.get(pk=run.participation_id)
        except Participation.DoesNotExist:
            raise token_cache.wrong_token() from None
        person.plan = run.latest_plan()
        resumption = person.resumptions.get(pk=pk) if (pk := run.resumption_id) else None
        access = Access(person, resumption)
        return access.require_open() if run.can_be_closed else access

    @property
    def participation(self) -> Participation:
        return self.access.participation


class Windows(ParticipantView):
    """Make this the participant's one current window, and get the plan and the position in it."""

    @documented(payloads.WindowRequest, payloads.Run)
    def post(self, request: HttpRequest) -> HttpResponse:
        participation = self.participation
        window = read(request, payloads.WindowRequest).window
        self.access.take_over()
        progress.open_window(participation, window)
        position = progress.read_progress(participation, self.run.paradigm)
        plan, trials = participation.plan, []
        if participation.status == Participation.Status.IN_PROGRESS:
            last_answered = max(position.next_trial - 1, 0)
            trials = self.run.paradigm.trials_to_show(plan, last_answered, len(plan.trials))
        return reply(
            payloads.Run(
                status=Participation.Status(participation.status),
                paradigm=participation.study.paradigm_name,
                texts=participation.design.html_texts(participation.condition),
                questions=[
                    payloads.OpenQuestion(step=step, **question.model_dump(exclude={"answer"}))
                    for step, question in plan.questions.items()
                ],
                trial_count=plan.most_trials,
                plan=json.loads(participation.stored_plan.json)["page"],
                progress=position,
                trials=trials,
            )
        )


class Records(ParticipantView):
    """Store trials and events, and get the feedback and the next trial.

    A 200 means that all are committed, unless the run was erased.
    """

    @documented(payloads.RecordsRequest, payloads.Receipt)
    def post(self, request: HttpRequest) -> HttpResponse:
        body = read(request, payloads.RecordsRequest)
        status, window, plan, answers = saving.store(self.run, body.records)
        receipt = payloads.Receipt(
            status=Participation.Status(status), is_current_window=window == body.window
        )
        if answers:
            receipt.feedback = progress.feedback_on(self.run, plan, answers)
            receipt.trials = progress.trials_after(self.run, plan, max(answers))
        return reply(receipt)


class Progress(ParticipantView):
    """The position, and the feedback on what has been stored."""

    @documented(None, progress.Progress)
    def get(self, request: HttpRequest) -> HttpResponse:
        return reply(progress.read_progress(self.participation, self.run.paradigm))


class Pool(ParticipantView):
    """The history pool: the examples answered so far. It is refused once the test has begun."""

    @documented(None, history_pool.HistoryPool)
    def get(self, request: HttpRequest) -> HttpResponse:
        return reply(history_pool.open_pool(self.participation))


class Finish(ParticipantView):
    """Get the completion code or, while the status stays `in_progress`, what is missing."""

    @documented(payloads.FinishRequest, progress.Outcome)
    def post(self, request: HttpRequest) -> HttpResponse:
        body = read(request, payloads.FinishRequest)
        self.access.take_over()
        return reply(progress.finish(self.participation, accept_incomplete=body.accept_incomplete))


class Withdrawal(ParticipantView):
    """End the run at the participant's wish. Erasure is open to them afterwards too."""

    @documented(payloads.WithdrawalRequest, progress.Outcome)
    def post(self, request: HttpRequest) -> HttpResponse:
        body = read(request, payloads.WithdrawalRequest)
        erasure.withdraw(self.access, erases=body.erase)
        return reply(progress.outcome_of(self.participation))


class Bundles(ParticipantView):
    """Images in the plan's order, each after its length as four big-endian bytes."""

    @extend_schema(
        responses={
            (200, "application/octet-stream"): OpenApiTypes.BINARY,
            **dict.fromkeys(["4XX", "503"], payloads.Problem),
        }
    )
    def get(self, request: HttpRequest, name: str) -> HttpResponse:
        run, plan = self.run, self.run.latest_plan()
        if (bundle := plan.bundles.get(name)) is None:
            raise ApiError("unknown_bundle", "The plan has no such bundle.", 404)
        caching = f"{'public' if bundle.is_shared else 'private'}, max-age=86400, immutable"
        if bundle.closes_at_test:
            if run.can_be_closed:
                self.access.require_open()
            history_pool.require_before_test(run.paradigm, plan, run.participation_id)
            caching = "no-store"
        content = (
            image_bundles.pack_shared(name, bundle)
            if bundle.is_shared
            else image_bundles.pack(bundle)
        )
        return HttpResponse(content, "application/octet-stream", headers={"Cache-Control": caching})
