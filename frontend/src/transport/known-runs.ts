/** Remembers the runs that this browser has under way, and cleans up after those that are over. */

import { request, ApiError } from "./api";
import { randomId } from "./ids";
import { readLocal, tokensWith, writeLocal } from "./local-storage";
import { Outbox } from "./outbox";
import type { Enrolment } from "./payloads";
import { RecordStore } from "./record-store";

/** A lab's station is shared, so it stores this marker in place of anyone's enrolment. */
const AT_STATION = "station";

export function rememberRun(enrolment: Enrolment, isAtStation: boolean): void {
  const isShared = isAtStation || readLocal("place", enrolment.token) === AT_STATION;
  const place = isShared ? AT_STATION : JSON.stringify({ link: currentLink(), enrolment });
  writeLocal("place", enrolment.token, place);
}

/** Finds this link's run, so that its claim code can be shown when the server does not answer. */
export function recallRun(): Enrolment | undefined {
  return tokensWith("place")
    .flatMap((token) => readLocal("place", token) ?? [])
    .filter((place) => place !== AT_STATION)
    .map((place) => JSON.parse(place) as { link: string; enrolment: Enrolment })
    .find(({ link }) => link === currentLink())?.enrolment;
}

/** Forgets everything about a run except a choice to withdraw that has yet to reach the server. */
export async function forgetRun(token: string, outbox: Outbox): Promise<void> {
  await outbox.clear();
  writeLocal("calibration", token, null);
  writeLocal("place", token, null);
}

/** A run can be closed without its page, as when a station goes on to the next person. */
export async function cleanUpClosedRuns(ownToken?: string): Promise<void> {
  const atStations = tokensWith("place").filter(
    (token) => readLocal("place", token) === AT_STATION,
  );
  for (const token of new Set([...atStations, ...tokensWith("withdrawal")])) {
    if (token === ownToken) continue;
    const reply = await request("participation/progress", token).catch((error: unknown) => error);
    if (!(reply instanceof ApiError)) continue;
    const outbox = new Outbox(
      (records) => request("participation/records", token, { window: randomId(), records }),
      await RecordStore.open(token),
    );
    // Any other refusal means that the server has no such run to store records for.
    if (reply.code === "run_closed") await outbox.recover();
    await cleanUpClosedRun(token, outbox);
  }
}

/** A closed run still takes records, so any that are waiting go first. */
export async function cleanUpClosedRun(token: string, outbox: Outbox): Promise<void> {
  writeLocal("withdrawal", token, null);
  await outbox.drain();
  await forgetRun(token, outbox);
}

function currentLink(): string {
  return location.pathname + location.search;
}
