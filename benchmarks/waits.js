/** Plays a participant for benchmarks/waits.py, and times the page from each press to its result. */
window.takePart = ({ thinkingMs, readingMs, trials }) =>
  new Promise((resolve) => {
    const find = (selector) => document.querySelector(selector);
    const waitsMs = { feedback: [], question: [], pool: [] };
    let [pressedAtMs, lastScreen, answered] = [undefined, undefined, 0];

    function look() {
      const phase = find(".teaching")?.dataset.phase;
      const screen = phase in waitsMs ? phase : undefined;
      if (screen === lastScreen) return;
      lastScreen = screen;
      if (!screen) return;
      if (pressedAtMs) waitsMs[screen].push(performance.now() - pressedAtMs);
      if (screen === "question" && answered++ === trials) {
        observer.disconnect();
        return resolve(waitsMs);
      }
      // People are not metronomes, and a steady pace could keep in step with the page's timers.
      const pauseMs = (screen === "question" ? thinkingMs : readingMs) * (1 + Math.random());
      setTimeout(() => {
        const buttons = document.querySelectorAll(".teaching .jspsych-btn");
        pressedAtMs = performance.now();
        buttons[Math.floor(Math.random() * buttons.length)].click();
      }, pauseMs);
    }

    const observer = new MutationObserver(look);
    observer.observe(find("#task"), { subtree: true, childList: true, attributes: true });
    look();
  });
