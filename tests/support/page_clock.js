/**
 * Replaces the participant page's clock with one that moves only when a test moves it. Durations
 * are then exact however busy the machine is, and cost no real time.
 *
 * Playwright's own clock has a fixed frame rate and leaves events' timestamps alone. Timers also
 * fire in real time, so that retries go on by themselves, and `Date` stays real for the server.
 */
(() => {
  if (!location.pathname.startsWith("/s/") || window.testClock) return;
  const { setTimeout, setInterval, clearTimeout } = window;
  const [frames, timers] = [new Map(), new Map()];
  let [nowMs, frameCount, readCount] = [1000, 0, 0];

  // The page measures the clock's step by reading it until it moves, so many reads do move it.
  performance.now = () => (++readCount % 1000 === 0 ? (nowMs += 0.125) : nowMs);
  const stamp = (event) => Object.defineProperty(event, "timeStamp", { value: nowMs });
  for (const type of ["keydown", "pointerdown", "click"]) addEventListener(type, stamp, true);
  // Element Timing would report real paints, so the page falls back on animation frames.
  Object.defineProperty(PerformanceObserver, "supportedEntryTypes", { value: [] });

  window.requestAnimationFrame = (callback) => {
    frames.set(++frameCount, callback);
    testClock.onFrameRequest?.();
    return frameCount;
  };
  window.cancelAnimationFrame = (id) => void frames.delete(id);

  const addTimer = (repeats, callback, delayMs = 0) => {
    const fire = () => {
      if (repeats) timers.get(id).dueMs = nowMs + delayMs;
      else window.clearTimeout(id);
      callback();
    };
    const fireInRealTime = () => delayMs < testClock.longestRealTimerMs && fire();
    const id = (repeats ? setInterval : setTimeout)(fireInRealTime, delayMs);
    timers.set(id, { fire, dueMs: nowMs + delayMs });
    return id;
  };
  window.setTimeout = (...parameters) => addTimer(false, ...parameters);
  window.setInterval = (...parameters) => addTimer(true, ...parameters);
  window.clearTimeout = window.clearInterval = (id) => {
    timers.delete(id);
    clearTimeout(id);
  };

  /** Waits for the page's promises to settle, without the 4 ms that a nested timer would take. */
  const channel = new MessageChannel();
  const nextTask = () =>
    new Promise((resolve) => {
      channel.port1.addEventListener("message", resolve, { once: true });
      channel.port1.start();
      channel.port2.postMessage(null);
    });

  window.testClock = {
    refreshHz: 60,
    /** A test that counts requests lowers this, so that a busy machine cannot add any. */
    longestRealTimerMs: Infinity,
    realTimeout: setTimeout.bind(window),
    wantsFrame: () => frames.size > 0,

    /** Moves time on with no frame, as a frozen page would. */
    stall(durationMs) {
      [nowMs, readCount] = [nowMs + durationMs, 0];
      for (const timer of timers.values()) if (timer.dueMs <= nowMs) timer.fire();
    },

    async showFrame() {
      this.stall(1000 / this.refreshHz);
      for (const [id, callback] of [...frames]) if (frames.delete(id)) callback(nowMs);
      await nextTask();
    },

    /** Moves time on by the nearest whole number of frames. */
    async advance(durationMs) {
      for (let left = Math.round((durationMs * this.refreshHz) / 1000); left > 0; left--) {
        await this.showFrame();
      }
    },
  };
})();
