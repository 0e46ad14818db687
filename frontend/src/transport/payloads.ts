/** Names the API's payloads. `npm run typecheck` first generates their types from the server's. */

import type { components } from "../../../build/api-schema";

export type Schemas = components["schemas"];

export type Device = Schemas["Device"];
export type DeviceRequirements = Schemas["DeviceRequirements"];
export type Enrolment = Schemas["Enrolment"];
export type Feedback = Schemas["Feedback"];
export type HandBack = Schemas["HandBack"];
export type HistoryPool = Schemas["HistoryPool"];
export type ImagePlace = Schemas["ImagePlace"];
export type Outcome = Schemas["Outcome"];
export type Progress = Schemas["Progress"];
export type Question = Schemas["OpenQuestion"];
export type Receipt = Schemas["Receipt"];
export type Rest = Schemas["Rest"];
export type Run = Schemas["Run"];
export type TrialToShow = Schemas["TrialToShow"];
export type Welcome = Schemas["Welcome"];

export type TrialRecord = Omit<Schemas["TrialRecord"], "id" | "at">;
type EventRecord = Omit<Schemas["EventRecord"], "id" | "at">;

export type Answer = Omit<TrialRecord, "kind" | "trial_index">;
/** The server has a default for every field of an event except its kind. */
export type NewRecord = TrialRecord | (Pick<EventRecord, "kind"> & Partial<EventRecord>);
/** The outbox stamps each record with an id and a time. */
export type StampedRecord = NewRecord & Pick<Schemas["EventRecord"], "id" | "at">;
