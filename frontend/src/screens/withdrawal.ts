/** The participant can stop at any point, and have their answers deleted even after the end. */

import type { Session } from "../session";
import { afterProtectedStimulus } from "../timing/visibility";
import { retryNow } from "../transport/api";
import { readLocal, writeLocal } from "../transport/local-storage";
import type { Enrolment, Outcome } from "../transport/payloads";
import { find } from "./html";
import * as notices from "./notices";
import { markEnded, outcomeHtml } from "./outcome";
import { text } from "./texts";

const [STAY, KEEP, ERASE] = ["stay_button", "withdraw_keep_button", "withdraw_erase_button"];
const SCOPE_TEXTS: Partial<Record<Enrolment["erasure_scope"], string>> = {
  both_parts: "erases_both_parts",
  follow_up_only: "erases_follow_up_only",
  none: "cannot_erase",
};

/** A choice to erase the answers may still follow a choice to keep them. */
let latestChoice: string | undefined;
let lastFocused: HTMLElement | undefined;

export function offerWithdrawal(session: Session, onError: (error: unknown) => void): void {
  const link = find(document, "#withdraw", HTMLButtonElement);
  link.hidden = false;
  link.onclick = () => {
    if (link.ariaExpanded === "true") return;
    link.ariaExpanded = "true";
    askChoice(session)
      .finally(() => (link.ariaExpanded = "false"))
      .then((choice) => (choice === STAY ? undefined : withdraw(session, choice)))
      .catch(onError);
  };
  find(document, "#task", HTMLElement).addEventListener("focusin", ({ target }) => {
    if (target instanceof HTMLElement) lastFocused = target;
  });
}

export function hideWithdrawal(): void {
  find(document, "#withdraw", HTMLButtonElement).hidden = true;
  notices.hideQuestion();
}

/** A choice that never reached the server is honoured before anything else is sent. */
export async function resumeWithdrawal(session: Session): Promise<void> {
  const choice = readLocal("withdrawal", session.token);
  if (choice) await withdraw(session, choice);
}

export function hasChosenToWithdraw(): boolean {
  return latestChoice !== undefined;
}

/** The question only covers the task, so going back finds the task as it was left. */
async function askChoice(session: Session): Promise<string> {
  await afterProtectedStimulus();
  const scope = session.enrolment.erasure_scope;
  const choices = [
    STAY,
    ...(session.hasEnded || latestChoice ? [] : [KEEP]),
    ...(scope === "none" ? [] : [ERASE]),
  ];
  const scopeText = SCOPE_TEXTS[scope];
  const question = text("withdraw_question") + (scopeText ? text(scopeText) : "");
  const askedAtMs = performance.now();
  const choice = await notices.showQuestion(question, choices);
  if (choice === STAY) session.recordPause(performance.now() - askedAtMs);
  else session.stop();
  notices.hideQuestion();
  lastFocused?.focus({ preventScroll: true });
  return choice;
}

async function withdraw(session: Session, choice: string): Promise<void> {
  if (choice === latestChoice) return;
  latestChoice = choice;
  writeLocal("withdrawal", session.token, choice);
  notices.showFinalEnding(notices.waitingHtml(text("loading")));
  const retryNotice = setTimeout(() => {
    const html =
      text("connection_trouble") + text("withdrawal_waiting") + notices.buttonHtml("retry_button");
    if (choice === latestChoice) notices.showFinalEnding(html)?.addEventListener("click", retryNow);
  }, notices.RETRY_NOTICE_AFTER_MS);
  const outcome = await send(session, choice).finally(() => clearTimeout(retryNotice));
  if (choice !== latestChoice) return;
  writeLocal("withdrawal", session.token, null);
  await markEnded(session, outcome);
  notices.showFinalEnding(outcomeHtml(session, outcome), "");
}

async function send(session: Session, choice: string): Promise<Outcome> {
  await (choice === ERASE ? session.outbox.clear() : session.outbox.drain());
  try {
    return await session.request<Outcome>("withdrawal", { erase: choice === ERASE });
  } catch (error) {
    // The server has refused, and would do so again at every reload.
    latestChoice = undefined;
    writeLocal("withdrawal", session.token, null);
    throw error;
  }
}
