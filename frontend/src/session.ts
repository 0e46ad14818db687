import { find } from "./screens/html";
import { withWaitNotice } from "./screens/notices";
import { setTexts, text } from "./screens/texts";
import { setCover } from "./timing/visibility";
import { request, withRetries } from "./transport/api";
import { randomId } from "./transport/ids";
import { ImageLoader } from "./transport/images";
import { Outbox } from "./transport/outbox";
import type {
  Enrolment,
  Feedback,
  NewRecord,
  Progress,
  Receipt,
  Run,
  StampedRecord,
  TrialRecord,
  TrialToShow,
} from "./transport/payloads";
import { RecordStore } from "./transport/record-store";

/** An idle window asks this often whether another window has taken over. */
const IDLE_CHECK_MS = 8000;
const MAX_ERRORS_REPORTED = 20;
/** A record with this delay mostly goes with the next answer, and so never holds that answer up. */
export const LONG_SEND_DELAY_MS = 5000;
/** A delayed answer is sent with the start of the next trial, which halves the server's work. */
const SEND_DELAY_MS: Partial<Record<NewRecord["kind"], number>> = {
  trial: 1500,
  exposure: LONG_SEND_DELAY_MS,
  feedback: LONG_SEND_DELAY_MS,
  rest: LONG_SEND_DELAY_MS,
  review: LONG_SEND_DELAY_MS,
  review_time: LONG_SEND_DELAY_MS,
  teaching_time: LONG_SEND_DELAY_MS,
};

type Interruption = "other_window" | "ended";

/** A session holds one window's communication with the server for an enrolled participant. */
export class Session {
  readonly images: ImageLoader;
  readonly outbox: Outbox;
  /** Resolves if the server says that this window must stop. */
  readonly interrupted: Promise<Interruption>;
  /** These are the trials that the server has decided, by index. A task removes those it has run. */
  readonly trials = new Map<number, TrialToShow>();
  hasEnded = false;
  private readonly feedback = new Map<number, Feedback>();
  private readonly windowId = randomId();
  private interrupt!: (reason: Interruption) => void;
  private isRunning = false;
  private isStopped = false;
  private idleCheck?: ReturnType<typeof setTimeout>;
  private errorsReported = 0;
  private unansweredTrial?: number | null;

  private constructor(
    public enrolment: Enrolment,
    store?: RecordStore,
  ) {
    this.images = new ImageLoader(enrolment.token);
    this.outbox = new Outbox((records) => this.send(records), store);
    this.interrupted = new Promise((resolve) => (this.interrupt = resolve));
  }

  /** Creates a session whose outbox holds whatever an earlier page left unsent. */
  static async recover(enrolment: Enrolment): Promise<Session> {
    const session = new Session(enrolment, await RecordStore.open(enrolment.token));
    await session.outbox.recover();
    return session;
  }

  get token(): string {
    return this.enrolment.token;
  }

  /** Sends any backlog first, so the position that the server gives is the true one. */
  async open(): Promise<Run> {
    await this.whileSaving(this.outbox.recover().then(() => this.outbox.drain()));
    const run = await this.whileLoading(this.request<Run>("windows", { window: this.windowId }));
    setTexts(run.texts);
    this.trials.clear();
    for (const trial of run.trials) this.trials.set(trial.index, trial);
    if (run.status === "in_progress" && !this.isStopped) this.start();
    return run;
  }

  /** Resolves once the record cannot be lost. In a stopped window it never does. */
  async record(record: NewRecord, delayMs?: number): Promise<void> {
    if (!this.isRunning) return new Promise(() => undefined);
    if (!(await this.queue(record, delayMs))) await this.whileSaving(this.outbox.drain());
  }

  /** Resolves once the server has replied to the record. In a stopped window it never does. */
  async deliver(record: NewRecord): Promise<void> {
    this.noteUnanswered(record);
    if (this.isRunning) await this.outbox.addAndDeliver(record);
    // The reply itself can stop this window.
    if (!this.isRunning) return new Promise(() => undefined);
  }

