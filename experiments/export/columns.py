"""Lists and explains each table's columns. A name means the same in every table that has it."""

from collections import defaultdict

from experiments.models import Study
from experiments.paradigms.common import survey
from experiments.studies import designs

DESCRIPTIONS = {
    "participant": "The participant's number within the study. It identifies nobody.",
    "mode": "live for a real participant; otherwise simulated or preview.",
    "design_version": "The version of the settings, texts and stimuli that the participant had.",
    "condition": "In a curriculum study, the curriculum: > between tasks and + within one. "
    "In a teaching study, the teacher, with +yoked, +review and +explanations where they apply.",
    "status": "finished; in_progress; abandoned (their place expired); screened_out (failed the "
    "comprehension check); timed_out (too long a break); incomplete (data went missing); "
    "withdrawn (by their own choice); or erased (by a researcher).",
    "usable": "1 if they count: they finished, are not excluded, and their submission was not "
    "returned, timed out or rejected. psychlab's places, results and reports use the same rule.",
    "unusable_reason": "Why they do not count: submission_returned, submission_timed_out, "
    "submission_rejected, excluded, first_part_unusable (in a follow-up), unfinished or preview. "
    "The first that applies is given.",
    "erased": "1 if their answers were deleted, so that they have no rows in the other tables.",
    "consent_sha256": "The hash of the consent text that they accepted, which is in materials/.",
    "flags": "The quality rules that a finisher broke, with spaces between. None excludes them.",
    "flag_reasons": "How they broke them.",
    "flags_kept": "1 if a researcher saw those flags and kept the participant.",
    "excluded": "1 if a researcher excluded the participant, whose rows are all still here.",
    "exclusion_reason": "The researcher's reason for the exclusion.",
    "surplus": "1 if they finished after their condition, or their stage, had reached its target.",
    "stage": "The stage in which they began. Stages 1 to 4 search, and 5 confirms. Conditions are "
    "randomised only within a stage. Empty for a preview.",
    "confirmation_arm": "winner or control, in the confirmation. Only these two arms give an "
    "unbiased effect, since the search chose the winner for its high scores.",
    "confirmation_size": "The usable finishers that the confirmation needs before it is tested.",
    "search_score": "The score that the stages go by: alpha for accuracy in the last test, or mean "
    "for the mean over all the tests.",
    "stage_score": "Their score by the design's search_score, from 0 to 1.",
    "recruitment": "The name of the link they came by. Empty for the plain link.",
    "recruiter": "The service behind that link.",
    "recruiter_sandbox": "1 if they came from the recruiter's test site, so are a preview.",
    "recruiter_status": "Their submission, as the recruiter last reported it: working, submitted, "
    "approved, rejected, returned, timed_out or other. Empty unless psychlab published the study.",
    "station": "The lab's station at which they sat.",
    "seed": "The seed from which their trials were drawn.",
    "started_at": "When they consented, by the server's clock (UTC).",
    "finished_at": "When the server ended their run (UTC).",
    "duration_s": "Seconds from started_at to finished_at, breaks included.",
    "longest_break_s": "The longest gap between two of their records, in seconds.",
    "page_loads": "How often they opened the study. More than 1 means a reload or a return.",
    "trials_planned": "The trials in their plan, practice included.",
    "trials_answered": "The trials stored, practice included.",
    "trials_used": "The test trials that count towards this row's accuracy. In the results table "
    "it is 0 for a first task of one class, which has no test.",
    "trials_left_out": "The test trials left out of this row's accuracy because they are flagged.",
    "test_accuracy": "The share right of their unflagged test trials, pooled over tasks.",
    "catch_trials": "Unflagged catch trials answered.",
    "catch_correct": "Unflagged catch trials answered correctly.",
    "flashes_asked": "Questions answered about the shape that flashed during training.",
    "flashes_correct": "Those answered correctly.",
    "comprehension_errors": "Wrong answers in the comprehension check.",
    "total_exposure_ms": "All training that was really on screen, in milliseconds.",
    "rating": "Their rating of difficulty, from 1 (easiest) to the design's rating_points.",
    "comment": "Their free comment. Read it before publishing: it could identify them.",
    "device_kind": "computer, tablet or phone, by its pointer, touch points and screen.",
    "browser": "The browser at enrolment.",
    "browser_version": "Its version.",
    "os": "The operating system at enrolment.",
    "window_width_px": "The window's width at enrolment, in CSS pixels.",
    "window_height_px": "The window's height at enrolment, in CSS pixels.",
    "pixel_ratio": "Screen pixels per CSS pixel.",
    "clock_step_ms": "The smallest step of the browser's clock, in milliseconds.",
    "cross_origin_isolated": "1 if the page was isolated, which gives it a finer clock.",
    "durable_outbox": "0 if the browser denied storage, so that each answer waited for the server.",
    "is_automated": "1 if the browser said that it was remote-controlled.",
    "px_per_mm": "CSS pixels per millimetre, by their latest calibration with a card.",
    "viewing_distance_mm": "By their blind spot, in the same calibration.",
    "last_test_accuracy": "The share right of their unflagged trials in the last test, if they "
    "finished.",
    "follow_up_status": "Their status in the follow-up. Empty if they never began it.",
    "follow_up_usable": "1 if their follow-up counts, by the rule of usable.",
    "follow_up_excluded": "1 if a researcher excluded them from the follow-up.",
    "follow_up_accuracy": "The share right of its unflagged test trials, if they finished it.",
    "delay_hours": "From finishing the first part to beginning the follow-up, by the server's "
    "clock. In the retention table it is 0 for the first part.",
    "part": "first, for the last test of the first part, or follow_up.",
    "trial_index": "The trial's position in the plan, counting from 0, practice included. For a "
    "review, that of the example reviewed.",
    "task": "The task, counting from 1. Practice is 0.",
    "stimulus": "The name of the view or image that was shown.",
    "true_class": "The right answer, as a class. Where one class is taught against the rest, "
    "any other is `not` and that class's name.",
    "stimulus_class": "The image's own class.",
    "response": "The class that the participant chose. Empty for a study trial.",
    "correct": "1 if the answer was right, and 0 if not. Empty for a study trial.",
    "rt_ms": "Milliseconds from the frame that drew the choices to the key or button going down, "
    "less any pause.",
    "flagged": "1 if interrupted, mistimed or tab_hidden. Flagged trials are left out of scores.",
    "interrupted": "1 if the trial was started more than once, so may have been seen twice.",
    "mistimed": "1 if the image was not shown for the whole number of frames nearest the request.",
    "tab_hidden": "1 if the page was hidden at any time between the image and the answer.",
    "instance": "The object that was shown. For an imported image, its group or else its name.",
    "azimuth_deg": "Its turn about the vertical axis, in degrees.",
    "elevation_deg": "Its tilt towards the viewer, in degrees. 180 is upside down.",
    "taught_in_task": "The task in which true_class was taught.",
    "exposure_ms": "How long true_class was really on screen in training, in milliseconds.",
    "true_label": "The right answer in the words that this participant saw.",
    "response_label": "The words on the button that they chose.",
    "choice_count": "How many buttons there were. Chance is 1 over this.",
    "button_position": "The chosen button, counting from 1 at the left.",
    "input_method": "keyboard, pointer, script (made by code in the page) or simulated.",
    "requested_ms": "How long the design asked for the image to be shown, in milliseconds.",
    "measured_ms": "How long it was shown by the browser's clock, in milliseconds.",
    "frames": "measured_ms as a whole number of screen frames.",
    "refresh_hz": "Frames per second, measured during this trial's fixation.",
    "clock": "The source of measured_ms: presentation (when frames reached the screen), "
    "animation_frame (when they were asked for, which misses faults under load) or simulated.",
    "longest_frame_ms": "The longest gap between animation frames while the image was up.",
    "fixation_ms": "How long the cross was shown, in milliseconds, by animation frames.",
    "mask_ms": "How long the mask was shown, in milliseconds, by animation frames.",
    "blank_ms": "From the end of the image, or of its mask, to the choices, in milliseconds, by "
    "animation frames.",
    "height_deg": "The image's height as shown, in degrees of visual angle by the calibration.",
    "occurred_at": "When it happened, by the participant's clock (UTC), which may be wrong.",
    "received_at": "When the server stored it (UTC).",
    "event": "page_opened, tab_hidden, tab_shown, error, calibration, survey, comprehension, "
    "exposure (a stretch of training), flash, flash_report, showing (a trial was started), "
    "second_answer (from another window, not counted), feedback (a look at it), review (an "
    "example in the history pool was enlarged, at occurred_at), teaching_time (a stretch of it), "
    "rest (between blocks), pause (the question of Withdraw covered the task), rating or comment.",
    "before_trial_index": "For a review, the trial that was due next.",
    "beside_trial_index": "For a review, the example that was already enlarged beside it, if any.",
    "step": "The question or stretch of training that the event belongs to. For "
    "teaching_time: shown, reviewing or hidden. For feedback: interrupted, if it left the screen "
    "before they moved on.",
    "duration_ms": "How long the exposure, flash, feedback, review, rest, pause or stretch lasted, "
    "in milliseconds.",
    "value": "The answer, comment or error message.",
    "source": "human for live participants; otherwise simulated or preview.",
    "run": "The participant.",
    "curriculum": "The order of the classes: > between tasks and + within one.",
    "accuracy_seen": "After this task, the mean over the classes seen so far of each one's test "
    "accuracy. Empty if one of them has no unflagged trial. A first task of one class has no test. "
    "Its accuracy is 1 by definition, as for a machine, and its row appears once the person has "
    "answered a trial of a later test.",
    "accuracy_first": "The same mean over the classes of the first task.",
}

