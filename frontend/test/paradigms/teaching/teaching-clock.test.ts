import { afterEach, beforeEach, expect, test, vi } from "vitest";

import { TeachingClock } from "../../../src/paradigms/teaching/teaching-clock";
import { setCover } from "../../../src/timing/visibility";

let page: EventTarget & { hidden: boolean };
let spentMs: Record<string, number>;
let clock: TeachingClock;

beforeEach(() => {
  vi.useFakeTimers();
  page = Object.assign(new EventTarget(), { hidden: false });
  vi.stubGlobal("document", page);
  spentMs = {};
  clock = new TeachingClock((step, ms) => (spentMs[step] = (spentMs[step] ?? 0) + ms));
  clock.setRunning(true);
});
afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllGlobals();
});

test("each moment counts once, and waits and the test do not count", async () => {
  vi.advanceTimersByTime(300);
  clock.setReviewing(true);
  vi.advanceTimersByTime(2500);
  clock.setReviewing(false);
  const wait = clock.excluding(new Promise((resolve) => setTimeout(resolve, 9000)));
  await vi.advanceTimersByTimeAsync(9000);
  await wait;
  vi.advanceTimersByTime(100);
  clock.setRunning(false);
  vi.advanceTimersByTime(5000);
  expect(spentMs).toEqual({ shown: 400, reviewing: 2500 });
});

test("many short intervals make few records, and a page that stops reports the rest", async () => {
  const report = vi.fn<(step: string, durationMs: number) => void>();
  const busy = new TeachingClock(report);
  busy.setRunning(true);
  for (let wait = 0; wait < 20; wait++) {
    vi.advanceTimersByTime(100);
    await busy.excluding(Promise.resolve());
  }
  void busy.excluding(new Promise(() => undefined));
  setCover("stop", true);
  setCover("stop", false);
  expect(report.mock.calls).toEqual([
    ["shown", 1500],
    ["shown", 500],
  ]);
});

test("time under a notice does not count", () => {
  vi.advanceTimersByTime(300);
  setCover("notice", true);
  expect(spentMs).toEqual({ shown: 300 });
  vi.advanceTimersByTime(60_000);
  setCover("notice", false);
  vi.advanceTimersByTime(100);
  clock.setRunning(false);
  expect(spentMs).toEqual({ shown: 400 });
});

test("a visible page reports as it goes, and a hidden one on its return", () => {
  const setHidden = (hidden: boolean) => {
    page.hidden = hidden;
    page.dispatchEvent(new Event("visibilitychange"));
  };
  vi.advanceTimersByTime(4500);
  expect(spentMs).toEqual({ shown: 4000 });
  setHidden(true);
  vi.advanceTimersByTime(60_000);
  expect(spentMs).toEqual({ shown: 4500 });
  setHidden(false);
  expect(spentMs).toEqual({ shown: 4500, hidden: 60_000 });
});
