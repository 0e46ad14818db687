import { isCovered } from "../timing/cover";
import { Stopwatch } from "../timing/stopwatch";

/** Runs from the first example to the start of the test, except during waits and notices. */
export class TeachingClock {
  private isRunning = false;
  private isReviewing = false;
  private waits = 0;
  private readonly stopwatch: Stopwatch;

  constructor(report: (step: string, durationMs: number) => void) {
    this.stopwatch = new Stopwatch(() => this.step(), report);
  }

  run(isRunning: boolean): void {
    this.isRunning = isRunning;
    this.stopwatch.update();
  }

  review(isReviewing: boolean): void {
    this.isReviewing = isReviewing;
    this.stopwatch.update();
  }

  async without<T>(wait: Promise<T>): Promise<T> {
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
