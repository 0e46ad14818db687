/** Builds the last page of a run, however it ended. */

import type { Session } from "../session";
import { forgetRun } from "../transport/known-runs";
import type { Outcome } from "../transport/payloads";
import { escapeHtml, find } from "./html";
import { codeHtml, handBackHtml } from "./notices";
import { formatDateTime, text } from "./texts";

/** Once a run has ended the server has all that it will get, so the browser keeps nothing. */
export async function markEnded(session: Session, outcome: Outcome): Promise<void> {
  session.hasEnded = true;
  if (outcome.is_erased) find(document, "#withdraw", HTMLElement).hidden = true;
  await forgetRun(session.token, session.outbox);
}

export function outcomeHtml(session: Session, outcome: Outcome): string {
  const { status, is_erased } = outcome;
  const isFirstPartKept = is_erased && session.enrolment.erasure_scope === "follow_up_only";
  const hasLeft = status === "withdrawn" || status === "erased";
  return [
    // Each usual ending leads up to a code, and unlinking a person deletes theirs.
    outcome.code
      ? text(is_erased ? "erased" : status) + codeHtml(outcome.code)
      : text(is_erased ? "erased_without_code" : "ended_without_code"),
    isFirstPartKept && status === "withdrawn" ? text("erases_follow_up_only") : "",
    invitation(outcome),
    handBackHtml(outcome.hand_back),
    hasLeft ? `<hr>${text("debrief")}` : "",
  ].join("");
}

function invitation({ invitation }: Outcome): string {
  if (!invitation) return "";
  const times = {
    opens: formatDateTime(invitation.opens_at),
    closes: formatDateTime(invitation.closes_at),
  };
  const url = escapeHtml(location.origin + invitation.link);
  return `${text("invitation", times)}<p class="link" dir="ltr"><a href="${url}">${url}</a></p>`;
}
