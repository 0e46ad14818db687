/** Counts training by the frames that were seen, and decides when its one flash shows. */

import { protectStimulus } from "../../timing/visibility";

/** At most this much exposure goes unrecorded if the browser is killed. */
const REPORT_EVERY_MS = 2000;
/** A longer gap between frames means a frozen screen or a sleeping computer. */
const LONGEST_COUNTED_FRAME_MS = 250;
/** The server is asked about the flash this long before it is due. */
const ASK_AHEAD_MS = 1000;

export interface Schedule {
  duration_ms: number;
  /** Exposure from before a reload counts towards the duration. */
  already_ms: number;
  /** The flash is null if this training has none, or if it has already been shown. */
  flash: { at_ms: number; duration_ms: number } | null;
  on_exposure: (durationMs: number) => void;
  on_flash: (durationMs: number) => void;
  /** Another window may have shown the flash meanwhile. Training does not wait for the answer. */
  was_flashed_elsewhere: () => Promise<boolean>;
}

export class TrainingClock {
  exposureMs: number;
  private reportedMs: number;
  private previousFrameMs?: number;
  private dueFlash: Schedule["flash"];
  private flashing?: { shownMs: number; durationMs: number; endProtection: () => void };
  private hasAsked = false;

  constructor(private readonly schedule: Schedule) {
    this.exposureMs = this.reportedMs = schedule.already_ms;
    this.dueFlash = schedule.flash;
  }

  get isFlashing(): boolean {
    return this.flashing !== undefined;
  }

  /** Counts a frame that can be seen, and returns whether the training goes on. */
  advance(nowMs: number): boolean {
    this.count(nowMs);
    if (this.exposureMs >= this.schedule.duration_ms) {
      this.interrupt(nowMs);
      return false;
    }
    if (this.flashing && this.flashing.shownMs >= this.flashing.durationMs) this.endFlash();
    if (this.dueFlash) this.prepareFlash(this.dueFlash);
    if (this.exposureMs - this.reportedMs >= REPORT_EVERY_MS) this.report();
    return true;
  }

  /** Reports all that was shown. A flash that is cut short is over, since it comes only once. */
  interrupt(nowMs: number): void {
    this.count(nowMs);
    this.previousFrameMs = undefined;
    this.endFlash();
    this.report();
  }

  private count(nowMs: number): void {
    const seenMs = Math.min(nowMs - (this.previousFrameMs ?? nowMs), LONGEST_COUNTED_FRAME_MS);
    this.previousFrameMs = nowMs;
    this.exposureMs += seenMs;
    if (this.flashing) this.flashing.shownMs += seenMs;
  }

  private prepareFlash({ at_ms, duration_ms }: NonNullable<Schedule["flash"]>): void {
    if (this.exposureMs >= at_ms) {
      this.dueFlash = null;
      this.flashing = { shownMs: 0, durationMs: duration_ms, endProtection: protectStimulus() };
    } else if (this.exposureMs >= at_ms - ASK_AHEAD_MS && !this.hasAsked) {
      this.hasAsked = true;
      // The reply to this report stops a window that another has taken over from.
      this.report();
      this.schedule.was_flashed_elsewhere().then(
        (wasFlashed) => wasFlashed && (this.dueFlash = null),
        () => undefined,
      );
    }
  }

  private endFlash(): void {
    if (!this.flashing) return;
    // The outbox delays exposure and not a flash, so this order sends both now.
    this.report();
    this.schedule.on_flash(Math.round(this.flashing.shownMs));
    this.flashing.endProtection();
    this.flashing = undefined;
  }

  private report(): void {
    const unreportedMs = this.exposureMs - this.reportedMs;
    this.reportedMs = this.exposureMs;
    // Rounding up keeps the parts of a whole exposure from adding up to less than it.
    if (unreportedMs > 0) this.schedule.on_exposure(Math.ceil(unreportedMs * 10) / 10);
  }
}
