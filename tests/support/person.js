/** This half of `Person` runs in the page, where waiting costs far less than polling. */
window.testPerson ??= (() => {
  const find = (selector) => document.querySelector(selector);
  const realTimeout = (...parameters) =>
    (window.testClock?.realTimeout ?? setTimeout)(...parameters);
  const PATIENCE_MS = 1000;
  let [hasChanged, lastScreen, wake] = [true, undefined, undefined];
  new MutationObserver(() => {
    hasChanged = true;
    wake?.();
  }).observe(document, { subtree: true, childList: true, attributes: true });

  function screen() {
    if (find("#notice .card")) {
      return find("#notice h1") ? `notice: ${find("#notice h1").textContent}` : "waiting";
    }
    if (find(".timed-trial")) return find(".timed-trial").dataset.phase;
    if (find(".teaching")) return `teaching ${find(".teaching").dataset.phase}`;
    if (find(".blind-spot")) return "blind spot";
    if (find(".survey")) return "survey";
    if (find(".training")) return "training";
    if (find("#task .scale")) return "rating";
    if (find("#task fieldset")) return "check";
    if (find("#task .feedback")) return "feedback";
    return find("#task h1") ? `page: ${find("#task h1").textContent}` : "waiting";
  }

  /** Lets the page go on, frame by frame on the test clock, until `look` finds something. */
  async function runUntil(look) {
    const deadline = Date.now() + PATIENCE_MS;
    if (window.testClock) testClock.onFrameRequest = () => wake?.();
    for (;;) {
      const found = look();
      if (found || Date.now() >= deadline) return found;
      if (window.testClock?.wantsFrame()) await testClock.showFrame();
      else await new Promise((end) => realTimeout((wake = end), deadline - Date.now()));
    }
  }

  /** Returns the middle of an element, unless a click there would hit something else. */
  function clickablePoint(element) {
    element.scrollIntoView({ block: "nearest" });
    const box = element.getBoundingClientRect();
    const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
    return element.contains(document.elementFromPoint(x, y)) && { x, y };
  }

  const clickable = (selector, pattern) =>
    [...document.querySelectorAll(selector)].filter(
      (each) =>
        new RegExp(pattern).test(each.textContent.trim() || each.value) && clickablePoint(each),
    );

  return {
    screen,

    /** Resolves to the next screen that is a goal or that is not among the `passing` ones. */
    async nextScreen({ goals, passing, isFirstLook, skipsWaitsMs }) {
      await runUntil(() => {
        if (skipsWaitsMs && find("#notice .waiting")) window.testClock?.stall(skipsWaitsMs);
        const now = screen();
        if (!passing.includes(now)) return isFirstLook || hasChanged;
        return goals.some((goal) => now.startsWith(goal)) && (isFirstLook || now !== lastScreen);
      });
      hasChanged = false;
      return (lastScreen = screen());
    },

    waitForElement: (selector) => runUntil(() => find(selector) !== null),

    locate: ({ selector, pattern }) =>
      runUntil(() => clickable(selector, pattern).map(clickablePoint)[0]),

    /** Ticks the matching labels and presses the first button, unless the screen has changed. */
    proceed({ labelPattern, selector }) {
      if (screen() !== lastScreen) return;
      if (labelPattern) for (const label of clickable("#task label", labelPattern)) label.click();
      clickable(selector, "")[0]?.click();
    },

    /** Takes `thinkingMs` to read the buttons, and returns their labels and places. */
    readChoices({ selector, thinkingMs }) {
      window.testClock?.stall(thinkingMs);
      return [...document.querySelectorAll(selector)].map((button) => ({
        label: button.querySelector("span").textContent,
        point: clickablePoint(button),
      }));
    },

    readHeading(thinkingMs) {
      window.testClock?.stall(thinkingMs);
      return find("#task h1").textContent;
    },

    /** Presses Withdraw as soon as the selector matches, however briefly it does. */
    withdrawAt(selector) {
      new MutationObserver((_, observer) => {
        if (!find(selector)) return;
        observer.disconnect();
        find("#withdraw").click();
      }).observe(document, { subtree: true, childList: true, attributes: true });
    },

    async storedKeys() {
      const result = (request) =>
        new Promise((end) => (request.onsuccess = () => end(request.result)));
      const database = await result(indexedDB.open("psychlab"));
      const store = database.transaction("records").objectStore("records");
      const keys = [...(await result(store.getAllKeys())), ...Object.keys(localStorage)];
      return keys.filter((key) => key !== "psychlab-browser-key");
    },
  };
})();
