/** The building blocks of timelines, made from jsPsych's own plugins. */

import callFunction from "@jspsych/plugin-call-function";
import htmlButtonResponse from "@jspsych/plugin-html-button-response";
import surveyHtmlForm from "@jspsych/plugin-survey-html-form";
import { initJsPsych, type JsPsych } from "jspsych";

import { escape, find } from "./html";
import { text } from "./texts";

export type Timeline = Extract<Parameters<JsPsych["run"]>[0], unknown[]>;
/** jsPsych calls a parameter that is a function as its trial begins, so after any calibration. */
export type Sized<Trial> = Omit<Trial, "image_height_px"> & { image_height_px: () => number };
type Html = string | (() => string);

export async function runTimeline(timeline: Timeline): Promise<void> {
  const task = find(document, "#task", HTMLElement);
  task.replaceChildren();
  await initJsPsych({
    display_element: task,
    on_trial_start: () => task.scrollTo(0, 0),
    // Or each timeline would leave an audio thread running beside the timed trials.
    use_webaudio: false,
  }).run(timeline);
}

/** A page to read, with Enter or a click to go on. */
export function reading(html: Html) {
  return {
    ...choosing(html, [text("continue_button")], () => undefined),
    on_load: () => find(document, "#task button", HTMLElement).focus({ preventScroll: true }),
  };
}

/** No button has the focus, so that a stray Enter answers nothing. */
export function choosing(html: Html, buttons: string[], onChoice: (index: number) => unknown) {
  return {
    type: htmlButtonResponse,
    css_classes: ["card"],
    stimulus: html,
    choices: buttons,
    button_layout: "flex",
    on_finish: (data: { response: number }) => onChoice(data.response),
  };
}

export function form(html: Html, onSubmit: (values: Record<string, string>) => Promise<unknown>) {
  return {
    type: surveyHtmlForm,
    css_classes: ["card"],
    html,
    button_label: text("continue_button"),
    on_finish: (data: { response: Record<string, string> }) => onSubmit(data.response),
  };
}

/** Radio buttons whose values are positions in `options`. */
export function radios(name: string, legendHtml: string, options: string[], style = ""): string {
  const attributes = (index: number) => `type="radio" name="${name}" value="${index}" required`;
  return choices(legendHtml, options, attributes, style);
}

export function choices(
  legendHtml: string,
  options: string[],
  attributes: (index: number) => string,
  style = "",
): string {
  const inputs = options.map(
    (option, index) => `<label><input ${attributes(index)}> ${escape(option)}</label>`,
  );
  return `<fieldset class="${style}"><legend>${legendHtml}</legend>${inputs.join("")}</fieldset>`;
}

/** A step that shows nothing itself. jsPsych waits for what `on_finish` returns. */
export function doing(work: () => unknown) {
  return { type: callFunction, func: () => undefined, on_finish: work };
}

export function showPosition(html: string, fraction: number): void {
  find(document, "#position", HTMLElement).innerHTML = html;
  find(document, "#progress", HTMLProgressElement).value = fraction;
}
