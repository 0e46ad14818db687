import { Stopwatch } from "../../timing/stopwatch";
import { isCovered, onVisibilityChange } from "../../timing/visibility";

/** Shorter intervals are added up, or each trial's waits would cut its time into many records. */
const LEAST_REPORTED_MS = 1500;

/** Counts the time from the first example to the test, except rests, waits and notices. */
export class TeachingClock {
  private isRunning = false;
  private isReviewing = false;
  private waits = 0;
  private readonly unreportedMs = new Map<string, number>();
  private readonly stopwatch: Stopwatch;

  constructor(private readonly report: (step: string, durationMs: number) => void) {
    this.stopwatch = new Stopwatch(
      () => this.step(),
      (step, durationMs) => this.add(step, durationMs),
    );
    // This follows the stopwatch's own listener, so a page that is closing reports all its time.
    onVisibilityChange(() => this.flush());
  }

  setRunning(isRunning: boolean): void {
    if (isRunning === this.isRunning) return;
    this.isRunning = isRunning;
    this.stopwatch.update();
    this.flush();
  }

  setReviewing(isReviewing: boolean): void {
    this.isReviewing = isReviewing;
    this.stopwatch.update();
  }

  async excluding<T>(wait: Promise<T>): Promise<T> {
    this.waits++;
    this.stopwatch.update();
    try {
      return await wait;
    } finally {
      this.waits--;
      this.stopwatch.update();
    }
  }

  private add(step: string, durationMs: number): void {
    const totalMs = (this.unreportedMs.get(step) ?? 0) + durationMs;
    this.unreportedMs.set(step, totalMs);
    if (totalMs >= LEAST_REPORTED_MS) this.flush();
  }

  private flush(): void {
    for (const [step, ms] of this.unreportedMs) this.report(step, Math.round(ms * 10) / 10);
    this.unreportedMs.clear();
  }

  private step(): string | undefined {
    if (!this.isRunning || this.waits > 0 || isCovered()) return undefined;
    return document.hidden ? "hidden" : this.isReviewing ? "reviewing" : "shown";
  }
}
