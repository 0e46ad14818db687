/** Times a fixation, an image, any mask and a blank by animation frames, and never by timers. */

export type Phase = "fixation" | "image" | "mask" | "blank" | "choice";

export interface Display {
  /** Resolves inside the next animation frame, with its timestamp. */
  nextFrame(): Promise<number>;
  show(phase: Phase): void;
  /** Counts how often the task has been hidden or covered so far. */
  timesUnseen(): number;
}

export interface Durations {
  fixation_ms: number;
  image_ms: number;
  mask_ms: number;
  blank_ms: number;
}

export interface FrameTimes {
  frameMs: number;
  longestFrameMs: number;
  /** Each phase has the timestamp of the frame in which it began, or would have begun. */
  onsetsMs: Record<Phase, number>;
}

export function nextFrame(): Promise<number> {
  return new Promise((resolve) => requestAnimationFrame(resolve));
}

/**
 * The median ignores stalls, but a coarse clock rounds it: 16.7 ms reads as 16 or 17.
 * The mean of the intervals near the median has neither fault.
 */
export function estimateFrameMs(intervalsMs: number[]): number {
  const sorted = intervalsMs.filter((interval) => interval > 0).sort((a, b) => a - b);
  const median = sorted[Math.floor((sorted.length - 1) / 2)] ?? 1000;
  const typical = sorted.filter((interval) => Math.abs(interval - median) <= 0.4 * median);
  return typical.length > 0 ? typical.reduce((a, b) => a + b) / typical.length : median;
}

export async function present(display: Display, durations: Durations): Promise<FrameTimes> {
  let now = await display.nextFrame();
  let intervalsMs: number[] = [];

  /** A phase ends by elapsed time, so a dropped frame or a variable rate does not lengthen it. */
  const hold = async (durationMs: number, frameMs: () => number) => {
    const start = now;
    intervalsMs = [];
    do {
      const previous = now;
      now = await display.nextFrame();
      intervalsMs.push(now - previous);
    } while (now - start < durationMs - frameMs() / 2);
    return start;
  };

  display.show("fixation");
  let fixation, timesUnseenBefore;
  // Someone who comes back to the task gets a whole fixation again, not a sudden image.
  do {
    timesUnseenBefore = display.timesUnseen();
    fixation = await hold(durations.fixation_ms, () => Math.min(...intervalsMs.slice(-5)));
  } while (display.timesUnseen() > timesUnseenBefore);

  display.show("image");
  // The rate is measured on every trial, since it changes with the monitor and with power saving.
  const frameMs = estimateFrameMs(intervalsMs);
  const image = await hold(durations.image_ms, () => frameMs);
  const longestFrameMs = Math.max(...intervalsMs);

  const mask = now;
  if (durations.mask_ms > 0) {
    display.show("mask");
    await hold(durations.mask_ms, () => frameMs);
  }
  display.show("blank");
  const blank = durations.blank_ms > 0 ? await hold(durations.blank_ms, () => frameMs) : now;
  display.show("choice");
  return { frameMs, longestFrameMs, onsetsMs: { fixation, image, mask, blank, choice: now } };
}
