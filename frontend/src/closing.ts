/** The rating and comment, then the debrief and the code. */

import { escape } from "./html";
import { button, code, endWith, handBack } from "./notices";
import { MAX_TEXT_LENGTH } from "./outbox";
import type { Outcome, Run } from "./payloads";
import { form, radios, showPosition, type Timeline } from "./screens";
import type { Session } from "./session";
import { text, when } from "./texts";
import { endOfferOfWithdrawal } from "./withdrawal";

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

export async function conclude(session: Session): Promise<void> {
  const outcome = await session.whileSaving(finish(session));
  const hasLeft = outcome.status === "withdrawn" || outcome.status === "erased";
  session.hasEnded = true;
  if (outcome.is_erased) endOfferOfWithdrawal();
  if (outcome.status === "finished" || hasLeft) await session.outbox.clear();
  if (outcome.status === "finished" || outcome.status === "incomplete") {
    showPosition("", 1);
    await endWith(text("debrief") + button("continue_button"));
  }
  const ending = text(outcome.is_erased ? "erased" : outcome.status) + code(outcome.code ?? "");
  const debrief = hasLeft ? `<hr>${text("debrief")}` : "";
  await endWith(ending + invitation(outcome) + handBack(outcome.hand_back) + debrief);
}

function invitation({ invitation }: Outcome): string {
  if (!invitation) return "";
  const times = { opens: when(invitation.opens_at), closes: when(invitation.closes_at) };
  const url = escape(location.origin + invitation.link);
  return `${text("invitation", times)}<p class="link" dir="ltr"><a href="${url}">${url}</a></p>`;
}

async function finish(session: Session): Promise<Outcome> {
  await session.outbox.drain();
  const outcome = await session.ask<Outcome>("finish", {});
  if (!["in_progress", "incomplete", "timed_out"].includes(outcome.status)) return outcome;
  await session.outbox.resendAll();
  return session.ask<Outcome>("finish", { accept_incomplete: true });
}
