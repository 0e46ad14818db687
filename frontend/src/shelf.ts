import { type DBSchema, type IDBPDatabase, openDB } from "idb";

import { recall, remember } from "./memory";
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
    // Committing at once gives the write its best chance if the page is about to close.
    transaction.commit();
    await Promise.all([...writes, transaction.done]);
  }

  /** A closing page's writes to IndexedDB are often lost, while localStorage takes them at once. */
  putAtOnce(entries: Entry[]): void {
    const byId = new Map(
      [...this.leftAtClosing(), ...entries].map((each) => [each.record.id, each]),
    );
    remember("unsent", this.token, JSON.stringify([...byId.values()]));
  }

  async all(): Promise<Entry[]> {
    const left = this.leftAtClosing();
    if (left.length > 0) {
      await this.put(left);
      remember("unsent", this.token, null);
    }
    const entries = await this.database.getAll("records", this.range());
    return entries.sort((a, b) => a.record.at.localeCompare(b.record.at));
  }

  clear(): Promise<void> {
    remember("unsent", this.token, null);
    return this.database.delete("records", this.range());
  }

  private leftAtClosing(): Entry[] {
    return JSON.parse(recall("unsent", this.token) ?? "[]") as Entry[];
  }

  private range(): IDBKeyRange {
    return IDBKeyRange.bound([this.token, ""], [this.token, "\uffff"]);
  }
}
