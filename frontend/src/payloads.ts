/** The API's requests and replies, as /api/schema/ defines them. */

export type Status =
  "in_progress" | "finished" | "incomplete" | "screened_out" | "timed_out" | "withdrawn" | "erased";

export interface Enrolment {
  token: string;
  claim_code: string;
  erasure_scope: "run" | "both_parts" | "follow_up_only" | "none";
}

export interface HandBack {
  url: string;
  method: "get" | "post";
  fields: Record<string, string>;
  site: string;
}

export interface Requirements {
  min_window_width_px: number;
  min_window_height_px: number;
  allow_mobile: boolean;
}

export interface Welcome {
  enrolment: Enrolment | null;
  design_version: number;
  requirements: Requirements;
  exits: Partial<Record<"no_consent" | "wrong_device", HandBack>>;
  skips_consent: boolean;
  texts: Record<string, string>;
}

export interface Question {
  step: string;
  kind: string;
  prompt: string;
  options: string[];
  form: "one choice" | "several choices" | "number" | "text";
  is_required: boolean;
  is_closing: boolean;
}

export interface Progress {
  next_trial: number;
  interrupted_trials: number[];
  feedback: Record<number, { correct: boolean; answer: string }>;
  feedback_read: number[];
  exposure_ms: Record<string, number>;
  flashes_shown: string[];
  settled_questions: string[];
  failed_questions: string[];
  skipped_phases: string[];
}

export interface Pool {
  examples: { trial_index: number; label: string }[];
}

export interface Run {
  status: Status;
  paradigm: string;
  texts: Record<string, string>;
  questions: Question[];
  trial_count: number;
  plan: unknown;
  progress: Progress;
}

export interface Presentation {
  measured_ms: number;
  frames: number;
  refresh_hz: number;
  clock: "presentation" | "animation_frame";
  fixation_ms: number;
  blank_ms: number;
  mask_ms?: number;
  longest_frame_ms: number;
  tab_hidden: boolean;
}

export interface Answer {
  response: string;
  rt_ms: number;
  input_method: "keyboard" | "pointer" | "script";
  height_deg?: number;
  presentation: Presentation | { tab_hidden: boolean };
}

export type NewRecord =
  | ({ kind: "trial"; trial_index: number } & Answer)
  | { kind: "page_opened" | "tab_hidden" | "tab_shown" }
  | { kind: "showing"; trial_index: number }
  | { kind: "feedback"; trial_index: number; duration_ms: number; step?: "interrupted" }
  | { kind: "pause"; trial_index?: number; duration_ms: number }
  | {
      kind: "review";
      step: string;
      trial_index: number;
      before_trial_index: number;
      beside_trial_index: number | null;
    }
  | {
      kind: "exposure" | "flash" | "teaching_time" | "review_time";
      step: string;
      duration_ms: number;
    }
  | {
      kind: "calibration" | "survey" | "comprehension" | "flash_report" | "rating";
      step: string;
      response: string;
    }
  | { kind: "comment" | "error"; response: string };

export type StampedRecord = NewRecord & { id: string; at: string };

export interface Receipt {
  status: Status;
  is_current_window: boolean;
}

export interface Outcome {
  status: Status;
  code: string | null;
  hand_back: HandBack | null;
  is_erased: boolean;
  invitation: { link: string; opens_at: string; closes_at: string } | null;
}