COLUMNS = {
    "participants": """
        participant condition status usable unusable_reason mode design_version excluded
        exclusion_reason surplus erased flags flag_reasons flags_kept consent_sha256 recruitment
        recruiter recruiter_sandbox recruiter_status station seed started_at finished_at duration_s
        longest_break_s page_loads trials_planned trials_answered trials_used trials_left_out
        test_accuracy catch_trials catch_correct flashes_asked flashes_correct comprehension_errors
        total_exposure_ms rating comment device_kind browser browser_version os window_width_px
        window_height_px pixel_ratio clock_step_ms cross_origin_isolated durable_outbox
        is_automated px_per_mm viewing_distance_mm""",
    "trials": """
        participant trial_index task kind stimulus true_class response correct rt_ms flagged
        interrupted mistimed tab_hidden mode design_version condition stimulus_class instance
        azimuth_deg elevation_deg taught_in_task exposure_ms true_label response_label
        choice_count button_position input_method requested_ms measured_ms frames refresh_hz clock
        longest_frame_ms fixation_ms mask_ms blank_ms height_deg occurred_at received_at""",
    "events": """
        participant event step task trial_index stimulus true_class true_label duration_ms value
        correct before_trial_index beside_trial_index occurred_at received_at mode design_version
        condition""",
    "results": """
        source run curriculum task accuracy_seen accuracy_first trials_used trials_left_out
        design_version status excluded usable unusable_reason""",
}


