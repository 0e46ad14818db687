/** The participant can stop at any point, and have their answers deleted even after the end. */

import { retryNow } from "./api";
import { ending, settle } from "./ending";
import { find } from "./html";
import { recall, remember } from "./memory";
import { ask, button, dropQuestion, PATIENT_WAIT_MS, takeOver, waiting } from "./notices";
import type { Enrolment, Outcome } from "./payloads";
import type { Session } from "./session";
import { text } from "./texts";
import { unshielded } from "./timing/cover";

const [STAY, KEEP, ERASE] = ["stay_button", "withdraw_keep_button", "withdraw_erase_button"];
const SCOPE_TEXTS: Partial<Record<Enrolment["erasure_scope"], string>> = {
  both_parts: "erases_both_parts",
  follow_up_only: "erases_follow_up_only",
  none: "cannot_erase",
};

/** What they have chosen. Erasure may still follow a choice to keep the answers. */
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

export function endOfferOfWithdrawal(): void {
  find(document, "#withdraw", HTMLButtonElement).hidden = true;
  dropQuestion();
}

/** A choice that never reached the server is honoured before anything else is sent. */
export async function resumeWithdrawal(session: Session): Promise<void> {
  const choice = recall("withdrawal", session.token);
  if (choice) await withdraw(session, choice);
}

export function hasChosenToWithdraw(): boolean {
  return latestChoice !== undefined;
}

/** The question only covers the task, which is found as it was left. */
async function askChoice(session: Session): Promise<string> {
  await unshielded();
  const scope = session.enrolment.erasure_scope;
  const choices = [
    STAY,
    ...(session.hasEnded || latestChoice ? [] : [KEEP]),
    ...(scope === "none" ? [] : [ERASE]),
  ];
  const scopeText = SCOPE_TEXTS[scope];
  const askedAtMs = performance.now();
  const choice = await ask(text("withdraw_question") + (scopeText ? text(scopeText) : ""), choices);
  if (choice === STAY) session.notePause(performance.now() - askedAtMs);
  else session.stop();
  dropQuestion();
  lastFocused?.focus({ preventScroll: true });
  return choice;
}

async function withdraw(session: Session, choice: string): Promise<void> {
  if (choice === latestChoice) return;
  latestChoice = choice;
  remember("withdrawal", session.token, choice);
  takeOver(waiting(text("loading")));
  const impatience = setTimeout(() => {
    const html = text("connection_trouble") + text("withdrawal_waiting") + button("retry_button");
    if (choice === latestChoice) takeOver(html)?.addEventListener("click", retryNow);
  }, PATIENT_WAIT_MS);
  const outcome = await send(session, choice).finally(() => clearTimeout(impatience));
  if (choice !== latestChoice) return;
  remember("withdrawal", session.token, null);
  await settle(session, outcome);
  takeOver(ending(session, outcome), "");
}

async function send(session: Session, choice: string): Promise<Outcome> {
  await (choice === ERASE ? session.outbox.clear() : session.outbox.drain());
  try {
    return await session.ask<Outcome>("withdrawal", { erase: choice === ERASE });
  } catch (error) {
    // The server has refused, and would do so again at every reload.
    latestChoice = undefined;
    remember("withdrawal", session.token, null);
    throw error;
  }
}
