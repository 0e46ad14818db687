/** Teaching and review times. Both are reported in stretches, so a closed tab loses little. */

/** At most this much goes unrecorded if the browser is killed. */
const REPORT_EVERY_MS = 2000;

/** Times whatever `activity` names, and nothing while it names nothing. */
export class Stopwatch {
  private current?: { name: string; sinceMs: number };
  private ticking?: ReturnType<typeof setInterval>;

  constructor(
    private readonly activity: () => string | undefined,
    private readonly report: (name: string, durationMs: number) => void,
  ) {}

  /** Call it whenever the activity may have changed. */
  readonly update = (): void => {
    const [name, now] = [this.activity(), performance.now()];
    if (this.current) {
      const durationMs = Math.round((now - this.current.sinceMs) * 10) / 10;
      if (durationMs > 0) this.report(this.current.name, durationMs);
    }
    this.current = name === undefined ? undefined : { name, sinceMs: now };
    clearInterval(this.ticking);
    // A hidden tab reports on its return, so one that is forgotten sends nothing.
    if (this.current && !document.hidden) this.ticking = setInterval(this.update, REPORT_EVERY_MS);
  };
}

/** Runs from the first example to the start of the test, except during waits for the network. */
export class TeachingClock {
  private isRunning = false;
  private isReviewing = false;
  private waits = 0;
  private readonly stopwatch: Stopwatch;

  constructor(report: (step: string, durationMs: number) => void) {
    this.stopwatch = new Stopwatch(() => this.step(), report);
    document.addEventListener("visibilitychange", this.stopwatch.update);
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
    if (!this.isRunning || this.waits > 0) return undefined;
    return document.hidden ? "hidden" : this.isReviewing ? "reviewing" : "shown";
  }
}
