/** The runs that this browser has under way, and the clearing up after those that are over. */

import { call, Refusal } from "./api";
import { randomId } from "./ids";
import { recall, remember, tokensWith } from "./memory";
import { Outbox } from "./outbox";
import type { Enrolment } from "./payloads";
import { Shelf } from "./shelf";

/** A lab's station is shared, so it must never show a run without the server's word. */
const AT_STATION = "station";

export function rememberRun(enrolment: Enrolment, isAtStation: boolean): void {
  const isShared = isAtStation || recall("place", enrolment.token) === AT_STATION;
  const place = isShared ? AT_STATION : JSON.stringify({ link: currentLink(), enrolment });
  remember("place", enrolment.token, place);
}

/** The run under way at this link. It gives someone their code when the server does not answer. */
export function recallRun(): Enrolment | undefined {
  return tokensWith("place")
    .flatMap((token) => recall("place", token) ?? [])
    .filter((place) => place !== AT_STATION)
    .map((place) => JSON.parse(place) as { link: string; enrolment: Enrolment })
    .find(({ link }) => link === currentLink())?.enrolment;
}

/** Forgets all but a choice to withdraw, which has yet to reach the server. */
export async function forgetRun(token: string, outbox: Outbox): Promise<void> {
  await outbox.clear();
  remember("calibration", token, null);
  remember("place", token, null);
}

/** A run can be closed without its page, as when a station goes on to the next person. */
export async function clearUpClosedRuns(ownToken?: string): Promise<void> {
  const atStations = tokensWith("place").filter((token) => recall("place", token) === AT_STATION);
  for (const token of new Set([...atStations, ...tokensWith("withdrawal")])) {
    if (token === ownToken) continue;
    const reply = await call("participation/progress", token).catch((error: unknown) => error);
    if (!(reply instanceof Refusal)) continue;
    const outbox = new Outbox(
      (records) => call("participation/records", token, { window: randomId(), records }),
      await Shelf.open(token),
    );
    // Any other refusal means that the server has no such run to store records for.
    if (reply.code === "run_closed") await outbox.recover();
    await clearUpClosedRun(token, outbox);
  }
}

/** A closed run still takes records, so any that are waiting go first. */
export async function clearUpClosedRun(token: string, outbox: Outbox): Promise<void> {
  remember("withdrawal", token, null);
  await outbox.drain();
  await forgetRun(token, outbox);
}

function currentLink(): string {
  return location.pathname + location.search;
}
