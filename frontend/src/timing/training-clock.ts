/** Counts training by the frames that were seen, and decides when its one flash shows. */

import { shield } from "./cover";

/** At most this much exposure goes unrecorded if the browser is killed. */
const REPORT_EVERY_MS = 2000;
/** A longer gap between frames means a frozen screen or a sleeping computer. */
const LONGEST_COUNTED_FRAME_MS = 250;
/** The server is asked about the flash this long before it is due. */
const ASK_AHEAD_MS = 1000;

export interface Schedule {
  duration_ms: number;
  /** Exposure before a reload, which counts towards the duration. */
  already_ms: number;
  /** It is null if there is none, or if it has been shown. */
  flash: { at_ms: number; duration_ms: number } | null;
  on_exposure: (durationMs: number) => void;
  on_flash: (durationMs: number) => void;
  /** Another window may have shown it since this one opened. Training does not wait to hear. */
  was_flashed_elsewhere: () => Promise<boolean>;
}

export class TrainingClock {
  exposureMs: number;
  private reportedMs: number;
  private previousFrameMs?: number;
  private dueFlash: Schedule["flash"];
  private flashing?: { shownMs: number; durationMs: number; lowerShield: () => void };
  private hasAsked = false;

  constructor(private readonly schedule: Schedule) {
    this.exposureMs = this.reportedMs = schedule.already_ms;
    this.dueFlash = schedule.flash;
  }

  get isFlashing(): boolean {
    return this.flashing !== undefined;
  }

  /** Call it in each frame that can be seen. Returns whether the training goes on. */
  advance(nowMs: number): boolean {
    this.count(nowMs);
    if (this.exposureMs >= this.schedule.duration_ms) {
      this.interrupt(nowMs);
      return false;
    }
    if (this.flashing && this.flashing.shownMs >= this.flashing.durationMs) this.endFlash();
    if (this.dueFlash) this.approach(this.dueFlash);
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

  private approach({ at_ms, duration_ms }: NonNullable<Schedule["flash"]>): void {
    if (this.exposureMs >= at_ms) {
      this.dueFlash = null;
      this.flashing = { shownMs: 0, durationMs: duration_ms, lowerShield: shield() };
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
    // Exposure may linger in the outbox and a flash does not, so this order sends both now.
    this.report();
    this.schedule.on_flash(Math.round(this.flashing.shownMs));
    this.flashing.lowerShield();
    this.flashing = undefined;
  }

  private report(): void {
    const unreportedMs = this.exposureMs - this.reportedMs;
    this.reportedMs = this.exposureMs;
    // Rounded up, so that the parts of a whole exposure never add up to less than it.
    if (unreportedMs > 0) this.schedule.on_exposure(Math.ceil(unreportedMs * 10) / 10);
  }
}
