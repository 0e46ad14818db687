/** Field failure 13: other refresh rates, a stall and a hidden tab. */

import { describe, expect, test } from "vitest";

import { estimateFrameMs, type Phase, present, type Screen } from "../src/timing/frames";

const DURATIONS = { fixation_ms: 1000, image_ms: 200, blank_ms: 100 };

/** Counts the refreshes for which each phase is up. `skip` says how many pass unannounced. */
function display(hz: number, clockStepMs = 0.1, skip?: (phase: Phase, seen: number) => number) {
  const frames = { fixation: 0, image: 0, mask: 0, blank: 0, choice: 0 };
  let [tick, phase]: [number, Phase | undefined] = [17, undefined];
  const screen: Screen & { hidden: number } = {
    hidden: 0,
    nextFrame() {
      const passed = 1 + (phase && skip ? skip(phase, frames[phase]) : 0);
      tick += passed;
      if (phase) frames[phase] += passed;
      return Promise.resolve(Math.floor((tick * 1000) / hz / clockStepMs) * clockStepMs);
    },
    show: (next) => (phase = next),
    timesUnseen: () => screen.hidden,
  };
  return { screen, frames };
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
    const { screen, frames } = display(hz, stepMs);
    const showing = await present(screen, DURATIONS);
    expect(frames.image).toBe(expected);
    expect(1000 / showing.frameMs).toBeCloseTo(hz, 0);
    expect(Math.abs(frames.fixation - hz)).toBeLessThan(1);
  });
});

test("any duration gets the nearest whole number of frames, and at least one", async () => {
  for (const hz of [30, 60, 75, 120, 144]) {
    for (let image_ms = 10; image_ms < 400; image_ms += 7) {
      const { screen, frames } = display(hz, 0.005);
      await present(screen, { ...DURATIONS, image_ms });
      expect(Math.abs(frames.image - Math.max((image_ms * hz) / 1000, 1))).toBeLessThan(0.51);
    }
  }
});

test("a dropped frame does not lengthen the image, and is reported", async () => {
  const { screen, frames } = display(60, 0.1, (phase, seen) => +(phase === "image" && seen === 3));
  const showing = await present(screen, DURATIONS);
  expect(frames.image).toBe(12);
  expect(showing.longestFrameMs).toBeCloseTo(33.3, 0);
});

test("a stall across the image's end shows in its measured duration", async () => {
  const { screen } = display(60, 0.1, (phase, seen) => (phase === "image" && seen === 9 ? 8 : 0));
  const { began } = await present(screen, DURATIONS);
  expect(began.blank - began.image).toBeCloseTo(300, 0);
});

test("hiding the tab during fixation earns a whole new fixation", async () => {
  const { screen, frames } = display(60, 0.1, (phase, seen) => {
    if (phase !== "fixation" || seen !== 10) return 0;
    screen.hidden++;
    return 600;
  });
  await present(screen, DURATIONS);
  expect(frames.fixation).toBe(611 + 60);
});

test("stalls do not disturb the estimate of the rate", () => {
  expect(estimateFrameMs([17, 16, 17, 250, 17, 16, 17, 33])).toBeCloseTo(16.67, 1);
});

test("a mask follows the image at once, and leaves the other phases as they were", async () => {
  const { screen, frames } = display(60);
  const { began } = await present(screen, { ...DURATIONS, mask_ms: 50 });
  expect([frames.image, frames.mask, frames.blank]).toEqual([12, 3, 6]);
  expect(began.mask - began.image).toBeCloseTo(200, 0);
});
