import { onVisibilityChange } from "./visibility";

/** At most this much time goes unrecorded if the browser is killed. */
const REPORT_EVERY_MS = 2000;

/** Reports the time spent on the activity that `activity` names, in intervals as it passes. */
export class Stopwatch {
  private current?: { name: string; sinceMs: number };
  private ticking?: ReturnType<typeof setInterval>;
  private readonly running = new AbortController();

  constructor(
    private readonly activity: () => string | undefined,
    private readonly report: (name: string, durationMs: number) => void,
  ) {
    onVisibilityChange(this.update, this.running.signal);
    this.update();
  }

  /** Call this when the activity may have changed. A change of visibility calls it too. */
  readonly update = (): void => {
    const name = this.running.signal.aborted ? undefined : this.activity();
    const now = performance.now();
    if (this.current) {
      const durationMs = Math.round((now - this.current.sinceMs) * 10) / 10;
      if (durationMs > 0) this.report(this.current.name, durationMs);
    }
    this.current = name === undefined ? undefined : { name, sinceMs: now };
    clearInterval(this.ticking);
    // A hidden tab reports on its return, so one that is forgotten sends nothing.
    if (this.current && !document.hidden) this.ticking = setInterval(this.update, REPORT_EVERY_MS);
  };

  /** Reports the last interval and stops. */
  stop(): void {
    this.running.abort();
    this.update();
  }
}
