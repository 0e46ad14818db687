/** The instructions and the comprehension check. */

import { escape } from "./html";
import type { Run } from "./payloads";
import { form, radios, reading, type Timeline } from "./screens";
import type { Session } from "./session";
import { text } from "./texts";

export function opening(session: Session, run: Run): Timeline {
  let progress = run.progress;
  const checks = run.questions.filter((question) => question.kind === "comprehension");
  const open = () => checks.filter((check) => !progress.settled_questions.includes(check.step));
  if (open().length === 0) {
    const hasBegun = progress.next_trial > 0 || Object.keys(progress.exposure_ms).length > 0;
    return hasBegun || progress.skipped_phases.includes("Instructions") || checks.length > 0
      ? []
      : [reading(text("instructions"))];
  }

  const page = () => {
    const isRetry = progress.failed_questions.length > 0;
    return `
      <h1>${text("comprehension_heading")}</h1>
      ${isRetry ? `<p class="alert" role="alert">${text("comprehension_retry")}</p>` : ""}
      <details ${isRetry ? "open" : ""}>
        <summary>${text("reread_instructions")}</summary>${text("instructions")}
      </details>
      ${open()
        .map((check) => radios(check.step, escape(check.prompt), check.options))
        .join("")}`;
  };
  const submit = async (values: Record<string, string>) => {
    for (const { step, options } of open()) {
      const response = options[Number(values[step])] ?? "";
      await session.record({ kind: "comprehension", step, response });
    }
    progress = await session.progress();
  };
  return [
    reading(text("instructions")),
    { timeline: [form(page, submit)], loop_function: () => open().length > 0 },
  ];
}
