import { persist, Refusal } from "./api";
import { randomId } from "./ids";
import type { NewRecord, StampedRecord } from "./payloads";
import type { Entry, Shelf } from "./shelf";

const BATCH_SIZE = 50;
export const MAX_TEXT_LENGTH = 5000;
/** Refusals that are about a record itself. After any other, the same records are sent again. */
const RECORD_FAULTS = ["malformed", "invalid_record", "too_large", "too_many_events"];

/**
 * Records are written to the shelf, then sent in order until the server acknowledges them.
 * They are kept until the run has finished, in case the server turns out to lack one.
 */
export class Outbox {
  private readonly entries = new Map<string, Entry>();
  private sending?: Promise<void>;
  private lingering?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly send: (records: StampedRecord[]) => Promise<void>,
    private readonly shelf?: Shelf,
  ) {}

  /** Take up what an earlier page left. */
  async recover(): Promise<void> {
    for (const entry of (await this.shelf?.all().catch(() => [])) ?? []) {
      if (!this.entries.has(entry.record.id)) this.entries.set(entry.record.id, entry);
    }
  }

  /** Resolves to whether the record would now survive a reload. It may wait for others to join it. */
  async add(record: NewRecord, lingerMs = 0): Promise<boolean> {
    const entry = this.queue(record);
    const isDurable = this.keep([entry]);
    if (lingerMs) this.lingering ??= setTimeout(() => void this.drain(), lingerMs);
    else void this.drain();
    return isDurable;
  }

  /** Resolves when nothing is left to send. */
  async drain(): Promise<void> {
    clearTimeout(this.lingering);
    this.lingering = undefined;
    while (this.unsent().length > 0) {
      this.sending ??= this.deliver(this.unsent().slice(0, BATCH_SIZE)).finally(() => {
        this.sending = undefined;
      });
      await this.sending;
    }
  }

  /** For a page that is closing, and so cannot wait for the shelf or for a request under way. */
  flush(): void {
    const unsent = this.unsent();
    if (unsent.length === 0) return;
    this.shelf?.putAtOnce(unsent);
    this.send(unsent.slice(0, BATCH_SIZE).map((entry) => entry.record)).catch(() => undefined);
  }

  async resendAll(): Promise<void> {
    await this.recover();
    for (const entry of this.entries.values()) entry.sent = false;
    await this.drain();
  }

  async clear(): Promise<void> {
    this.entries.clear();
    await this.shelf?.clear().catch(() => undefined);
  }

  private unsent(): Entry[] {
    return [...this.entries.values()].filter((entry) => !entry.sent);
  }

  /** What was cleared while on its way must not be sent again, nor written back to the shelf. */
  private uncleared(entries: Entry[]): Entry[] {
    return entries.filter((entry) => this.entries.has(entry.record.id));
  }

  private queue(record: NewRecord): Entry {
    const stamped = { ...record, id: randomId(), at: new Date().toISOString() };
    if (stamped.kind === "comment" || stamped.kind === "survey" || stamped.kind === "error") {
      // The server takes neither NUL nor half of a surrogate pair.
      const text = stamped.response.slice(0, MAX_TEXT_LENGTH);
      stamped.response = text.replace(/\0|\p{Surrogate}/gu, "\ufffd");
    }
    const entry = { record: stamped, sent: false };
    this.entries.set(stamped.id, entry);
    return entry;
  }

  private async keep(entries: Entry[]): Promise<boolean> {
    try {
      await this.shelf?.put(this.uncleared(entries));
      return this.shelf !== undefined;
    } catch {
      return false;
    }
  }

  private async deliver(batch: Entry[]): Promise<void> {
    const refusal = await persist(async () => {
      try {
        await this.send(this.uncleared(batch).map((entry) => entry.record));
        return undefined;
      } catch (error) {
        if (error instanceof Refusal && RECORD_FAULTS.includes(error.code)) return error;
        throw new Error("The records were not stored.", { cause: error });
      }
    });
    if (refusal && batch.length > 1) {
      // One bad record must not hold up the good ones.
      for (const entry of batch) await this.deliver([entry]);
      return;
    }
    const reports = batch
      .filter(({ record }) => refusal && record.kind !== "error")
      .map(({ record }) => `Refused: ${refusal?.message ?? ""} ${JSON.stringify(record)}`)
      .map((response) => this.queue({ kind: "error", response }));
    for (const entry of batch) entry.sent = true;
    await this.keep([...batch, ...reports]);
  }
}
