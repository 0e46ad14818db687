"""Everything a participant reads in any paradigm, with the wording that a new study starts from."""

from typing import Annotated, ClassVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from . import comprehension

MARKDOWN = "markdown"
Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]
Markdown = Annotated[str, StringConstraints(min_length=1, max_length=50_000), MARKDOWN]
Questions = Annotated[str, Field(max_length=10_000), AfterValidator(comprehension.validate)]

CONSENT = """\
# Before you begin

This is a research study about how people learn to recognise objects. It takes about {minutes} \
minutes. You will see pictures, some of them very briefly, and answer questions about them.

We record your answers, how long they take, and the kind of browser and screen you use. We do not \
record your IP address. The data may be published, without anything that identifies you.

Taking part is voluntary, and you can stop at any time by closing this page."""


class CommonTexts(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    # The admin's sections, each named with the first of its fields.
    sections: ClassVar[dict[str, str]] = {
        "page_title": "Texts: consent, instructions and debrief",
        "agree_button": "Texts: buttons and labels",
        "recruiter_preview": "Texts: when something is in the way",
    }

    page_title: Label = "Learning new objects"
    language: Annotated[str, Field(pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8}){0,3}$")] = Field(
        default="en", description="The texts' language, as a code such as en or pt-BR."
    )
    consent: Markdown = Field(
        default=CONSENT,
        description="Replace this with what your ethics board approved, and say how to reach you.",
    )
    instructions: Markdown = "# What you will do"
    comprehension_questions: Questions = ""
    debrief: Markdown = "# Thank you"
    finished: Markdown = (
        "# You have finished\n\nAll your answers are saved. Your completion code is"
    )

    agree_button: Label = "I agree to take part"
    decline_button: Label = "No, thank you"
    continue_button: Label = "Continue"
    retry_button: Label = "Try again now"
    reload_button: Label = "Carry on in this window"
    submit_button: Label = "Submit your work"
    return_button: Label = "Return to {site}"
    next_participant_button: Label = "Next participant"
    station_start_button: Label = "Begin as a new participant"
    station_resume_link: Label = "Carry on with the unfinished run"
    typed_id_label: Label = "If you were given a code or a participant ID, type it here:"
    cannot_resize_button: Label = "I cannot make it larger"
    progress_label: Label = "Progress"
    comprehension_heading: Label = "A quick check"
    comprehension_retry: Label = (
        "Not quite. Please read the instructions again, then have another go."
    )
    reread_instructions: Label = "Read the instructions again"
    rating_question: Label = "How difficult did you find this study?"
    rating_low: Label = "Very easy"
    rating_high: Label = "Very difficult"
    comment_question: Label = "Is there anything you would like to tell us? (optional)"
    loading: Label = "Loading…"
    saving: Label = "Saving your answers…"

    recruiter_preview: Markdown = (
        "# Learning new objects\n\nYou will look at pictures and answer questions about them for "
        "about {minutes} minutes. You need a computer with a keyboard or a mouse.\n\n"
        "**Accept this task to begin.**"
    )
    missing_id: Markdown = (
        "# This link is incomplete\n\nIt does not say who you are, so we could not credit your "
        "work. Please go back to the site where you found the study, and open it from there."
    )
    not_open: Markdown = "# This study is not open\n\nIt is not taking new participants just now."
    study_full: Markdown = (
        "# This study is full\n\nEvery place is taken. If you accepted it as a task, please return "
        "it. Thank you for your interest."
    )
    already_took_part: Markdown = (
        "# You have already taken part\n\nEach person can do this study once. If you accepted it "
        "again as a task, please return it."
    )
    id_in_use: Markdown = (
        "# This link has already been used\n\nIf you began the study, please open the link in the "
        "browser that you began in. Otherwise, ask the researcher."
    )
    took_related_study: Markdown = (
        "# You have taken part in a related study\n\nThis one needs people who have not seen its "
        "pictures. If you accepted it as a task, please return it. Thank you for your interest."
    )
    window_too_small: Markdown = (
        "# Please make this window larger\n\nThe study needs {width} × {height} pixels, and goes "
        "on as soon as it fits. Zooming out also helps."
    )
    wrong_device: Markdown = (
        "# This device will not do\n\nThe study needs a computer with a larger screen. Nothing has "
        "been recorded."
    )
    declined: Markdown = "# Thank you anyway\n\nNothing has been recorded."
    screened_out: Markdown = (
        "# The study ends here\n\nYour answers suggest that our instructions were not clear "
        "enough. If you accepted this as a task, please return it. Your reference code is"
    )
    timed_out: Markdown = (
        "# Too much time has passed\n\nThis study has to be done in one sitting, so it cannot be "
        "continued. To ask about payment for what you did, give the researcher this code:"
    )
    incomplete: Markdown = (
        "# Some answers did not reach us\n\nThis is not your fault. To claim your payment, give "
        "the researcher this code:"
    )
    other_window: Markdown = (
        "# The study is open in another window\n\nPlease carry on there, and close this one."
    )
    connection_trouble: Markdown = (
        "# Waiting for the server\n\nThis is taking longer than usual. We will keep trying. Please "
        "check your connection and keep this page open."
    )
    page_error: Markdown = "# Something went wrong\n\nPlease reload the page to carry on."
    claim_payment: Markdown = (
        "If this does not clear, give the researcher this code to claim payment:"
    )
