/** The last page of a run, however it ended. */

import { escape, find } from "./html";
import { code, handBack } from "./notices";
import type { Outcome } from "./payloads";
import { forgetRun } from "./runs";
import type { Session } from "./session";
import { text, when } from "./texts";

/** The server has all that it will get, so the browser need keep nothing. */
export async function settle(session: Session, outcome: Outcome): Promise<void> {
  session.hasEnded = true;
  if (outcome.is_erased) find(document, "#withdraw", HTMLElement).hidden = true;
  await forgetRun(session.token, session.outbox);
}

export function ending(session: Session, outcome: Outcome): string {
  const { status, is_erased } = outcome;
  const isFirstPartKept = is_erased && session.enrolment.erasure_scope === "follow_up_only";
  const hasLeft = status === "withdrawn" || status === "erased";
  return [
    text(is_erased ? "erased" : status),
    code(outcome.code ?? ""),
    isFirstPartKept && status === "withdrawn" ? text("erases_follow_up_only") : "",
    invitation(outcome),
    handBack(outcome.hand_back),
    hasLeft ? `<hr>${text("debrief")}` : "",
  ].join("");
}

function invitation({ invitation }: Outcome): string {
  if (!invitation) return "";
  const times = { opens: when(invitation.opens_at), closes: when(invitation.closes_at) };
  const url = escape(location.origin + invitation.link);
  return `${text("invitation", times)}<p class="link" dir="ltr"><a href="${url}">${url}</a></p>`;
}
