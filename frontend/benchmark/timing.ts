/** Shows one image many times for benchmarks/timing.py, with our plugin or with jsPsych's. */

import "../src/screens/page.css";

import imageKeyboardResponse from "@jspsych/plugin-image-keyboard-response";
import { initJsPsych } from "jspsych";

import { TimedImagePlugin, type TimedImageTrial } from "../src/paradigms/timed-image";
import type { Answer } from "../src/transport/payloads";

const IMAGE_URL = "/image.webp";
const DURATIONS = { fixation_ms: 300, image_ms: 200, mask_ms: 0, blank_ms: 200 };

/** Stamps the trace when the image appears or goes, in the same way for both plugins. */
function watchAndPress(): void {
  let wasShown = false;
  new MutationObserver(() => {
    const theirs = document.getElementById("jspsych-image-keyboard-response-stimulus");
    const phase = document.querySelector<HTMLElement>(".timed-trial")?.dataset.phase;
    const isShown = theirs ? theirs.style.visibility !== "hidden" : phase === "image";
    if (isShown !== wasShown) console.timeStamp(isShown ? "onset" : "offset");
    wasShown = isShown;
    if (phase === "start" || phase === "choice") {
      setTimeout(() => document.querySelector<HTMLElement>(`.${phase} button`)?.click(), 50);
    }
  }).observe(document.body, {
    subtree: true,
    childList: true,
    attributeFilter: ["data-phase", "style"],
  });
}

async function run(plugin: "psychlab" | "jspsych", repetitions: number) {
  const jsPsych = initJsPsych({ display_element: "task" });
  const image = await (await fetch(IMAGE_URL)).blob();
  const source = URL.createObjectURL(image);
  await new Promise<void>((resolve) => jsPsych.pluginAPI.preloadImages([source], resolve));
  const ours: TimedImageTrial = {
    ...DURATIONS,
    load: () => createImageBitmap(image),
    on_showing: () => Promise.resolve(),
    image_height_px: 480,
    choices: ["Miller", "Jones", "Davis", "Wilson", "Brown"],
    start_html: "Start",
    hint_html: "",
    question_html: "Which family was it?",
  };
  const theirs = {
    type: imageKeyboardResponse,
    stimulus: source,
    choices: "NO_KEYS",
    stimulus_duration: DURATIONS.image_ms,
    trial_duration: DURATIONS.image_ms + DURATIONS.blank_ms,
    post_trial_gap: DURATIONS.fixation_ms,
  };
  watchAndPress();
  const trial = plugin === "psychlab" ? { type: TimedImagePlugin, ...ours } : theirs;
  await jsPsych.run([{ timeline: [trial], repetitions }]);
  const rows = jsPsych.data.get().values() as { answer?: Answer }[];
  return rows.map((row) => row.answer?.presentation ?? null);
}

Object.assign(window, { run });
