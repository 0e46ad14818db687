"""Takes a study in a real browser, by what is on the screen, and remembers what it pressed."""

import contextlib
import random
import re

from playwright.sync_api import Error

from .processes import wait_until

READ_SCREEN = """() => {
  const has = (selector) => document.querySelector(selector);
  const notice = has("#notice")?.innerText;
  if (notice) return has("#notice h1") ? "notice: " + has("#notice h1").innerText : "waiting";
  if (has(".timed-trial")) return has(".timed-trial").dataset.phase;
  if (has(".teaching")) return "lesson " + has(".teaching").dataset.phase;
  if (has(".blind-spot")) return "blind spot";
  if (has(".survey")) return "survey";
  if (has(".training")) return "training";
  if (has("#task .scale")) return "rating";
  if (has("#task fieldset")) return "check";
  if (has("#task .feedback")) return "feedback";
  return has("#task h1") ? "page: " + has("#task h1").innerText : "waiting";
}"""
# Waiting in the page costs far less than asking it again and again.
AWAIT_CHANGE = f"""(screen) => new Promise((resolve) => {{
  const read = {READ_SCREEN};
  const end = () => resolve(observer.disconnect());
  const observer = new MutationObserver(() => read() === screen || end());
  observer.observe(document, {{ subtree: true, childList: true, attributes: true }});
  setTimeout(end, read() === screen ? 250 : 0);
}})"""
WITHDRAW_AT = """(selector) => new MutationObserver((_, observer) => {
  if (!document.querySelector(selector)) return;
  observer.disconnect();
  document.querySelector("#withdraw").click();
}).observe(document, { subtree: true, childList: true, attributes: true })"""
STORED_KEYS = """async () => {
  const done = (request) => new Promise((end) => (request.onsuccess = () => end(request.result)));
  const database = await done(indexedDB.open("psychlab"));
  const records = await done(database.transaction("records").objectStore("records").getAllKeys());
  return [...records, ...Object.keys(localStorage)].filter((key) => key !== "psychlab-browser-key");
}"""
CONSENT = "page: Before you begin"
DEBRIEF = "notice: What this study was about"
FINISHED = "notice: You have finished"
QUESTION, VERDICT, POOL = "lesson question", "lesson feedback", "lesson pool"
RIGHT_ANSWERS = re.compile("Its shape|While I learn|Make my best guess")
CHOICES = ":is(.choice, .teaching .controls) button"
WITHDRAW_QUESTION = "notice: Do you want to withdraw?"
TROUBLE = "notice: Waiting for the server"


class Person:
    def __init__(self, page, frame=None):
        self.page, self.frame = page, frame or page
        self.pressed = []
        self.comment = ""
        self.rng = random.Random(0)

    def screen(self):
        return self.frame.evaluate(READ_SCREEN)

    def wait_until(self, condition, timeout_s=30):
        # Playwright handles routes and events only while it is the one waiting.
        return wait_until(condition, timeout_s, lambda s: self.page.wait_for_timeout(s * 1000))

    def wait_for(self, *screens):
        self.watch(lambda screen: screen.startswith(screens), 30)

    def watch(self, is_enough, timeout_s):
        def step():
            if is_enough(screen := self.screen()):
                return True
            # The page may be left meanwhile.
            with contextlib.suppress(Error):
                self.frame.evaluate(AWAIT_CHANGE, screen)

        wait_until(step, timeout_s, pause=lambda _: None)

    def go_until(self, goal=FINISHED, *, answers=None):
        """Act on each screen until `goal`, once at least `answers` trials have been answered."""

        def step(screen):
            if screen.startswith(goal) and len(self.pressed) >= (answers or 0):
                return True
            self.act(screen)
            return False

        self.watch(step, self.patience_s)
        return self

    patience_s = 60

    def act(self, screen):
        if screen == "start":
            self.start()
        elif screen in ("choice", QUESTION):
            self.choose()
        elif screen == POOL:
            self.frame.locator(".teaching .jspsych-btn").click()
        elif screen == "check":
            for label in self.frame.locator("label", has_text=RIGHT_ANSWERS).all():
                label.click()
            self.click("Continue")
        elif screen == "rating":
            self.frame.get_by_label("7", exact=True).check()
            self.frame.locator("textarea").fill(self.comment)
            self.click("Continue")
        elif screen == CONSENT:
            self.click("I agree to take part")
        elif screen == "page: Which shape flashed?":
            self.click("Star")
        elif screen in ("feedback", VERDICT, DEBRIEF) or screen.startswith("page: "):
            self.click("Continue")

    def click(self, name):
        self.frame.get_by_role("button", name=name, exact=True).click()

    def withdraw_at(self, selector):
        """Have Withdraw pressed as soon as the selector matches, however brief that is."""
        self.frame.evaluate(WITHDRAW_AT, selector)

    def drop_requests(self):
        """Until the next load. A route would miss the requests that a page makes as it closes."""
        self.frame.evaluate("() => { window.fetch = () => new Promise(() => undefined); }")

    def start(self):
        self.click("Start")

    def choices(self):
        return self.frame.locator(f"{CHOICES} span").all_text_contents()

    def choose(self):
        """A random button, by key and by mouse in turn."""
        labels = self.choices()
        index = self.rng.randrange(len(labels))
        self.pressed.append(labels[index])
        if len(self.pressed) % 2:
            self.page.keyboard.press(f"Digit{index + 1}")
        else:
            self.frame.locator(CHOICES).nth(index).click()

    def code(self):
        return self.frame.locator(":is(#notice, #task:not([inert])) .code").inner_text()

    def can_withdraw(self):
        return self.frame.locator("#withdraw").is_visible()

    def stored(self):
        """The keys of all that the browser keeps, but for its own anonymous key."""
        return self.frame.evaluate(STORED_KEYS)
