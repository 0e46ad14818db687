/** The rating and comment, then the debrief and the code. */

import { ending, settle } from "./ending";
import { button, endWith } from "./notices";
import { MAX_TEXT_LENGTH } from "./outbox";
import type { Outcome, Run } from "./payloads";
import { form, radios, showPosition, type Timeline } from "./screens";
import type { Session } from "./session";
import { text } from "./texts";

export function closingQuestions(session: Session, run: Run): Timeline {
  const rating = run.questions.find((question) => question.kind === "rating");
  if (!rating || run.progress.settled_questions.includes(rating.step)) return [];
  const page = `
    ${radios("rating", text("rating_question"), rating.options, "scale")}
    <p class="scale-ends"><span>${text("rating_low")}</span><span>${text("rating_high")}</span></p>
    <label class="comment">${text("comment_question")}
      <textarea name="comment" rows="4" maxlength="${MAX_TEXT_LENGTH}"></textarea>
    </label>`;
  const submit = async (values: Record<string, string>) => {
    const comment = values.comment?.trim();
    // The comment goes first, because the rating is what marks this page as done.
    if (comment) await session.record({ kind: "comment", response: comment });
    const response = rating.options[Number(values.rating)] ?? "";
    await session.record({ kind: "rating", step: rating.step, response });
  };
  return [{ ...form(page, submit), on_start: () => showPosition("", 1) }];
}

/** Asking to finish changes nothing in a run that has something left to do. */
export async function hasEnded(session: Session): Promise<boolean> {
  const asking = session.outbox.drain().then(() => session.ask<Outcome>("finish", {}));
  return (await session.whileSaving(asking)).status !== "in_progress";
}

export async function conclude(session: Session): Promise<void> {
  const outcome = await session.whileSaving(finish(session));
  await settle(session, outcome);
  if (outcome.status === "finished" || outcome.status === "incomplete") {
    showPosition("", 1);
    // A claim code here could be taken for the completion code, which comes next.
    await endWith(text("debrief") + button("continue_button"), "");
  }
  await endWith(ending(session, outcome), "");
}

async function finish(session: Session): Promise<Outcome> {
  await session.outbox.drain();
  const outcome = await session.ask<Outcome>("finish", {});
  if (!["in_progress", "incomplete", "timed_out"].includes(outcome.status)) return outcome;
  await session.outbox.resendAll();
  return session.ask<Outcome>("finish", { accept_incomplete: true });
}
