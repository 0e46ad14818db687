/** The researcher's own questions. */

import { escape } from "./html";
import { MAX_TEXT_LENGTH } from "./outbox";
import type { Question, Run } from "./payloads";
import { choices, form, type Timeline } from "./screens";
import type { Session } from "./session";
import { text } from "./texts";

/** As experiments/paradigms/common/survey.py has it. */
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
  const page = `<div class="survey"><h1>${text("survey_heading")}</h1>${questions.map(field).join("")}</div>`;
  const submit = async (values: Record<string, string>) => {
    for (const each of questions) {
      await session.record({ kind: "survey", step: each.step, response: answer(each, values) });
    }
  };
  return [{ ...form(page, submit), on_load: requireOneTick }];
}

function field({ step, prompt, form, options, is_required }: Question): string {
  const label = escape(prompt) + (is_required ? "" : ` ${text("optional_label")}`);
  const required = is_required ? "required" : "";
  if (form === "one choice") {
    return choices(label, options, (i) => `type="radio" name="${step}" value="${i}" ${required}`);
  }
  if (form === "several choices") {
    return choices(label, options, (i) => `type="checkbox" name="${step}.${i}" ${required}`);
  }
  const limits = `min="${-LARGEST_NUMBER}" max="${LARGEST_NUMBER}"`;
  const input =
    form === "number"
      ? `<input type="number" step="any" ${limits} name="${step}" ${required}>`
      : `<textarea rows="2" maxlength="${MAX_TEXT_LENGTH}" name="${step}" ${required}></textarea>`;
  return `<label class="comment">${label}${input}</label>`;
}

function answer({ step, form, options }: Question, values: Record<string, string>): string {
  const value = values[step] ?? "";
  if (form === "several choices") {
    return options.filter((_, index) => `${step}.${index}` in values).join(SEPARATOR);
  }
  if (form === "text" || value === "") return value;
  if (form === "one choice") return options[Number(value)] ?? "";
  // A browser also takes 1e3 and .5.
  return Number(value).toLocaleString("en", { useGrouping: false, maximumFractionDigits: 15 });
}

/** A browser can require each box, and not one of several. */
function requireOneTick(): void {
  for (const group of document.querySelectorAll("fieldset:has([type=checkbox][required])")) {
    const boxes = [...group.querySelectorAll("input")];
    group.addEventListener("change", () => {
      for (const box of boxes) box.required = !boxes.some((each) => each.checked);
    });
  }
}
