/** Notices are messages that cover the task: waits, questions and the pages that end a visit. */

import { setCover } from "../timing/visibility";
import { retryNow } from "../transport/api";
import type { HandBack } from "../transport/payloads";
import { escapeHtml, find } from "./html";
import { text } from "./texts";

const WAIT_NOTICE_AFTER_MS = 400;
export const RETRY_NOTICE_AFTER_MS = 5000;

/** Each of these covers the ones after it. A covered notice is kept. */
const cards: Partial<Record<"question" | "ending" | "queue" | "wait", HTMLElement>> = {};
let hasFinalEnding = false;
let latestWait: symbol | undefined;
let claimCode: string | undefined;

function show(layer: keyof typeof cards, html: string | undefined): HTMLButtonElement[] {
  const card = document.createElement("div");
  card.className = "card";
  card.innerHTML = html ?? "";
  cards[layer] = html === undefined ? undefined : card;
  const top = cards.question ?? cards.ending ?? cards.queue ?? cards.wait;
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

/** Sets the claim code that later notices show by default. */
export function setClaimCode(value: string | undefined): void {
  claimCode = value;
}

/** Shows the claim code under the named text. A visitor who has not enrolled has no code. */
export function claimCodeHtml(name = "reference_code"): string {
  return claimCode ? text(name) + codeHtml(claimCode) : "";
}

export function buttonHtml(name: string, type: "button" | "submit" = "button"): string {
  return `<p class="actions"><button type="${type}" class="jspsych-btn">${text(name)}</button></p>`;
}

export function codeHtml(value: string): string {
  return `<p class="code" translate="no">${escapeHtml(value)}</p>`;
}

export function returnsToStation(handBack?: HandBack): boolean {
  return handBack?.method === "get" && !handBack.site;
}

/** Builds the link or form that returns the participant to the recruiter or to a lab's station. */
export function handBackHtml(handBack?: HandBack | null): string {
  if (!handBack) return "";
  if (handBack.method === "get") {
    const label = returnsToStation(handBack)
      ? text("next_participant_button")
      : text("return_button", { site: handBack.site });
    return `<p class="actions">
      <a class="jspsych-btn" target="_self" href="${escapeHtml(handBack.url)}">${label}</a></p>`;
  }
  const fields = Object.entries(handBack.fields).map(
    ([name, value]) =>
      `<input type="hidden" name="${escapeHtml(name)}" value="${escapeHtml(value)}">`,
  );
  return `<form method="post" target="_self" action="${escapeHtml(handBack.url)}">
    ${fields.join("")}${buttonHtml("submit_button", "submit")}</form>`;
}

/** Replaces the task with an ending. Resolves if it has a button and that is pressed. */
export function showEnding(html: string, footerHtml = claimCodeHtml()): Promise<unknown> {
  if (hasFinalEnding) return new Promise(() => undefined);
  return nextClick(show("ending", html + footerHtml));
}

/** Shows an ending that `showEnding` cannot replace, and returns its button if it has one. */
export function showFinalEnding(
  html: string,
  footerHtml = claimCodeHtml(),
): HTMLButtonElement | undefined {
  hasFinalEnding = true;
  return show("ending", html + footerHtml)[0];
}

/** Covers everything until `hideQuestion`, and resolves to the name of the pressed button. */
export function showQuestion(html: string, buttonNames: string[]): Promise<string> {
  const buttons = buttonNames.map(
    (name) => `<button type="button" class="jspsych-btn" value="${name}">${text(name)}</button>`,
  );
  return nextClick(
    show("question", `${html}<p class="actions">${buttons.join("")}</p>${claimCodeHtml()}`),
  );
}

export function hideQuestion(): void {
  show("question", undefined);
}

export function showReloadEnding(name: string): void {
  void showEnding(text(name) + buttonHtml("reload_button")).then(() => location.reload());
}

/** Shows `label` if `work` is slow, and offers a retry and the claim code if it is very slow. */
export async function withWaitNotice<T>(work: Promise<T>, label: string): Promise<T> {
  const wait = (latestWait = Symbol());
  const retryHtml = () =>
    text("connection_trouble") + buttonHtml("retry_button") + claimCodeHtml("claim_payment");
  const timers = [
    setTimeout(() => show("wait", waitingHtml(label)), WAIT_NOTICE_AFTER_MS),
    setTimeout(
      () => show("wait", retryHtml())[0]?.addEventListener("click", retryNow),
      RETRY_NOTICE_AFTER_MS,
    ),
  ];
  try {
    return await work;
  } finally {
    timers.forEach(clearTimeout);
    if (latestWait === wait) show("wait", undefined);
  }
}

/** Says that the site is full for as long as `work` lasts. */
export async function withBusyNotice<T>(work: Promise<T>): Promise<T> {
  show("queue", text("site_busy"));
  try {
    return await work;
  } finally {
    show("queue", undefined);
  }
}

export function waitingHtml(label: string): string {
  return `<p class="waiting">${label}</p>`;
}

function nextClick(buttons: HTMLButtonElement[]): Promise<string> {
  return new Promise((resolve) => {
    for (const each of buttons) each.addEventListener("click", () => resolve(each.value));
  });
}
