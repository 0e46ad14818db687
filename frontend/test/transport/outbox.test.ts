import "fake-indexeddb/auto";

import { expect, test, vi } from "vitest";

import { ApiError, retryNow } from "../../src/transport/api";
import { randomId } from "../../src/transport/ids";
import { Outbox } from "../../src/transport/outbox";
import type { StampedRecord } from "../../src/transport/payloads";
import { RecordStore } from "../../src/transport/record-store";

const showing = (trial_index: number) => ({ kind: "showing", trial_index }) as const;
const never = () => new Promise<void>(() => undefined);

function server(fault: (records: StampedRecord[]) => Error | undefined = () => undefined) {
  const stored = new Map<string, StampedRecord>();
  const send = (records: StampedRecord[]) => {
    const error = fault(records);
    if (error) return Promise.reject(error);
    for (const record of records) stored.set(record.id, record);
    return Promise.resolve();
  };
  return { send, stored: () => [...stored.values()], forget: () => stored.clear() };
}

test("a backlog outlives its page, with its order and its times", async () => {
  const token = randomId();
  const offline = new Outbox(never, await RecordStore.open(token));
  vi.useFakeTimers({ toFake: ["Date"] });
  for (const index of [0, 1, 2]) {
    vi.setSystemTime(index * 1000);
    expect(await offline.add(showing(index))).toBe(true);
  }
  vi.useRealTimers();

  const { send, stored } = server();
  const reloaded = new Outbox(send, await RecordStore.open(token));
  await reloaded.recover();
  await reloaded.drain();
  expect(stored()).toMatchObject(
    [0, 1, 2].map((index) => ({ trial_index: index, at: new Date(index * 1000).toISOString() })),
  );
});

test("one participant's backlog is never sent as another's", async () => {
  await new Outbox(never, await RecordStore.open("abc")).add(showing(0));
  const { send, stored } = server();
  const other = new Outbox(send, await RecordStore.open("ab"));
  await other.resendAll();
  expect(stored()).toEqual([]);
});

test("passing faults lose nothing and keep the order", async () => {
  let calls = 0;
  const faults = [new TypeError("offline"), new ApiError("wrong_token", "restoring"), undefined];
  const { send, stored } = server(() => faults[calls++ % faults.length]);
  const outbox = new Outbox(send);
  const retrying = setInterval(retryNow, 1);
  for (let index = 0; index < 120; index++) await outbox.add(showing(index));
  await outbox.drain();
  clearInterval(retrying);
  expect(stored()).toMatchObject(Array.from({ length: 120 }, (_, index) => showing(index)));
});

test("a refused record is reported whole, and holds up no other", async () => {
  const { send, stored } = server((records) =>
    records.some((record) => "trial_index" in record && record.trial_index === 2)
      ? new ApiError("invalid_record", "No such trial.")
      : undefined,
  );
  const outbox = new Outbox(send);
  await Promise.all([0, 1, 2, 3].map((index) => outbox.add(showing(index))));
  await outbox.drain();
  expect(stored().slice(0, 3)).toMatchObject([showing(0), showing(1), showing(3)]);
  expect(JSON.stringify(stored()[3])).toMatch(/No such trial.*trial_index\\":2/);
});

test("acknowledged records can be sent again until they are cleared", async () => {
  const { send, stored, forget } = server();
  const outbox = new Outbox(send, await RecordStore.open(randomId()));
  await outbox.add(showing(0));
  await outbox.drain();
  forget();
  await outbox.resendAll();
  expect(stored()).toHaveLength(1);
  forget();
  await outbox.clear();
  await outbox.resendAll();
  expect(stored()).toEqual([]);
});

test("records that are cleared on their way are neither sent again nor kept", async () => {
  let isOffline = true;
  const { send, stored } = server(() => (isOffline ? new TypeError("offline") : undefined));
  const store = await RecordStore.open(randomId());
  const outbox = new Outbox(send, store);
  await outbox.add(showing(0));
  const draining = outbox.drain();
  await outbox.clear();
  isOffline = false;
  await draining;
  expect([stored(), await store?.all()]).toEqual([[], []]);
});

test("a closing page sends its last records without waiting for a reply to the others", async () => {
  const send = vi.fn<(records: StampedRecord[]) => Promise<void>>(never);
  const outbox = new Outbox(send);
  await Promise.all([outbox.add(showing(0)), outbox.add(showing(1))]);
  outbox.flush();
  expect(send.mock.calls).toMatchObject([[[showing(0)]], [[showing(0), showing(1)]]]);
});

test("a lingering record is safe at once, and leaves with the next or when its time is up", async () => {
  const sizes: number[] = [];
  const { send } = server((records) => void sizes.push(records.length));
  const outbox = new Outbox(send, await RecordStore.open(randomId()));
  expect(await outbox.add(showing(0), 60_000)).toBe(true);
  expect(sizes).toEqual([]);
  await outbox.add(showing(1));
  await outbox.add(showing(2), 20);
  await vi.waitFor(() => expect(sizes).toEqual([2, 1]));
});

test("an answer takes lingering records along, and leaves later ones to linger", async () => {
  const replies: (() => void)[] = [];
  const send = vi.fn<(records: StampedRecord[]) => Promise<void>>(
    () => new Promise((resolve) => replies.push(resolve)),
  );
  const outbox = new Outbox(send);
  await outbox.add(showing(0), 60_000);
  const delivery = outbox.addAndDeliver(showing(1));
  await outbox.add(showing(2), 60_000);
  replies[0]?.();
  await delivery;
  expect(send.mock.calls).toMatchObject([[[showing(0), showing(1)]]]);
});

test("records that both the server and the store have are not held in memory", async () => {
  const { send, stored, forget } = server();
  const store = await RecordStore.open(randomId());
  const outbox = new Outbox(send, store);
  for (const index of [0, 1, 2]) await outbox.addAndDeliver(showing(index));
  await outbox.recover();
  await store?.clear();
  forget();
  await outbox.resendAll();
  expect(stored()).toEqual([]);
});

test("without storage, acknowledged records can still be sent again", async () => {
  const { send, stored, forget } = server();
  const outbox = new Outbox(send);
  await outbox.addAndDeliver(showing(0));
  forget();
  await outbox.resendAll();
  expect(stored()).toMatchObject([showing(0)]);
});

test("without storage, the caller is told that a record is not yet safe", async () => {
  expect(await new Outbox(never).add(showing(0))).toBe(false);
});

test("a comment is made storable, and otherwise left alone", async () => {
  const { send, stored } = server();
  const outbox = new Outbox(send);
  await outbox.add({ kind: "comment", response: "é😀\0\ud83d" });
  await outbox.drain();
  expect(stored()).toMatchObject([{ response: "é😀\ufffd\ufffd" }]);
});
