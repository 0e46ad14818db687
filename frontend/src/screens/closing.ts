/** A run closes with a rating and a comment, then the debrief and the completion code. */

import type { Session } from "../session";
import { MAX_TEXT_LENGTH } from "../transport/outbox";
import type { Outcome, Run } from "../transport/payloads";
import { buttonHtml, showEnding } from "./notices";
import { markEnded, outcomeHtml } from "./outcome";
import { formStep, radioGroup, showPosition, type Timeline } from "./steps";
import { text } from "./texts";

export function closingQuestions(session: Session, run: Run): Timeline {
  const rating = run.questions.find((question) => question.kind === "rating");
  if (!rating || run.progress.settled_questions.includes(rating.step)) return [];
  const page = `
    ${radioGroup("rating", text("rating_question"), rating.options, "scale")}
    <p class="scale-ends"><span>${text("rating_low")}</span><span>${text("rating_high")}</span></p>
    <label class="field-label">${text("comment_question")}
      <textarea name="comment" rows="4" maxlength="${MAX_TEXT_LENGTH}"></textarea>
    </label>`;
  const submit = async (values: Record<string, string>) => {
    const comment = values.comment?.trim();
    // The comment goes first, because the rating is what marks this page as done.
    if (comment) await session.record({ kind: "comment", response: comment });
    const response = rating.options[Number(values.rating)] ?? "";
    await session.record({ kind: "rating", step: rating.step, response });
  };
  return [{ ...formStep(page, submit), on_start: () => showPosition("", 1) }];
}

/** Asks the server to finish the run, which changes nothing if any work is left. */
export async function hasEnded(session: Session): Promise<boolean> {
  const outcome = session.outbox.drain().then(() => session.request<Outcome>("finish", {}));
  return (await session.whileSaving(outcome)).status !== "in_progress";
}

export async function finishRun(session: Session): Promise<void> {
  const outcome = await session.whileSaving(finish(session));
  await markEnded(session, outcome);
  if (outcome.status === "finished" || outcome.status === "incomplete") {
    showPosition("", 1);
    // No claim code is shown, since it could be taken for the completion code that comes next.
    await showEnding(text("debrief") + buttonHtml("continue_button"), "");
  }
  await showEnding(outcomeHtml(session, outcome), "");
}

async function finish(session: Session): Promise<Outcome> {
  await session.outbox.drain();
  const outcome = await session.request<Outcome>("finish", {});
  if (!["in_progress", "incomplete", "timed_out"].includes(outcome.status)) return outcome;
  await session.outbox.resendAll();
  return session.request<Outcome>("finish", { accept_incomplete: true });
}
