import { escapeHtml } from "./html";

let texts: Record<string, string> = {};

export function setTexts(replacement: Record<string, string>): void {
  texts = replacement;
}

export function hasText(name: string): boolean {
  return Object.hasOwn(texts, name);
}

/** Returns a study's text as HTML. The server has escaped the text, and this escapes the values. */
export function text(name: string, values: Record<string, string | number> = {}): string {
  const html = texts[name];
  if (html === undefined) throw new Error(`The study has no text ${name}.`);
  return html.replace(/\{(\w+)\}/g, (whole, key: string) => escapeHtml(values[key] ?? whole));
}

/** Formats a date and time in the study's language and the participant's time zone. */
export function formatDateTime(isoTime: string): string {
  const style = { dateStyle: "full", timeStyle: "short" } as const;
  // The style has no seconds, and a time rounded down would be too early.
  const rounded = Math.ceil(Date.parse(isoTime) / 60_000) * 60_000;
  return new Date(rounded).toLocaleString(document.documentElement.lang, style);
}
