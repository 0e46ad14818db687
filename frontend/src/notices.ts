/** Messages that take the place of the task: waits, and the pages on which a visit ends. */

import { retryNow } from "./api";
import { escape, find } from "./html";
import type { HandBack } from "./payloads";
import { text } from "./texts";
import { setCover } from "./timing/cover";

const QUIET_WAIT_MS = 400;
export const PATIENT_WAIT_MS = 5000;

/** A question lies over an ending, and an ending over a wait. Each is kept while it is covered. */
const cards: Partial<Record<"question" | "ending" | "wait", HTMLElement>> = {};
let isTakenOver = false;
let latestWait: symbol | undefined;
let claimCode: string | undefined;

function show(layer: keyof typeof cards, html: string | undefined): HTMLButtonElement[] {
  const card = document.createElement("div");
  card.className = "card";
  card.innerHTML = html ?? "";
  cards[layer] = html === undefined ? undefined : card;
  const top = cards.question ?? cards.ending ?? cards.wait;
  const notice = find(document, "#notice", HTMLElement);
  if (!top) notice.replaceChildren();
  else if (!top.isConnected) {
    notice.replaceChildren(top);
    notice.scrollTo(0, 0);
    if (top !== cards.wait) top.querySelector("button")?.focus({ preventScroll: true });
  }
  // The task keeps its layout but takes no input.
  find(document, "#task", HTMLElement).inert = top !== undefined;
  setCover("notice", top !== undefined);
  return [...card.querySelectorAll("button")];
}

/** From now on, every notice gives this code unless it says otherwise. */
export function useClaimCode(value: string | undefined): void {
  claimCode = value;
}

/** The claim code under the named text, or nothing for a visitor who has not enrolled. */
export function reference(name = "reference_code"): string {
  return claimCode ? text(name) + code(claimCode) : "";
}

export function button(name: string, type: "button" | "submit" = "button"): string {
  return `<p class="actions"><button type="${type}" class="jspsych-btn">${text(name)}</button></p>`;
}

export function code(value: string): string {
  return `<p class="code" translate="no">${escape(value)}</p>`;
}

export function isToStation(way?: HandBack): boolean {
  return way?.method === "get" && !way.site;
}

/** The way back to the recruiter, or to a lab's station. */
export function handBack(way?: HandBack | null): string {
  if (!way) return "";
  if (way.method === "get") {
    const label = isToStation(way)
      ? text("next_participant_button")
      : text("return_button", { site: way.site });
    return `<p class="actions">
      <a class="jspsych-btn" target="_self" href="${escape(way.url)}">${label}</a></p>`;
  }
  const fields = Object.entries(way.fields).map(
    ([name, value]) => `<input type="hidden" name="${escape(name)}" value="${escape(value)}">`,
  );
  return `<form method="post" target="_self" action="${escape(way.url)}">
    ${fields.join("")}${button("submit_button", "submit")}</form>`;
}

/** Replace the task for good. Resolves if the message has a button and it is pressed. */
export function endWith(html: string, codeHtml = reference()): Promise<unknown> {
  return isTakenOver ? new Promise(() => undefined) : pressOf(show("ending", html + codeHtml));
}

/** Like `endWith`, but no later ending replaces it. Returns its button, if it has one. */
export function takeOver(html: string, codeHtml = reference()): HTMLButtonElement | undefined {
  isTakenOver = true;
  return show("ending", html + codeHtml)[0];
}

/** Cover everything until `dropQuestion`. Resolves to the name of the button pressed. */
export function ask(html: string, buttonNames: string[]): Promise<string> {
  const buttons = buttonNames.map(
    (name) => `<button type="button" class="jspsych-btn" value="${name}">${text(name)}</button>`,
  );
  return pressOf(
    show("question", `${html}<p class="actions">${buttons.join("")}</p>${reference()}`),
  );
}

export function dropQuestion(): void {
  show("question", undefined);
}

export function endWithReload(name: string): void {
  void endWith(text(name) + button("reload_button")).then(() => location.reload());
}

/** Say so if `work` is slow, and offer a retry and the claim code if it is very slow. */
export async function waitFor<T>(work: Promise<T>, label: string): Promise<T> {
  const wait = (latestWait = Symbol());
  const trouble = () =>
    text("connection_trouble") + button("retry_button") + reference("claim_payment");
  const timers = [
    setTimeout(() => show("wait", waiting(label)), QUIET_WAIT_MS),
    setTimeout(
      () => show("wait", trouble())[0]?.addEventListener("click", retryNow),
      PATIENT_WAIT_MS,
    ),
  ];
  try {
    return await work;
  } finally {
    timers.forEach(clearTimeout);
    if (latestWait === wait) show("wait", undefined);
  }
}

export function waiting(label: string): string {
  return `<p class="waiting">${label}</p>`;
}

function pressOf(buttons: HTMLButtonElement[]): Promise<string> {
  return new Promise((resolve) => {
    for (const each of buttons) each.addEventListener("click", () => resolve(each.value));
  });
}
