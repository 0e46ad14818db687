import { ApiError, withRetries } from "./api";
import { randomId } from "./ids";
import type { NewRecord, StampedRecord } from "./payloads";
import type { OutboxEntry, RecordStore } from "./record-store";

const BATCH_SIZE = 50;
export const MAX_TEXT_LENGTH = 5000;
/** These codes blame a record itself. After any other refusal, the same records are sent again. */
const BAD_RECORD_CODES = ["malformed", "invalid_record", "too_large", "too_many_events"];

/**
 * Writes records to the browser's store, then sends them in order until the server acknowledges
 * them. They are kept until the run has finished, in case the server turns out to lack one.
 */
export class Outbox {
  /** A record leaves memory once both the server and the store have it. */
  private readonly entries = new Map<string, OutboxEntry>();
  private sending?: Promise<void>;
  private sendTimer?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly send: (records: StampedRecord[]) => Promise<void>,
    private readonly store?: RecordStore,
  ) {}

  /** Loads the records that an earlier page left unsent in the store. */
  async recover(): Promise<void> {
    for (const entry of await this.stored()) {
      if (!entry.sent && !this.entries.has(entry.record.id)) {
        this.entries.set(entry.record.id, entry);
      }
    }
  }

  /** Resolves to whether the record would survive a reload. A delay lets later records join it. */
  async add(record: NewRecord, delayMs = 0): Promise<boolean> {
    const entry = this.queue(record);
    const isDurable = this.save([entry]);
    if (delayMs) this.sendTimer ??= setTimeout(() => void this.drain(), delayMs);
    else void this.drain();
    return isDurable;
  }

  /** Resolves once the server has replied to the record, without waiting for any later one. */
  async addAndDeliver(record: NewRecord): Promise<void> {
    const entry = this.queue(record);
    void this.save([entry]);
    await this.sendWhile(() => this.unsent().includes(entry));
  }

  /** Resolves when nothing is left to send. */
  async drain(): Promise<void> {
    await this.sendWhile(() => this.unsent().length > 0);
  }

  /** Stores and sends without waiting, since a closing page has no time to wait. */
  flush(): void {
    const unsent = this.unsent();
    if (unsent.length === 0) return;
    this.store?.putBeforeClosing(unsent);
    this.send(unsent.slice(0, BATCH_SIZE).map((entry) => entry.record)).catch(() => undefined);
  }

  async resendAll(): Promise<void> {
    const entries = [...(await this.stored()), ...this.entries.values()];
    // The server takes an adaptive teacher's trials only in order, so the oldest go first.
    this.entries.clear();
    for (const entry of entries) this.entries.set(entry.record.id, entry);
    for (const entry of this.entries.values()) entry.sent = false;
    await this.drain();
  }

  async clear(): Promise<void> {
    this.entries.clear();
    await this.store?.clear().catch(() => undefined);
  }

  private async sendWhile(isNeeded: () => boolean): Promise<void> {
    clearTimeout(this.sendTimer);
    this.sendTimer = undefined;
    while (isNeeded()) {
      this.sending ??= this.deliver(this.unsent().slice(0, BATCH_SIZE)).finally(() => {
        this.sending = undefined;
      });
      await this.sending;
    }
  }

  private async stored(): Promise<OutboxEntry[]> {
    return (await this.store?.all().catch(() => [])) ?? [];
  }

  private unsent(): OutboxEntry[] {
    return [...this.entries.values()].filter((entry) => !entry.sent);
  }

  /** A record that was cleared during its delivery must not be sent or stored again. */
  private uncleared(entries: OutboxEntry[]): OutboxEntry[] {
    return entries.filter((entry) => this.entries.has(entry.record.id));
  }

  private queue(record: NewRecord): OutboxEntry {
    const stamped = { ...record, id: randomId(), at: new Date().toISOString() };
    if (["comment", "survey", "error"].includes(stamped.kind) && stamped.response) {
      // The server takes neither NUL nor half of a surrogate pair.
      const text = stamped.response.slice(0, MAX_TEXT_LENGTH);
      stamped.response = text.replace(/\0|\p{Surrogate}/gu, "\ufffd");
    }
    const entry = { record: stamped, sent: false };
    this.entries.set(stamped.id, entry);
    return entry;
  }

  private async save(entries: OutboxEntry[]): Promise<boolean> {
    try {
      await this.store?.put(this.uncleared(entries));
      return this.store !== undefined;
    } catch {
      return false;
    }
  }

  private async deliver(batch: OutboxEntry[]): Promise<void> {
    const refusal = await withRetries(async () => {
      try {
        await this.send(this.uncleared(batch).map((entry) => entry.record));
        return undefined;
      } catch (error) {
        if (error instanceof ApiError && BAD_RECORD_CODES.includes(error.code)) return error;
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
    if (await this.save([...batch, ...reports])) {
      for (const entry of batch) if (entry.sent) this.entries.delete(entry.record.id);
    }
  }
}
