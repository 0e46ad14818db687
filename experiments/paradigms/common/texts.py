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

Taking part is voluntary. You can stop at any time with **Withdraw**, at the top of the page, and \
choose whether we may keep your answers."""


class CommonTexts(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    # The first field of each section of the admin's form maps to the section's title.
    sections: ClassVar[dict[str, str]] = {
        "page_title": "Texts: instructions and debrief",
        "agree_button": "Texts: buttons and labels",
        "recruiter_preview": "Texts: when something is in the way",
        "withdraw_button": "Texts: withdrawal, follow-up and pay",
        "card_instructions": "Texts: calibration",
    }

    page_title: Label = "Learning new objects"
    language: Annotated[str, Field(pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8}){0,3}$")] = Field(
        default="en", description="The texts' language, as a code such as en or pt-BR."
    )
    consent: Markdown = Field(
        default=CONSENT,
        description="Replace this with what your ethics board approved, and say how to reach you. "
        "Long texts are Markdown, as in # Heading and **bold**. Words in braces are filled in.",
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
    survey_heading: Label = "A few questions"
    optional_label: Label = "(optional)"
    quoted_name: Label = "“{name}”"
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
    enter_code: Markdown = "# Welcome\n\nTo begin, we need your ticket or your participant ID."
    wrong_code: Markdown = (
        "# That code is not right\n\nPlease check it and type it again. If it still does not work, "
        "ask the researcher."
    )
    bad_link: Markdown = (
        "# This link does not work\n\nPlease check that you have the whole link, or ask whoever "
        "gave it to you."
    )
    needs_javascript: Label = "This study needs JavaScript."
    not_open: Markdown = "# This study is not open\n\nIt is not taking new participants just now."
    study_full: Markdown = (
        "# This study is full\n\nEvery place is taken. If you accepted it as a task, please return "
        "it. Thank you for your interest."
    )
    site_busy: Markdown = (
        "# Please wait a little\n\nMany people are taking part just now. Keep this page open, and "
        "the study will begin by itself as soon as there is room."
    )
    already_took_part: Markdown = (
        "# You have already taken part\n\nEach person can do this study once. If you accepted it "
        "again as a task, please return it."
    )
    id_in_use: Markdown = (
        "# This link has already been used\n\nIf you began the study, please open the link in the "
        "browser that you began in. Otherwise, ask the researcher."
    )
    run_closed: Markdown = (
        "# This run is closed\n\nTo keep its answers private, it can no longer be opened from "
        "here. If it was yours and you need your code, or want your answers deleted, please ask "
        "the researcher."
    )
    no_budget: Markdown = (
        "# This study cannot take anyone just now\n\nPlease try again later. If you accepted it as "
        "a task, please return it. Thank you for your interest."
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
    cannot_resume_here: Markdown = (
        "# The study cannot go on here\n\nIt needs a larger window, or another kind of device. "
        "Your answers so far are saved. To carry on, open your link again on the device that you "
        "began on, in a window as large as before."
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
    reference_code: Markdown = "If you need to contact the researcher, give this code:"

    withdraw_button: Label = "Withdraw"
    withdraw_question: Markdown = (
        "# Do you want to withdraw?\n\nYou need not give a reason. Once you have withdrawn, you "
        "cannot take part again."
    )
    stay_button: Label = "No, go back"
    withdraw_keep_button: Label = "Withdraw, but keep my answers"
    withdraw_erase_button: Label = "Withdraw and delete my answers"
    erases_both_parts: Markdown = (
        "This study has two parts. Deleting your answers deletes those of **both parts**, the "
        "first and the second."
    )
    erases_follow_up_only: Markdown = (
        "From here, only your answers to **this second part** are deleted. For the first part, use "
        "the browser that you did it in, or ask the researcher."
    )
    cannot_erase: Markdown = (
        "To keep your answers safe, they cannot be deleted from here. To have them deleted, use "
        "the browser that you began in, or give the researcher your code."
    )
    withdrawal_waiting: Markdown = (
        "Your choice has not been confirmed yet. If you have to leave, open your link again later "
        "in this browser, or tell the researcher."
    )
    withdrawn: Markdown = (
        "# You have withdrawn\n\nThank you for letting us keep your answers so far. To ask about "
        "payment, give the researcher this code:"
    )
    erased: Markdown = (
        "# Your answers have been deleted\n\nWe keep only a record that you took part, and what we "
        "need to pay you. For payment, use this code:"
    )
    erased_without_code: Markdown = (
        "# Your answers have been deleted\n\nWe keep only a record that someone took part."
    )
    ended_without_code: Markdown = (
        "# This study has ended for you\n\nThe researcher has deleted everything that links you to "
        "your answers, so there is no longer a code."
    )
    invitation: Markdown = (
        "## There is a second part\n\nPlease keep this link, and open it between {opens} and "
        "{closes}:"
    )
    not_invited: Markdown = (
        "# This is the second part of a study\n\nIt is for those who finished the first. If you "
        "did, please use your own invitation link, or the browser that you used then."
    )
    too_early: Markdown = "# It is too early\n\nPlease come back after {opens}."
    too_late: Markdown = "# It is too late\n\nThe time for this part has passed. Thank you anyway."
    bonus_message: Label = Field(
        default="Bonus for {right} right answers out of {trials}.",
        description="It goes with a bonus, where the recruiter takes a message.",
    )
    payment_message: Label = Field(
        default="Payment for your work.", description="It goes with any other such payment."
    )

    card_instructions: Markdown = (
        "# Measure your screen\n\nHold a bank card, or any card of that size, against the screen. "
        "Move the slider until the picture is as wide as your card."
    )
    card_slider_label: Label = "Width of the card"
    blind_spot_instructions: Markdown = (
        "# Measure your distance\n\nSit as you will for the rest of the study, and **cover your "
        "right eye**. Look only at the black square. A white dot will move away from it. As soon "
        "as the dot vanishes, press the space bar or click.\n\nYou will do this five times."
    )
    blind_spot_retry: Label = "That did not give a clear distance. Please try once more."
    cannot_calibrate_button: Label = "I cannot do this"
