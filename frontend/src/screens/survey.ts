/** Asks the researcher's own questions, before or after the task. */

import type { Session } from "../session";
import { MAX_TEXT_LENGTH } from "../transport/outbox";
import type { Question, Run } from "../transport/payloads";
import { escapeHtml } from "./html";
import { formStep, inputGroup, type Timeline } from "./steps";
import { text } from "./texts";

/** These two must match experiments/paradigms/common/survey.py. */
const SEPARATOR = " | ";
const LARGEST_NUMBER = 1e12;

export function survey(session: Session, run: Run, asked: "before" | "after"): Timeline {
  const questions = run.questions.filter(
    ({ kind, is_closing, step }) =>
      kind === "survey" &&
      is_closing === (asked === "after") &&
      !run.progress.settled_questions.includes(step),
  );
  if (questions.length === 0) return [];
  const page = `<div class="survey"><h1>${text("survey_heading")}</h1>${questions.map(fieldHtml).join("")}</div>`;
  const submit = async (values: Record<string, string>) => {
    for (const each of questions) {
      await session.record({ kind: "survey", step: each.step, response: readAnswer(each, values) });
    }
  };
  return [{ ...formStep(page, submit), on_load: requireOneTick }];
}

function fieldHtml({ step, prompt, form, options, is_required }: Question): string {
  const label = escapeHtml(prompt) + (is_required ? "" : ` ${text("optional_label")}`);
  const required = is_required ? "required" : "";
  if (form === "one choice") {
    return inputGroup(
      label,
      options,
      (i) => `type="radio" name="${step}" value="${i}" ${required}`,
    );
  }
  if (form === "several choices") {
    return inputGroup(label, options, (i) => `type="checkbox" name="${step}.${i}" ${required}`);
  }
  const limits = `min="${-LARGEST_NUMBER}" max="${LARGEST_NUMBER}"`;
  const input =
    form === "number"
      ? `<input type="number" step="any" ${limits} name="${step}" ${required}>`
      : `<textarea rows="2" maxlength="${MAX_TEXT_LENGTH}" name="${step}" ${required}></textarea>`;
  return `<label class="field-label">${label}${input}</label>`;
}

function readAnswer({ step, form, options }: Question, values: Record<string, string>): string {
  const value = values[step] ?? "";
  if (form === "several choices") {
    return options.filter((_, index) => `${step}.${index}` in values).join(SEPARATOR);
  }
  if (form === "text" || value === "") return value;
  if (form === "one choice") return options[Number(value)] ?? "";
  // A browser also accepts 1e3 and .5, so the number is written out in full.
  return Number(value).toLocaleString("en", { useGrouping: false, maximumFractionDigits: 15 });
}

/** HTML can require each checkbox, but not one out of several. */
function requireOneTick(): void {
  for (const group of document.querySelectorAll("fieldset:has([type=checkbox][required])")) {
    const boxes = [...group.querySelectorAll("input")];
    group.addEventListener("change", () => {
      for (const box of boxes) box.required = !boxes.some((each) => each.checked);
    });
  }
}
