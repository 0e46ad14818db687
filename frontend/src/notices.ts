/** Messages that take the place of the task: waits, and the pages on which a visit ends. */

import { retryNow } from "./api";
import { escape, find } from "./html";
import type { HandBack } from "./payloads";
import { text } from "./texts";

const QUIET_WAIT_MS = 400;
const PATIENT_WAIT_MS = 5000;

let isFinal = false;
let isTakenOver = false;
let latestWait: symbol | undefined;

function show(html: string | undefined): HTMLElement {
  const notice = find(document, "#notice", HTMLElement);
  notice.innerHTML = html === undefined ? "" : `<div class="card">${html}</div>`;
  // The task keeps its layout but takes no input.
  find(document, "#task", HTMLElement).inert = html !== undefined;
  return notice;
}

export function isCovered(): boolean {
  return document.querySelector("#task[inert]") !== null;
}

export function button(name: string, type: "button" | "submit" = "button"): string {
  return `<p class="actions"><button type="${type}" class="jspsych-btn">${text(name)}</button></p>`;
}

export function code(value: string): string {
  return `<p class="code" translate="no">${escape(value)}</p>`;
}

/** The way back to the recruiter, or to a lab's station. */
export function handBack(way?: HandBack | null): string {
  if (!way) return "";
  if (way.method === "get") {
    const label = way.site
      ? text("return_button", { site: way.site })
      : text("next_participant_button");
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
export function endWith(html: string): Promise<unknown> {
  if (isTakenOver) return new Promise(() => undefined);
  isFinal = true;
  const pressable = show(html).querySelector("button");
  pressable?.focus({ preventScroll: true });
  return new Promise((resolve) => pressable?.addEventListener("click", resolve));
}

/** Replace whatever else the page has or will have to say. Resolves to the button pressed. */
export function takeOver(html: string, buttonNames: string[] = []): Promise<string> {
  isFinal = isTakenOver = true;
  const buttons = buttonNames.map(
    (name) => `<button type="button" class="jspsych-btn" value="${name}">${text(name)}</button>`,
  );
  const pressables = show(`${html}<p class="actions">${buttons.join("")}</p>`).querySelectorAll(
    "button",
  );
  pressables[0]?.focus({ preventScroll: true });
  return new Promise((resolve) => {
    for (const each of pressables) each.addEventListener("click", () => resolve(each.value));
  });
}

export function endWithReload(name: string): void {
  void endWith(text(name) + button("reload_button")).then(() => location.reload());
}

/** Say so if `work` is slow, and offer a retry and the claim code if it is very slow. */
export async function waitFor<T>(work: Promise<T>, label: string, claimCode?: string): Promise<T> {
  const wait = (latestWait = Symbol());
  const after = (delayMs: number, html: string) =>
    setTimeout(() => {
      if (!isFinal) show(html).querySelector("button")?.addEventListener("click", retryNow);
    }, delayMs);
  const claim = claimCode ? text("claim_payment") + code(claimCode) : "";
  const timers = [
    after(QUIET_WAIT_MS, `<p class="waiting">${label}</p>`),
    after(PATIENT_WAIT_MS, text("connection_trouble") + button("retry_button") + claim),
  ];
  try {
    return await work;
  } finally {
    timers.forEach(clearTimeout);
    if (!isFinal && latestWait === wait) show(undefined);
  }
}
