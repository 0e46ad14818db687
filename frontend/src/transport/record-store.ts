import { type DBSchema, type IDBPDatabase, openDB } from "idb";

import { readLocal, writeLocal } from "./local-storage";
import type { StampedRecord } from "./payloads";

const OPEN_TIMEOUT_MS = 3000;

export interface OutboxEntry {
  record: StampedRecord;
  sent: boolean;
}

interface Schema extends DBSchema {
  records: { key: [token: string, id: string]; value: OutboxEntry };
}

/** Keeps one participant's records in IndexedDB, which a browser may deny, above all in a frame. */
export class RecordStore {
  private constructor(
    private readonly database: IDBPDatabase<Schema>,
    private readonly token: string,
  ) {}

  static async open(token: string): Promise<RecordStore | undefined> {
    try {
      const database = await Promise.race([
        openDB<Schema>("psychlab", 1, { upgrade: (db) => void db.createObjectStore("records") }),
        new Promise<undefined>((resolve) => setTimeout(resolve, OPEN_TIMEOUT_MS)),
      ]);
      return database && new RecordStore(database, token);
    } catch {
      return undefined;
    }
  }

  async put(entries: OutboxEntry[]): Promise<void> {
    const transaction = this.database.transaction("records", "readwrite");
    const writes = entries.map((each) => transaction.store.put(each, [this.token, each.record.id]));
    // Committing at once gives the write its best chance if the page is about to close.
    transaction.commit();
    await Promise.all([...writes, transaction.done]);
  }

  /** A closing page's writes to IndexedDB are often lost, so these go to localStorage. */
  putBeforeClosing(entries: OutboxEntry[]): void {
    const byId = new Map(
      [...this.savedBeforeClosing(), ...entries].map((each) => [each.record.id, each]),
    );
    writeLocal("unsent", this.token, JSON.stringify([...byId.values()]));
  }

  async all(): Promise<OutboxEntry[]> {
    const saved = this.savedBeforeClosing();
    if (saved.length > 0) {
      await this.put(saved);
      writeLocal("unsent", this.token, null);
    }
    const entries = await this.database.getAll("records", this.range());
    return entries.sort((a, b) => a.record.at.localeCompare(b.record.at));
  }

  clear(): Promise<void> {
    writeLocal("unsent", this.token, null);
    return this.database.delete("records", this.range());
  }

  private savedBeforeClosing(): OutboxEntry[] {
    return JSON.parse(readLocal("unsent", this.token) ?? "[]") as OutboxEntry[];
  }

  private range(): IDBKeyRange {
    return IDBKeyRange.bound([this.token, ""], [this.token, "\uffff"]);
  }
}
