import { type DBSchema, type IDBPDatabase, openDB } from "idb";

import type { StampedRecord } from "./payloads";

const OPEN_TIMEOUT_MS = 3000;

export interface Entry {
  record: StampedRecord;
  sent: boolean;
}

interface Schema extends DBSchema {
  records: { key: [token: string, id: string]; value: Entry };
}

/** One participant's records in IndexedDB, which a browser may deny, above all inside a frame. */
export class Shelf {
  private constructor(
    private readonly database: IDBPDatabase<Schema>,
    private readonly token: string,
  ) {}

  static async open(token: string): Promise<Shelf | undefined> {
    try {
      const database = await Promise.race([
        openDB<Schema>("psychlab", 1, { upgrade: (db) => void db.createObjectStore("records") }),
        new Promise<undefined>((resolve) => setTimeout(resolve, OPEN_TIMEOUT_MS)),
      ]);
      return database && new Shelf(database, token);
    } catch {
      return undefined;
    }
  }

  async put(entries: Entry[]): Promise<void> {
    const transaction = this.database.transaction("records", "readwrite");
    const writes = entries.map((each) => transaction.store.put(each, [this.token, each.record.id]));
    // Committing at once lets a write begun as the page unloads still land.
    transaction.commit();
    await Promise.all([...writes, transaction.done]);
  }

  async all(): Promise<Entry[]> {
    const entries = await this.database.getAll("records", this.range());
    return entries.sort((a, b) => a.record.at.localeCompare(b.record.at));
  }

  clear(): Promise<void> {
    return this.database.delete("records", this.range());
  }

  private range(): IDBKeyRange {
    return IDBKeyRange.bound([this.token, ""], [this.token, "\uffff"]);
  }
}
