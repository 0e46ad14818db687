/** The participant can stop at any point, and have their answers deleted even after the end. */

import { find } from "./html";
import { recall, remember } from "./memory";
import { takeOver } from "./notices";
import type { Session } from "./session";
import { text } from "./texts";

const [STAY, KEEP, ERASE] = ["stay_button", "withdraw_keep_button", "withdraw_erase_button"];
const PATIENT_WAIT_MS = 5000;

export function offerWithdrawal(session: Session): void {
  const button = find(document, "#withdraw", HTMLButtonElement);
  button.hidden = false;
  button.onclick = () => {
    button.hidden = true;
    void ask(session);
  };
}

export function endOfferOfWithdrawal(): void {
  find(document, "#withdraw", HTMLButtonElement).hidden = true;
}

/** A choice that never reached the server is honoured before anything else is sent. */
export async function resumeWithdrawal(session: Session): Promise<void> {
  const choice = recall(keyOf(session));
  if (choice) await withdraw(session, choice);
}

/** Asking stops the task as a reload would, so going back resumes it by the same rules. */
async function ask(session: Session): Promise<void> {
  session.stop();
  const choices = session.hasEnded ? [STAY, ERASE] : [STAY, KEEP, ERASE];
  const choice = await takeOver(text("withdraw_question"), choices);
  void takeOver(`<p class="waiting">${text("loading")}</p>`);
  setTimeout(() => void takeOver(text("connection_trouble")), PATIENT_WAIT_MS);
  await (choice === STAY ? session.outbox.drain() : withdraw(session, choice));
  location.reload();
}

async function withdraw(session: Session, choice: string): Promise<void> {
  remember(keyOf(session), choice);
  await (choice === ERASE ? session.outbox.clear() : session.outbox.drain());
  await session.ask("withdrawal", { erase: choice === ERASE });
  remember(keyOf(session), null);
}

function keyOf(session: Session): string {
  return `withdrawal-${session.token}`;
}