STAGE_COLUMNS = ["stage", "confirmation_arm"]
FOLLOW_UP_COLUMNS = """
    last_test_accuracy follow_up_status follow_up_usable follow_up_excluded follow_up_accuracy
    delay_hours"""
RETENTION_COLUMNS = """
    participant part delay_hours status usable excluded condition mode design_version trial_index
    stimulus instance true_class taught_in_task response correct rt_ms flagged"""


def columns_by_table(study: Study) -> dict[str, list[str]]:
    columns, paradigm = {table: names.split() for table, names in COLUMNS.items()}, study.paradigm
    columns["participants"] += [*paradigm.factors, *paradigm.measures, *_survey_descriptions(study)]
    columns["trials"] += [*paradigm.factors, *paradigm.trial_columns]
    if study.designs.exclude(rule_sha256="").exists():
        for table in ("participants", "trials", "results"):
            columns[table] += STAGE_COLUMNS
        columns["participants"].append("stage_score")
        columns["results"] += ["confirmation_size", "search_score"]
    columns["trials"].append("usable")
    if study.follows_id:
        columns["participants"].append("delay_hours")
    if study.second_part:
        columns["participants"] += FOLLOW_UP_COLUMNS.split()
        columns["retention"] = RETENTION_COLUMNS.split()
    return columns


def descriptions(study: Study, columns: dict[str, list[str]]) -> dict[str, str]:
    paradigm = study.paradigm
    known = {**DESCRIPTIONS, **paradigm.factors, **paradigm.measures, **_survey_descriptions(study)}
    known |= paradigm.trial_columns
    kinds, scored = ", ".join(paradigm.trial_kinds), " and ".join(paradigm.scored_kinds)
    known["kind"] = f"The kind of trial: {kinds}. Only {scored} trials are scored."
    return {name: known[name] for names in columns.values() for name in names}


def _survey_descriptions(study: Study) -> dict[str, str]:
    """A question that was reworded keeps its column, so each wording is given."""
    versions: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for design in designs.in_use(study):
        for each in design.typed_survey():
            versions[survey.column_of(each.step)][each.prompt].append(design.version)
    return {
        column: " ".join(
            f"“{prompt}” (design version {', '.join(map(str, numbers))})."
            for prompt, numbers in wordings.items()
        )
        for column, wordings in versions.items()
    }