  /** Sends an answer at once. The same request brings its feedback, and any next trial. */
  async feedbackOn(answer: TrialRecord): Promise<Feedback> {
    await this.deliver(answer);
    const given = this.feedback.get(answer.trial_index);
    this.feedback.clear();
    if (!given) throw new Error(`The server has no feedback on trial ${answer.trial_index}.`);
    return given;
  }

  recordInBackground(record: NewRecord): void {
    if (this.isRunning) void this.queue(record);
  }

  /** Records that a question covered the task, and in which trial. */
  recordPause(durationMs: number): void {
    const duration_ms = Math.round(durationMs);
    this.recordInBackground({ kind: "pause", trial_index: this.unansweredTrial, duration_ms });
  }

  reportError(error: unknown): void {
    if (this.errorsReported++ >= MAX_ERRORS_REPORTED) return;
    const response =
      error instanceof Error ? `${error.message}\n${error.stack ?? ""}` : String(error);
    this.recordInBackground({ kind: "error", response });
  }

  /** Sends everything so far, then fetches the progress as the server sees it. */
  progress(): Promise<Progress> {
    return this.whileSaving(this.progressWithoutNotice());
  }

  async progressWithoutNotice(): Promise<Progress> {
    await this.outbox.drain();
    return this.request<Progress>("progress");
  }

  request<Reply>(path: string, body?: object): Promise<Reply> {
    return withRetries(() => request<Reply>(`participation/${path}`, this.enrolment.token, body));
  }

  whileSaving<T>(work: Promise<T>): Promise<T> {
    return withWaitNotice(work, text("saving"));
  }

  whileLoading<T>(work: Promise<T>): Promise<T> {
    return withWaitNotice(work, text("loading"));
  }

  stop(): void {
    // Covering the task comes first, so that each clock can still record its last interval.
    setCover("stop", true);
    this.isRunning = false;
    this.isStopped = true;
    find(document, "#task", HTMLElement).hidden = true;
  }

  private queue(record: NewRecord, delayMs = SEND_DELAY_MS[record.kind]): Promise<boolean> {
    this.noteUnanswered(record);
    return this.outbox.add(record, document.hidden ? 0 : delayMs);
  }

  private noteUnanswered(record: NewRecord): void {
    if (record.kind === "showing") this.unansweredTrial = record.trial_index;
    else if (record.kind === "trial") this.unansweredTrial = undefined;
  }

  private start(): void {
    this.isRunning = true;
    this.recordInBackground({ kind: "page_opened" });
    document.addEventListener("visibilitychange", () => {
      this.recordInBackground({ kind: document.hidden ? "tab_hidden" : "tab_shown" });
    });
    addEventListener("pagehide", () => {
      if (!document.hidden) this.recordInBackground({ kind: "tab_hidden" });
      this.stop();
      this.outbox.flush();
    });
    addEventListener("focus", () => this.checkStatus());
    addEventListener("error", (event) => this.reportError(event.error ?? event.message));
  }

  private checkStatus(): void {
    if (this.isRunning) this.send([]).catch(() => undefined);
  }

  private async send(records: StampedRecord[]): Promise<void> {
    clearTimeout(this.idleCheck);
    this.idleCheck = setTimeout(() => this.checkStatus(), IDLE_CHECK_MS);
    const body = { window: this.windowId, records };
    const receipt = await request<Receipt>("participation/records", this.enrolment.token, body);
    for (const trial of receipt.trials) this.trials.set(trial.index, trial);
    for (const [index, given] of Object.entries(receipt.feedback)) {
      this.feedback.set(Number(index), given);
    }
    if (this.isRunning && !(receipt.is_current_window && receipt.status === "in_progress")) {
      this.stop();
      this.interrupt(receipt.status === "in_progress" ? "other_window" : "ended");
    }
  }
}
