"""A scripted participant takes a study in a real browser, going by what is on the screen.

On a page with the test clock, time passes only while the person waits or calls `let_pass`. So a
screen that the person has waited for stays up, however brief it would be in real time.
"""

import contextlib
import random
import re
from pathlib import Path

from playwright.sync_api import Error

from .processes import wait_until

PAGE_CLOCK = Path(__file__).with_name("page_clock.js").read_text()
PERSON_SCRIPT = Path(__file__).with_name("person.js").read_text()
CALL_PERSON = f"([name, argument]) => {{ {PERSON_SCRIPT}; return testPerson[name](argument); }}"

CONSENT = "page: Before you begin"
DEBRIEF = "notice: What this study was about"
FINISHED = "notice: You have finished"
WITHDRAW_QUESTION = "notice: Do you want to withdraw?"
NO_CONNECTION = "notice: Waiting for the server"
QUESTION, TEACHING_FEEDBACK, POOL = "teaching question", "teaching feedback", "teaching pool"
STUDY, REST = "teaching study", "page: Time for a rest"
# These screens move on without a press.
PASSING = ["waiting", "training", "fixation", "image", "mask", "blank", "answered"]
PASSING += ["teaching blank", "teaching answered"]

RIGHT_ANSWERS = "Its shape|While I learn|Make my best guess"
CHOICES = ":is(.choice, .teaching .controls) button"
MAIN_BUTTONS = ":is(#notice, #task:not([inert])) .jspsych-btn"
KEEP, ERASE = "Withdraw, but keep my answers", "Withdraw and delete my answers"
AS_WORKER = "mturk/?workerId=A1WORKER&assignmentId=3ASSIGNMENT&hitId=3HIT"

THINKING_MS = 400
# The page holds a record back for at most this long.
SEND_DELAY_MS = 5000
# The page says that it has no connection after waiting for this long.
RETRY_NOTICE_MS = 5000


class Person:
    timeout_s = 60
    passing = PASSING

    def __init__(self, page, frame=None):
        self.page, self.frame = page, frame or page
        self.pressed = []
        self.comment = ""
        self.rng = random.Random(0)

    def in_page(self, function, argument=None):
        """Call a function of person.js."""
        return self.frame.evaluate(CALL_PERSON, [function, argument])

    def screen(self):
        return self.in_page("screen")

    def screens(self, goals):
        """Yield each screen that needs a press or starts with one of `goals`, as it appears."""
        options = {"goals": goals, "passing": self.passing, "isFirstLook": True}
        options["skipsWaitsMs"] = RETRY_NOTICE_MS if NO_CONNECTION in goals else 0
        while True:
            try:
                yield self.in_page("nextScreen", options)
            except Error as error:
                if "context was destroyed" not in error.message:
                    raise
            else:
                options["isFirstLook"] = False

    def watch(self, goals, is_done):
        screens, seen = self.screens(goals), [None]

        def step():
            seen[0] = next(screens)
            return is_done(seen[0])

        try:
            wait_until(step, self.timeout_s, pause=lambda _: None)
        except AssertionError as error:
            error.add_note(f"The person was waiting for {goals}, and last saw {seen[0]!r}.")
            raise
        return self

    def wait_for(self, *goals):
        return self.watch(goals, lambda screen: screen.startswith(goals))

    def go_until(self, *goals, answers=0):
        """Act on each screen until one of `goals`, once at least `answers` trials are answered."""
        goals = goals or (FINISHED,)

        def step(screen):
            if screen.startswith(goals) and len(self.pressed) >= answers:
                return True
            self.act(screen)
            return False

        return self.watch(goals, step)

    def wait_for_element(self, selector):
        wait_until(lambda: self.in_page("waitForElement", selector), pause=lambda _: None)

    def wait_until(self, condition, timeout_s=30):
        # Playwright handles routes and events only while it is the one waiting.
        return wait_until(condition, timeout_s, lambda s: self.page.wait_for_timeout(s * 1000))

    def let_pass(self, duration_ms):
        self.frame.evaluate("ms => testClock.advance(ms)", duration_ms)

    def wait_until_saved(self, condition):
        """Have the page send the records that it is holding back, and wait for `condition`."""
        self.frame.evaluate("ms => testClock.stall(ms)", SEND_DELAY_MS)
        return self.wait_until(condition)

    def act(self, screen):
        if screen in ("choice", QUESTION):
            self.choose()
        elif screen == STUDY:
            self.study()
        elif screen == REST:
            self.frame.evaluate("testClock.stall(1000)")
            self.proceed()
        elif screen == "check":
            self.proceed(ticking=RIGHT_ANSWERS)
        elif screen == "rating":
            if self.comment:
                self.frame.locator("textarea").fill(self.comment)
            self.proceed(ticking="^7$")
        elif screen.startswith(("page: ", "start", "feedback", TEACHING_FEEDBACK, POOL, DEBRIEF)):
            self.proceed()

    def proceed(self, ticking=None):
        """Press the first button by script, which costs far less than a real click."""
        self.in_page("proceed", {"labelPattern": ticking, "selector": MAIN_BUTTONS})

    def click(self, name):
        """Click a button with the real mouse, once nothing covers it."""
        if self.frame is not self.page:
            return self.frame.get_by_role("button", name=name, exact=True).click()
        button = {"selector": "button, [type=submit]", "pattern": f"^{re.escape(name)}$"}

        def locate():
            with contextlib.suppress(Error):
                return self.in_page("locate", button)

        return self.page.mouse.click(**wait_until(locate, pause=lambda _: None))

    def read_choices(self):
        return self.in_page("readChoices", {"selector": CHOICES, "thinkingMs": THINKING_MS})

    def choices(self):
        return [button["label"] for button in self.read_choices()]

    def choose(self):
        """Press a random button for real, by key and by mouse in turn."""
        buttons = self.read_choices()
        index = self.rng.randrange(len(buttons))
        self.pressed.append(buttons[index]["label"])
        if len(self.pressed) % 2:
            self.page.keyboard.press(f"Digit{index + 1}")
        elif self.frame is self.page:
            self.page.mouse.click(**buttons[index]["point"])
        else:
            self.frame.locator(CHOICES).nth(index).click()

    def study(self):
        """Read a study trial's label, which counts as its answer, and press the space bar."""
        self.pressed.append(self.in_page("readHeading", THINKING_MS).removeprefix("This is: "))
        self.page.keyboard.press("Space")

    def pictures(self, where=".figures"):
        """Return the pixels of each picture, as a data URL."""
        canvases = self.frame.locator(f"{where} canvas")
        return canvases.evaluate_all("canvases => canvases.map((each) => each.toDataURL())")

    def withdraw_at(self, selector):
        self.in_page("withdrawAt", selector)

    def drop_requests(self):
        """Lose every request until the next load. A route would miss those of a closing page."""
        self.frame.evaluate("() => { window.fetch = () => new Promise(() => undefined); }")

    def code(self):
        return self.frame.locator(":is(#notice, #task:not([inert])) .code").inner_text()

    def can_withdraw(self):
        return self.frame.locator("#withdraw").is_visible()

    def stored_keys(self):
        """List the keys of all that the browser keeps, apart from its own anonymous key."""
        return self.in_page("storedKeys")
