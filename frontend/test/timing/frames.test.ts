/** An image lasts the right number of frames at any refresh rate, or the fault is measured. */

import { describe, expect, test } from "vitest";

import { estimateFrameMs, type Phase, present, type Display } from "../../src/timing/frames";

const DURATIONS = { fixation_ms: 1000, image_ms: 200, mask_ms: 0, blank_ms: 100 };

/** Counts the refreshes for which each phase is up. `skip` says how many frames are dropped. */
function fakeDisplay(hz: number, clockStepMs = 0.1, skip?: (phase: Phase, seen: number) => number) {
  const frames = { fixation: 0, image: 0, mask: 0, blank: 0, choice: 0 };
  let [tick, phase]: [number, Phase | undefined] = [17, undefined];
  const display: Display & { hidden: number } = {
    hidden: 0,
    nextFrame() {
      const passed = 1 + (phase && skip ? skip(phase, frames[phase]) : 0);
      tick += passed;
      if (phase) frames[phase] += passed;
      return Promise.resolve(Math.floor((tick * 1000) / hz / clockStepMs) * clockStepMs);
    },
    show: (next) => (phase = next),
    timesUnseen: () => display.hidden,
  };
  return { display, frames };
}

describe.each([0.1, 1])("with a clock that steps by %f ms", (stepMs) => {
  test.each([
    [30, 6],
    [59.94, 12],
    [60, 12],
    [75, 15],
    [120, 24],
    [144, 29],
  ])("200 ms at %f Hz is %i frames", async (hz, expected) => {
    const { display, frames } = fakeDisplay(hz, stepMs);
    const times = await present(display, DURATIONS);
    expect(frames.image).toBe(expected);
    expect(1000 / times.frameMs).toBeCloseTo(hz, 0);
    expect(Math.abs(frames.fixation - hz)).toBeLessThan(1);
  });
});

test("any duration gets the nearest whole number of frames, and at least one", async () => {
  for (const hz of [30, 60, 75, 120, 144]) {
    for (let image_ms = 10; image_ms < 400; image_ms += 7) {
      const { display, frames } = fakeDisplay(hz, 0.005);
      await present(display, { ...DURATIONS, image_ms });
      expect(Math.abs(frames.image - Math.max((image_ms * hz) / 1000, 1))).toBeLessThan(0.51);
    }
  }
});

test("a dropped frame does not lengthen the image, and is reported", async () => {
  const { display, frames } = fakeDisplay(
    60,
    0.1,
    (phase, seen) => +(phase === "image" && seen === 3),
  );
  const times = await present(display, DURATIONS);
  expect(frames.image).toBe(12);
  expect(times.longestFrameMs).toBeCloseTo(33.3, 0);
});

test("a stall across the image's end shows in its measured duration", async () => {
  const { display } = fakeDisplay(60, 0.1, (phase, seen) =>
    phase === "image" && seen === 9 ? 8 : 0,
  );
  const { onsetsMs } = await present(display, DURATIONS);
  expect(onsetsMs.blank - onsetsMs.image).toBeCloseTo(300, 0);
});

test("hiding the tab during fixation earns a whole new fixation", async () => {
  const { display, frames } = fakeDisplay(60, 0.1, (phase, seen) => {
    if (phase !== "fixation" || seen !== 10) return 0;
    display.hidden++;
    return 600;
  });
  await present(display, DURATIONS);
  expect(frames.fixation).toBe(611 + 60);
});

test("stalls do not disturb the estimate of the rate", () => {
  expect(estimateFrameMs([17, 16, 17, 250, 17, 16, 17, 33])).toBeCloseTo(16.67, 1);
});

test("a mask follows the image at once, and leaves the other phases as they were", async () => {
  const { display, frames } = fakeDisplay(60);
  const { onsetsMs } = await present(display, { ...DURATIONS, mask_ms: 50 });
  expect([frames.image, frames.mask, frames.blank]).toEqual([12, 3, 6]);
  expect(onsetsMs.mask - onsetsMs.image).toBeCloseTo(200, 0);
});
