import { expect, test } from "vitest";

import { TrainingClock } from "../../../src/paradigms/curriculum/training-clock";

/** Sets up three seconds of training, with a flash of 100 ms at 1500 ms. */
function training(wasFlashedElsewhere = false) {
  const [exposuresMs, flashesMs]: [number[], number[]] = [[], []];
  const clock = new TrainingClock({
    duration_ms: 3000,
    already_ms: 0,
    flash: { at_ms: 1500, duration_ms: 100 },
    on_exposure: (durationMs) => exposuresMs.push(durationMs),
    on_flash: (durationMs) => flashesMs.push(durationMs),
    was_flashed_elsewhere: () => Promise.resolve(wasFlashedElsewhere),
  });
  const play = async (fromMs: number, untilMs: number) => {
    for (let nowMs = fromMs; nowMs <= untilMs && clock.advance(nowMs); nowMs += 10) {
      await Promise.resolve();
    }
  };
  return { clock, play, flashesMs, exposureMs: () => exposuresMs.reduce((a, b) => a + b, 0) };
}

test("an interruption reports all that was shown, and ends a flash for good", async () => {
  const { clock, play, flashesMs, exposureMs } = training();
  await play(0, 1530);
  clock.interrupt(1535);
  expect([exposureMs(), flashesMs]).toEqual([1535, [35]]);
  await play(9000, Infinity);
  expect([exposureMs(), flashesMs]).toEqual([3005, [35]]);
});

test("a stall does not skip the flash", async () => {
  const { play, flashesMs } = training();
  await play(0, 1490);
  await play(1700, Infinity);
  expect(flashesMs).toEqual([100]);
});

test("a flash that another window has shown is left out", async () => {
  const { play, flashesMs, exposureMs } = training(true);
  await play(0, Infinity);
  expect([exposureMs(), flashesMs]).toEqual([3000, []]);
});
