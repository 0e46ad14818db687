/** Logs, apart from the page's own measurements, the real frames and paints of each timed image. */
(() => {
  const showings = (window.showings = []);
  const request = requestAnimationFrame.bind(window);
  const isMarked = (name) =>
    document.querySelector(`[elementtiming=${name}]`)?.style.visibility === "visible";
  let [previousMs, wasShown] = [0, false];

  window.requestAnimationFrame = (callback) =>
    request((nowMs) => {
      const isShown = document.querySelector("[data-phase=image]") !== null;
      if (isShown && !wasShown) showings.push({ frames_ms: [previousMs], paints_ms: {} });
      if (isShown) showings.at(-1).frames_ms.push(nowMs);
      if (isShown !== (isMarked("image") && !isMarked("after"))) showings.at(-1).mismarked = true;
      [previousMs, wasShown] = [nowMs, isShown];
      callback(nowMs);
    });

  if (!PerformanceObserver.supportedEntryTypes.includes("element")) return;
  new PerformanceObserver((list) => {
    for (const { identifier, renderTime } of list.getEntries()) {
      if (identifier !== "spare") showings.at(-1).paints_ms[identifier] = renderTime;
    }
  }).observe({ type: "element" });
})();
