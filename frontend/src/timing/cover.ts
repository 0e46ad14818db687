/**
 * Whether a notice covers the task, or the task has stopped for good. Every clock and every press
 * goes by this, so that nothing is counted or answered while it cannot be seen.
 */

import { nextFrame } from "./frames";

const CHANGE = "psychlab-cover";

const reasons = new Set<"notice" | "stop">();
let count = 0;
let [endedMs, sinceMs] = [0, 0];
let shielded = Promise.resolve();
let lowerShield: (() => void) | undefined;

export function setCover(reason: "notice" | "stop", isOn: boolean): void {
  if (reasons.has(reason) === isOn) return;
  const wasCovered = isCovered();
  if (isOn) reasons.add(reason);
  else reasons.delete(reason);
  if (!wasCovered) [count, sinceMs] = [count + 1, performance.now()];
  else if (!isCovered()) endedMs += performance.now() - sinceMs;
  lowerShield?.();
  document.dispatchEvent(new Event(CHANGE));
}

export function isCovered(): boolean {
  return reasons.size > 0;
}

export function hasStopped(): boolean {
  return reasons.has("stop");
}

export function isSeen(): boolean {
  return !isCovered() && !document.hidden;
}

/** How often the task has been covered. Compare two readings to learn if it was in between. */
export function timesCovered(): number {
  return count;
}

/** The length of all the covers that have been lifted so far. */
export function coveredMs(): number {
  return endedMs;
}

/** Calls `listener` at once whenever the task is covered, stopped, hidden or seen again. */
export function onViewChange(listener: () => void, signal?: AbortSignal): void {
  for (const name of [CHANGE, "visibilitychange"]) {
    document.addEventListener(name, listener, { signal });
  }
}

/** Like `nextFrame`, but it waits for as long as the task is covered. */
export async function nextSeenFrame(): Promise<number> {
  for (;;) {
    const now = await nextFrame();
    if (isSeen()) return now;
    if (isCovered()) {
      await new Promise((resolve) => document.addEventListener(CHANGE, resolve, { once: true }));
    }
  }
}

/** Marks something brief that is shown only once. Call what it returns when that is over. */
export function shield(): () => void {
  let lower!: () => void;
  shielded = new Promise((resolve) => (lower = resolve));
  return (lowerShield = lower);
}

/** Resolves when covering the task would spoil nothing. */
export function unshielded(): Promise<void> {
  return shielded;
}
