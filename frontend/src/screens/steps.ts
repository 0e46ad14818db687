/** Timelines are built from these steps, which use jsPsych's own plugins. */

import callFunction from "@jspsych/plugin-call-function";
import htmlButtonResponse from "@jspsych/plugin-html-button-response";
import surveyHtmlForm from "@jspsych/plugin-survey-html-form";
import { initJsPsych, type JsPsych } from "jspsych";

import { escapeHtml, find } from "./html";
import { text } from "./texts";

export type Timeline = Extract<Parameters<JsPsych["run"]>[0], unknown[]>;
/** A task that cannot list its steps beforehand is a function, which runs them as they come. */
export type Task = Timeline | (() => Promise<void>);
/** The height is a function, which jsPsych calls as the trial begins, after any calibration. */
export type WithLazyHeight<Trial> = Omit<Trial, "image_height_px"> & {
  image_height_px: () => number;
};
type Html = string | (() => string);

let jsPsych: JsPsych | undefined;

/** jsPsych keeps nothing of a timeline once the next one runs, so a long task runs as many. */
export async function runTimeline(timeline: Timeline): Promise<void> {
  const task = find(document, "#task", HTMLElement);
  task.replaceChildren();
  jsPsych ??= initJsPsych({
    display_element: task,
    on_trial_start: () => task.scrollTo(0, 0),
    // Web Audio would leave a thread running beside the timed trials.
    use_webaudio: false,
  });
  jsPsych.data.reset();
  await jsPsych.run(timeline);
}

/** Runs one step, and resolves to the data that its plugin gives. */
export async function runStep<Data>(step: Timeline[number]): Promise<Data> {
  await runTimeline([step]);
  return jsPsych?.data.get().values()[0] as Data;
}

/** Shows a text until the participant presses Enter or clicks Continue. */
export function textStep(html: Html) {
  return {
    ...choiceStep(html, [text("continue_button")], () => undefined),
    on_load: () => find(document, "#task button", HTMLElement).focus({ preventScroll: true }),
  };
}

/** Shows a choice of buttons. None has the focus, so a stray Enter answers nothing. */
export function choiceStep(html: Html, buttons: string[], onChoice: (index: number) => unknown) {
  return {
    type: htmlButtonResponse,
    css_classes: ["card"],
    stimulus: html,
    choices: buttons,
    button_layout: "flex",
    on_finish: (data: { response: number }) => onChoice(data.response),
  };
}

export function formStep(
  html: Html,
  onSubmit: (values: Record<string, string>) => Promise<unknown>,
) {
  return {
    type: surveyHtmlForm,
    css_classes: ["card"],
    html,
    button_label: text("continue_button"),
    on_finish: (data: { response: Record<string, string> }) => onSubmit(data.response),
  };
}

/** Builds radio buttons whose values are indices into `options`. */
export function radioGroup(
  name: string,
  legendHtml: string,
  options: string[],
  className = "",
): string {
  const attributes = (index: number) => `type="radio" name="${name}" value="${index}" required`;
  return inputGroup(legendHtml, options, attributes, className);
}

export function inputGroup(
  legendHtml: string,
  options: string[],
  attributes: (index: number) => string,
  className = "",
): string {
  const inputs = options.map(
    (option, index) => `<label><input ${attributes(index)}> ${escapeHtml(option)}</label>`,
  );
  return `<fieldset class="${className}"><legend>${legendHtml}</legend>${inputs.join("")}</fieldset>`;
}

/** Runs `work` and shows nothing. jsPsych waits for a promise that `on_finish` returns. */
export function actionStep(work: () => unknown) {
  return { type: callFunction, func: () => undefined, on_finish: work };
}

export function showPosition(html: string, fraction: number): void {
  find(document, "#position", HTMLElement).innerHTML = html;
  find(document, "#progress", HTMLProgressElement).value = fraction;
}
