import { Stopwatch } from "../../timing/stopwatch";
import { isCovered } from "../../timing/visibility";

/** Counts the time from the first example to the start of the test, except waits and notices. */
export class TeachingClock {
  private isRunning = false;
  private isReviewing = false;
  private waits = 0;
  private readonly stopwatch: Stopwatch;

  constructor(report: (step: string, durationMs: number) => void) {
    this.stopwatch = new Stopwatch(() => this.step(), report);
  }

  setRunning(isRunning: boolean): void {
    this.isRunning = isRunning;
    this.stopwatch.update();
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

  private step(): string | undefined {
    if (!this.isRunning || this.waits > 0 || isCovered()) return undefined;
    return document.hidden ? "hidden" : this.isReviewing ? "reviewing" : "shown";
  }
}
