/**
 * Tracks whether the task can be seen: the tab may be hidden, or a notice or a final stop may cover
 * the task. Clocks and presses go by this, so that nothing unseen is counted or answered.
 */

import { nextFrame } from "./frames";

const COVER_EVENT = "psychlab-cover";

const reasons = new Set<"notice" | "stop">();
let [coveredCount, hiddenCount] = [0, 0];
let [totalCoveredMs, coveredSinceMs] = [0, 0];
let protection = Promise.resolve();
let endProtection: (() => void) | undefined;

document.addEventListener("visibilitychange", () => {
  if (document.hidden) hiddenCount++;
});

export function setCover(reason: "notice" | "stop", isOn: boolean): void {
  if (reasons.has(reason) === isOn) return;
  const wasCovered = isCovered();
  if (isOn) reasons.add(reason);
  else reasons.delete(reason);
  if (!wasCovered) [coveredCount, coveredSinceMs] = [coveredCount + 1, performance.now()];
  else if (!isCovered()) totalCoveredMs += performance.now() - coveredSinceMs;
  endProtection?.();
  document.dispatchEvent(new Event(COVER_EVENT));
}

export function isCovered(): boolean {
  return reasons.size > 0;
}

export function hasStopped(): boolean {
  return reasons.has("stop");
}

export function isVisible(): boolean {
  return !isCovered() && !document.hidden;
}

/** Compare two readings of this count to learn whether the task was covered between them. */
export function timesCovered(): number {
  return coveredCount;
}

/** Compare two readings of this count to learn whether the tab was hidden between them. */
export function timesHidden(): number {
  return hiddenCount;
}

/** Returns the total time for which the task was covered, leaving out a cover that is still on. */
export function coveredMs(): number {
  return totalCoveredMs;
}

/** Calls `listener` at once whenever the task is covered, stopped, hidden or seen again. */
export function onVisibilityChange(listener: () => void, signal?: AbortSignal): void {
  for (const name of [COVER_EVENT, "visibilitychange"]) {
    document.addEventListener(name, listener, { signal });
  }
}

/** Resolves in the next animation frame in which the task can be seen. */
export async function nextVisibleFrame(): Promise<number> {
  for (;;) {
    const now = await nextFrame();
    if (isVisible()) return now;
    if (isCovered()) {
      await new Promise((resolve) =>
        document.addEventListener(COVER_EVENT, resolve, { once: true }),
      );
    }
  }
}

/**
 * Holds back the withdrawal question during a stimulus that is shown only once. Call the returned
 * function when the stimulus is over.
 */
export function protectStimulus(): () => void {
  let end!: () => void;
  protection = new Promise((resolve) => (end = resolve));
  return (endProtection = end);
}

/** Resolves when covering the task would spoil no stimulus. */
export function afterProtectedStimulus(): Promise<void> {
  return protection;
}
