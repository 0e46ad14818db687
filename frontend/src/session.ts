import { call, persist } from "./api";
import { find } from "./html";
import { randomId } from "./ids";
import { Images } from "./images";
import { waitFor } from "./notices";
import { Outbox } from "./outbox";
import type { Enrolment, NewRecord, Progress, Receipt, Run, StampedRecord } from "./payloads";
import { Shelf } from "./shelf";
import { text, useTexts } from "./texts";
import { setCover } from "./timing/cover";

/** How soon a window that is doing nothing learns that another has taken over. */
const IDLE_CHECK_MS = 8000;
const MAX_ERRORS_REPORTED = 20;
/** An answer then travels with the start of the next trial, which halves the server's work. */
const LINGER_MS: Partial<Record<NewRecord["kind"], number>> = { trial: 1500, exposure: 5000 };

type Interruption = "other_window" | "ended";

/** One window's dealings with the server on behalf of an enrolled participant. */
export class Session {
  readonly images: Images;
  readonly outbox: Outbox;
  /** Resolves if the server says that this window must stop. */
  readonly interrupted: Promise<Interruption>;
  hasEnded = false;
  private readonly window = randomId();
  private interrupt!: (reason: Interruption) => void;
  private isRunning = false;
  private isStopped = false;
  private idleCheck?: ReturnType<typeof setTimeout>;
  private errorsReported = 0;
  private unansweredTrial?: number;

  private constructor(
    public enrolment: Enrolment,
    shelf?: Shelf,
  ) {
    this.images = new Images(enrolment.token);
    this.outbox = new Outbox((records) => this.send(records), shelf);
    this.interrupted = new Promise((resolve) => (this.interrupt = resolve));
  }

  /** With whatever an earlier page left unsent. */
  static async recover(enrolment: Enrolment): Promise<Session> {
    const session = new Session(enrolment, await Shelf.open(enrolment.token));
    await session.outbox.recover();
    return session;
  }

  get token(): string {
    return this.enrolment.token;
  }

  /** Sends any backlog first, so the position that the server gives is the true one. */
  async open(): Promise<Run> {
    await this.whileSaving(this.outbox.recover().then(() => this.outbox.drain()));
    const run = await this.whileLoading(this.ask<Run>("windows", { window: this.window }));
    useTexts(run.texts);
    if (run.status === "in_progress" && !this.isStopped) this.start();
    return run;
  }

  /** Resolves once the record cannot be lost. In a stopped window it never does. */
  async record(record: NewRecord): Promise<void> {
    if (!this.isRunning) return new Promise(() => undefined);
    if (!(await this.queue(record))) await this.whileSaving(this.outbox.drain());
  }

  /** Record without holding the participant up. */
  note(record: NewRecord): void {
    if (this.isRunning) void this.queue(record);
  }

  /** Records that a question covered the task, and in which trial. */
  notePause(durationMs: number): void {
    this.note({
      kind: "pause",
      trial_index: this.unansweredTrial,
      duration_ms: Math.round(durationMs),
    });
  }

  reportError(error: unknown): void {
    const response =
      error instanceof Error ? `${error.message}\n${error.stack ?? ""}` : String(error);
    if (this.errorsReported++ < MAX_ERRORS_REPORTED) this.note({ kind: "error", response });
  }

  /** The server's view, once it has everything so far. */
  progress(): Promise<Progress> {
    return this.whileSaving(this.progressQuietly());
  }

  /** The same, with no notice however long it takes. */
  async progressQuietly(): Promise<Progress> {
    await this.outbox.drain();
    return this.ask<Progress>("progress");
  }

  ask<Reply>(path: string, body?: object): Promise<Reply> {
    return persist(() => call<Reply>(`participation/${path}`, this.enrolment.token, body));
  }

  whileSaving<T>(work: Promise<T>): Promise<T> {
    return waitFor(work, text("saving"));
  }

  whileLoading<T>(work: Promise<T>): Promise<T> {
    return waitFor(work, text("loading"));
  }

  stop(): void {
    // This comes first, since every clock then reports its last stretch.
    setCover("stop", true);
    this.isRunning = false;
    this.isStopped = true;
    find(document, "#task", HTMLElement).hidden = true;
  }

  private queue(record: NewRecord): Promise<boolean> {
    if (record.kind === "showing") this.unansweredTrial = record.trial_index;
    else if (record.kind === "trial") this.unansweredTrial = undefined;
    return this.outbox.add(record, document.hidden ? 0 : LINGER_MS[record.kind]);
  }

  private start(): void {
    this.isRunning = true;
    this.note({ kind: "page_opened" });
    document.addEventListener("visibilitychange", () => {
      this.note({ kind: document.hidden ? "tab_hidden" : "tab_shown" });
    });
    addEventListener("pagehide", () => {
      if (!document.hidden) this.note({ kind: "tab_hidden" });
      this.stop();
      this.outbox.flush();
    });
    addEventListener("focus", () => this.checkIn());
    addEventListener("error", (event) => this.reportError(event.error ?? event.message));
  }

  private checkIn(): void {
    if (this.isRunning) this.send([]).catch(() => undefined);
  }

  private async send(records: StampedRecord[]): Promise<void> {
    clearTimeout(this.idleCheck);
    this.idleCheck = setTimeout(() => this.checkIn(), IDLE_CHECK_MS);
    const body = { window: this.window, records };
    const receipt = await call<Receipt>("participation/records", this.enrolment.token, body);
    if (this.isRunning && !(receipt.is_current_window && receipt.status === "in_progress")) {
      this.stop();
      this.interrupt(receipt.status === "in_progress" ? "other_window" : "ended");
    }
  }
}
