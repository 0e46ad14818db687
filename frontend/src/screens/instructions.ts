/** Shows the instructions, then repeats the comprehension check until the server has settled it. */

import type { Session } from "../session";
import type { Run } from "../transport/payloads";
import { escapeHtml } from "./html";
import { formStep, radioGroup, textStep, type Timeline } from "./steps";
import { text } from "./texts";

export function instructions(session: Session, run: Run): Timeline {
  let progress = run.progress;
  const checks = run.questions.filter((question) => question.kind === "comprehension");
  const unsettled = () =>
    checks.filter((check) => !progress.settled_questions.includes(check.step));
  if (unsettled().length === 0) {
    const hasBegun = progress.next_trial > 0 || Object.keys(progress.exposure_ms).length > 0;
    return hasBegun || progress.skipped_phases.includes("Instructions") || checks.length > 0
      ? []
      : [textStep(text("instructions"))];
  }

  const page = () => {
    const isRetry = progress.failed_questions.length > 0;
    return `
      <h1>${text("comprehension_heading")}</h1>
      ${isRetry ? `<p class="alert" role="alert">${text("comprehension_retry")}</p>` : ""}
      <details ${isRetry ? "open" : ""}>
        <summary>${text("reread_instructions")}</summary>${text("instructions")}
      </details>
      ${unsettled()
        .map((check) => radioGroup(check.step, escapeHtml(check.prompt), check.options))
        .join("")}`;
  };
  const submit = async (values: Record<string, string>) => {
    for (const { step, options } of unsettled()) {
      const response = options[Number(values[step])] ?? "";
      await session.record({ kind: "comprehension", step, response });
    }
    progress = await session.progress();
  };
  return [
    textStep(text("instructions")),
    { timeline: [formStep(page, submit)], loop_function: () => unsettled().length > 0 },
  ];
}
